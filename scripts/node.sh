# shellcheck shell=sh
# Sourced from the project's root: installs the Node.js packages that tests and linting use.
if ! command -v npm >/dev/null; then
	echo "Node.js 26 and npm are needed for this: https://nodejs.org/" >&2
	exit 1
fi
# npm ci first deletes what is installed, which the tests may be using.
if ! cmp -s test/node/package-lock.json test/node/node_modules/.installed-lock; then
	npm ci --prefix test/node --engine-strict --ignore-scripts --no-audit --no-fund --loglevel=error
	cp test/node/package-lock.json test/node/node_modules/.installed-lock
fi
