#!/bin/sh
# Builds an archive for Linux and for macOS, on both processors, in bin/release. Or name some: linux/arm64.
set -eu
cd "$(dirname "$0")/.."
[ $# -gt 0 ] || set -- linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
version=$(git describe --tags --always --dirty)
rm -rf bin/release
for platform; do
	name=orderflow-$version-${platform%/*}-${platform#*/}
	echo "Building $name" >&2
	CGO_ENABLED=0 GOOS=${platform%/*} GOARCH=${platform#*/} \
		go build -trimpath -ldflags="-s -X orderflow/internal/cli.release=$version" \
		-o "bin/release/$name/orderflow" ./cmd/orderflow
	cp -R README.md CHANGELOG.md LICENSE docs "bin/release/$name"
	CGO_ENABLED=0 GOOS=${platform%/*} GOARCH=${platform#*/} scripts/licences.sh "bin/release/$name/licences"
	tar -C bin/release -czf "bin/release/$name.tar.gz" "$name"
	rm -r "bin/release/$name"
done
cd bin/release
if command -v sha256sum >/dev/null; then sha256sum ./*.tar.gz; else shasum -a 256 ./*.tar.gz; fi | tee SHA256SUMS
