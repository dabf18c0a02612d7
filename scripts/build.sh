# shellcheck shell=sh
# Sourced by the other scripts, from the project's root: builds bin/orderflow and installs the servers it needs.
if ! command -v go >/dev/null; then
	echo "Go 1.27 is needed to build orderflow: https://go.dev/dl/" >&2
	exit 1
fi
if [ ! -x bin/orderflow ]; then
	printf 'Building bin/orderflow. The first build downloads and compiles for a few minutes' >&2
	# A dot for every 20 modules or packages. If this fails, the build below says why.
	go build -v -o bin/orderflow ./cmd/orderflow 2>&1 | {
		lines=0
		while read -r _; do
			[ $((lines += 1)) -lt 20 ] || { lines=0 && printf . >&2; }
		done
	}
	echo >&2
fi
go build -o bin/orderflow ./cmd/orderflow
bin/orderflow install
