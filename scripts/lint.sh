#!/bin/sh
# Vets and lints all Go code, the scripts and the JavaScript, installing the linters that are missing.
set -eu
cd "$(dirname "$0")/.."
linters=$PWD/bin/linters
PATH=$linters/bin:$PATH
if ! command -v golangci-lint >/dev/null || ! command -v shellcheck >/dev/null; then
	echo "Installing golangci-lint and shellcheck." >&2
	if command -v micromamba >/dev/null; then
		micromamba create --quiet --yes --prefix "$linters" --override-channels --channel conda-forge golangci-lint=2.12.2 shellcheck
	else
		GOBIN=$linters/bin go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.12.2
		command -v shellcheck >/dev/null || { sudo apt-get update -qq && sudo apt-get install -qq --yes shellcheck; }
	fi
fi

for module in . bench; do
	go vet -C "$module" -tags all ./...
	(cd "$module" && golangci-lint run ./...)
done
shellcheck -x scripts/*.sh .ci/run

. scripts/node.sh
test/node/node_modules/.bin/eslint --config test/node/eslint.config.js internal test/node/*.js
