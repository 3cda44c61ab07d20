#!/bin/sh
# Gathers what is installed or archived: stage.sh FOLDER BUILD-TAGS KERNELS-FOLDER
set -eu

stage=$1 tags=$2 kernels=$3
[ "$(uname -s)" = Linux ] || { echo "Installing and packaging are for Linux; elsewhere keep bin/tokgauge beside bin/kernels." >&2 && exit 1; }
rm -rf "$stage"
mkdir -p "$stage/kernels" "$stage/completions"
strip -o "$stage/tokgauge" bin/tokgauge
cp -RP "$kernels"/* "$stage/kernels/"
cp -R scripts/install.sh LICENSE README.md docs "$stage/"
for shell in bash zsh fish; do bin/tokgauge completion $shell >"$stage/completions/$shell"; done
if [ "$tags" != nowindow ]; then
	cp assets/tokgauge.desktop "$stage/"
	cp assets/icon.png "$stage/tokgauge.png"
fi

# The licence files of every module that is linked in, with those of the C code and the fonts inside it.
licences() { # licences NAME FOLDER FIND-OPTION...
	name=$1 from=$2
	shift 2
	(cd "$from" && find . "$@" -type f \( -iname '*licen[cs]e*' -o -iname 'copying*' -o -iname 'notice*' -o -name 'OFL*' \) ! -name '*.go' ! -path '*/testdata/*') |
		while read -r file; do install -D -m 644 "$from/$file" "$stage/licences/$name/$file"; done
	[ -d "$stage/licences/$name" ] || { echo "$name is bundled, but has no licence file." >&2 && exit 1; }
}
go list -deps -tags "$tags" -f '{{with .Module}}{{if not .Main}}{{.Path}} {{.Dir}}{{end}}{{end}}' . | sort -u |
	while read -r module folder; do licences "$module" "$folder"; done
# Debian keeps Go's licence away from its sources; the one of golang.org/x is the same text.
licences go "$(go list -m -f '{{.Dir}}' golang.org/x/sys)" -maxdepth 1
install -D -m 644 "$(go list -m -f '{{.Dir}}' golang.org/x/image)/font/gofont/ttfs/README" "$stage/licences/golang.org/x/image/Go-fonts"
chmod -R u+w,go+rX "$stage"
