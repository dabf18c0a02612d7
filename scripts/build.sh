# shellcheck shell=sh
# Sourced by the other scripts, from the project's root: builds bin/orderflow and installs the servers it needs.
if ! command -v go >/dev/null; then
	echo "Go is needed to build orderflow: https://go.dev/dl/" >&2
	exit 1
fi
[ -x bin/orderflow ] || echo "Building bin/orderflow; the first build takes a few minutes..." >&2
go build -o bin/orderflow ./cmd/orderflow
bin/orderflow install
