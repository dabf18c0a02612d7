#!/bin/sh
# Installs the servers that are missing, and runs the tests under the race detector.
# --all adds those that need a browser, Node.js or further servers, and the slowest. Other flags go to `go test`.
set -eu
cd "$(dirname "$0")/.."
. scripts/build.sh
if [ "${1:-}" = --all ]; then
	shift
	set -- -tags all "$@"
	bin/orderflow install temporalio-cli
	. scripts/node.sh
	# The benchmark is a module of its own. Each of its contenders must still run, and pass the audit.
	scripts/bench.sh --quick --orders 100 --paced 5 >/dev/null
fi
# The tests mostly wait for servers, so more of them run at once than there are cores.
exec go test -race -count=1 -parallel 4 -timeout 25m "$@" ./...
