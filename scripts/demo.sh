#!/bin/sh
# Builds orderflow, installs the servers that are missing, and runs the tour. Flags go to `orderflow demo`.
set -eu
cd "$(dirname "$0")/.."
. scripts/build.sh
exec bin/orderflow demo "$@"
