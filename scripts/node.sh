# shellcheck shell=sh
# Sourced from the project's root: installs the Node.js packages that tests and linting use.
if ! command -v npm >/dev/null; then
	echo "Node.js 26 and npm are needed for this: https://nodejs.org/" >&2
	exit 1
fi
npm ci --prefix test/node --engine-strict --ignore-scripts --no-audit --no-fund --loglevel=error
