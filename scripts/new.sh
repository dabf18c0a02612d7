#!/bin/sh
# Starts a saga of your own: scripts/new.sh DIR copies examples/transfer into DIR, as a Go module that builds there.
set -eu
if [ $# -ne 1 ] || [ -z "$1" ] || [ "${1#-}" != "$1" ]; then
	echo "usage: scripts/new.sh DIR" >&2
	exit 2
fi
if ! command -v go >/dev/null; then
	echo "Go 1.27 is needed: https://go.dev/dl/" >&2
	exit 1
fi
if [ -e "$1" ] && [ -n "$(ls -A -- "$1")" ]; then
	echo "$1 exists and is not an empty folder. Name a new one." >&2
	exit 1
fi
checkout=$(CDPATH='' cd -- "$(dirname "$0")/.." && pwd)
mkdir -p -- "$1"
cp -R "$checkout/examples/transfer/." "$1"
# No proxy serves the module orderflow, so the new one takes it from this checkout.
go mod edit -C "$1" -replace "orderflow=$checkout"
cat <<END
Wrote the module in $1. In that folder:

  go run . up       starts it, with a console at http://127.0.0.1:8080. The first build takes a few minutes.
  go run . verify   checks every sequence in which its messages can arrive.
  go test ./...

The guide is $checkout/docs/adopting.md.
END
