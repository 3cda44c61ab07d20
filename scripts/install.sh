#!/bin/sh
# Installs the TokGauge beside this script under PREFIX, or with --uninstall removes it.
# Chats and models stay where they are.
set -eu

case "$*" in "" | --uninstall) ;; *) echo "Usage: [PREFIX=FOLDER] install.sh [--uninstall]" >&2 && exit 1 ;; esac
[ "$(id -u)" = 0 ] && usual=/usr/local || usual=$HOME/.local
here=$(cd "$(dirname "$0")" && pwd)
case $here in */lib/tokgauge) usual=${here%/lib/tokgauge} ;; esac # the installed copy
prefix=${PREFIX:-$usual}
# shellcheck disable=SC2088 # some shells leave a tilde in an argument of make
case $prefix in "~" | "~/"*) prefix=$HOME${prefix#"~"} ;; /*) ;; *) prefix=$PWD/$prefix ;; esac
prefix=${prefix%/}
root=${DESTDIR:-}$prefix
home=$root/lib/tokgauge

if [ -e "$home" ] && [ ! -e "$home/.installed" ]; then
	echo "$home is not an installation of TokGauge, and stays as it is; choose another PREFIX." >&2
	exit 1
fi

each_shared_file() { # calls its argument with a file's name here and its place under the prefix
	$1 tokgauge.desktop share/applications/tokgauge.desktop
	$1 tokgauge.png share/icons/hicolor/256x256/apps/tokgauge.png
	$1 completions/bash share/bash-completion/completions/tokgauge
	$1 completions/zsh share/zsh/site-functions/_tokgauge
	$1 completions/fish share/fish/vendor_completions.d/tokgauge.fish
}
remove() { rm -f "$root/$2"; }
place() { [ ! -e "$home/$1" ] || install -D -m 644 "$home/$1" "$root/$2"; }

if [ "$*" = --uninstall ]; then
	[ -d "$home" ] || { echo "TokGauge is not installed under $prefix; give the PREFIX that it was installed with." >&2 && exit 1; }
	rm -rf "$home" "$root/bin/tokgauge"
	each_shared_file remove
	echo "TokGauge is removed from $prefix. Your chats and models are kept."
	exit 0
fi

umask 022
if ! mkdir -p "$root/lib" "$root/bin" 2>/dev/null || [ ! -w "$root/lib" ] || [ ! -w "$root/bin" ]; then
	echo "$prefix is not writable; choose another PREFIX, or run: sudo PREFIX='$prefix' '$here/install.sh'" >&2
	exit 1
fi
# Copied whole before the old one goes, so that a full disk leaves that working.
rm -rf "$home.new"
mkdir "$home.new"
: >"$home.new/.installed"
for part in tokgauge kernels completions licences docs install.sh LICENSE README.md tokgauge.desktop tokgauge.png; do
	case $part in tokgauge.*) [ -e "$here/$part" ] || continue ;; esac
	cp -RP "$here/$part" "$home.new/" || { rm -rf "$home.new" && exit 1; }
done
rm -rf "$home"
mv "$home.new" "$home"
ln -sfn ../lib/tokgauge/tokgauge "$root/bin/tokgauge"
each_shared_file remove
each_shared_file place

entry=$root/share/applications/tokgauge.desktop
if [ -e "$entry" ]; then # a desktop's PATH often lacks ~/.local/bin
	# shellcheck disable=SC2016 # the escapes are the desktop entry's
	quoted=$(printf %s "$prefix/bin/tokgauge" | sed 's/\\/\\\\\\\\/g; s/["`$]/\\\\&/g; s/%/%%/g')
	{ grep -v '^Exec=' "$home/tokgauge.desktop" && printf 'Exec="%s"\n' "$quoted"; } >"$entry"
fi
echo "TokGauge is installed as $prefix/bin/tokgauge."
case ":$PATH:" in *":$prefix/bin:"*) ;; *) echo "Add $prefix/bin to your PATH to run it by name." ;; esac
