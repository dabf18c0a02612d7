#!/bin/sh
# Copies the licences of Go and of every module that orderflow links into a folder: scripts/licences.sh DIR
set -eu
mkdir -p "${1:?name the folder to write to}"
out=$(cd "$1" && pwd)
cd "$(dirname "$0")/.."

# copy MODULE FOLDER. A module that ships no licence file is listed, so that it is not simply left out.
copy() {
	(cd "$2" && find . -type f ! -name '*.go' ! -path '*/testdata/*' \
		\( -iname 'licen[sc]e*' -o -iname 'copying*' -o -iname 'notice*' -o -iname 'patents*' \)) |
		while read -r file; do
			mkdir -p "$out/$1/$(dirname "$file")"
			cat "$2/$file" >"$out/$1/$file"
		done
	[ -d "$out/$1" ] || echo "$1" >>"$out/modules-without-a-licence-file.txt"
}

mkdir -p "$out/go"
rm -f "$out/modules-without-a-licence-file.txt"
goroot=$(go env GOROOT)
# Homebrew keeps Go's licence one folder up.
if [ -f "$goroot/LICENSE" ]; then cat "$goroot/LICENSE"; else cat "$goroot/../LICENSE"; fi >"$out/go/LICENSE"
modules=$(go list -deps -f '{{with .Module}}{{if not .Main}}{{.Path}} {{.Dir}}{{end}}{{end}}' ./cmd/orderflow)
echo "$modules" | sort -u | while read -r module folder; do copy "$module" "$folder"; done
