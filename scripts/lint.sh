#!/bin/sh
# Vets and lints all Go code, the scripts and the JavaScript, installing the linters that are missing.
set -eu
cd "$(dirname "$0")/.."
linters=$PWD/bin/linters
PATH=$linters/bin:$linters/shellcheck/bin:$PATH
# An older golangci-lint cannot read this Go's packages, so only this version, built by this Go, is accepted.
golangci=2.16.0
if ! golangci-lint version 2>/dev/null | grep -qF "version $golangci built with $(go env GOVERSION) "; then
	echo "Installing golangci-lint $golangci." >&2
	GOBIN=$linters/bin go install "github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$golangci"
	hash -r
fi
if ! command -v shellcheck >/dev/null; then
	echo "Installing shellcheck." >&2
	if command -v micromamba >/dev/null; then
		micromamba create --quiet --yes --prefix "$linters/shellcheck" --override-channels --channel conda-forge shellcheck
	else
		sudo apt-get update -qq && sudo apt-get install -qq --yes shellcheck
	fi
fi

for module in . bench examples/transfer; do
	go mod tidy -C "$module" -diff
	go vet -C "$module" -tags all ./...
	(cd "$module" && golangci-lint run ./...)
done
shellcheck -x scripts/*.sh .ci/run

. scripts/node.sh
test/node/node_modules/.bin/eslint --config test/node/eslint.config.js internal test/node/*.js
