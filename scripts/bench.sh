#!/bin/sh
# Measures orderflow beside its peers: scripts/bench.sh [--json] [--quick]. --help lists the other measurements.
set -eu
cd "$(dirname "$0")/.."
. scripts/build.sh
go build -C bench -o ../bin/bench .
ORDERFLOW_BINARY=$PWD/bin/orderflow exec bin/bench "$@"
