#!/bin/sh
# Vets and lints all Go code, the scripts and the JavaScript, installing the linters that are missing.
set -eu
cd "$(dirname "$0")/.."
GOBIN=$PWD/bin go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0
for module in . bench; do
	go vet -C "$module" -tags all ./...
	(root=$PWD && cd "$module" && "$root/bin/golangci-lint" run ./...)
done

if ! command -v shellcheck >/dev/null; then
	echo "Installing shellcheck with apt." >&2
	sudo=
	[ "$(id -u)" = 0 ] || sudo=sudo
	$sudo apt-get update -qq && $sudo apt-get install -qq --yes shellcheck
fi
shellcheck -x scripts/*.sh .ci/run

. scripts/node.sh
test/node/node_modules/.bin/eslint --config test/node/eslint.config.js internal test/node/*.js
