#!/bin/sh
# Checks for the system packages that a purpose needs: "no-window", "build", "test", "vulkan", "test-vulkan",
# "deb", "windows", "test-windows", "arm" or "bochs".
# Installs the missing ones on Debian and Ubuntu; elsewhere it names them.
set -eu

missing=""
need() { # need DEBIAN-PACKAGE CHECK...
	package=$1
	shift
	"$@" >/dev/null 2>&1 || missing="$missing $package"
}
installed() { dpkg-query -W -f '${Status}' "$1" | grep -q 'ok installed'; }

need gcc command -v cc
need g++ command -v c++
need cmake command -v cmake
! command -v dpkg-query >/dev/null || need ca-certificates installed ca-certificates
case $1 in
deb) need dpkg-dev command -v dpkg-shlibdeps ;;
windows)
	need g++-mingw-w64-x86-64-posix command -v x86_64-w64-mingw32-g++-posix
	need nsis command -v makensis
	need zip command -v zip
	;;
test-windows)
	need wine command -v wine
	need wine64 installed wine64
	need fonts-dejavu-core installed fonts-dejavu-core
	need unzip command -v unzip
	need xvfb command -v Xvfb
	need xdotool command -v xdotool
	need xclip command -v xclip
	;;
arm)
	need g++-aarch64-linux-gnu command -v aarch64-linux-gnu-g++
	need qemu-user-static command -v qemu-aarch64-static
	;;
bochs)
	for package in bochs bochs-term bochsbios vgabios busybox-static syslinux mtools; do
		need "$package" installed "$package"
	done
	;;
esac
case $1 in no-window | windows | arm | bochs) needs_x11=no ;; *) needs_x11=yes ;; esac
if [ "$(uname -s)" = Linux ] && [ $needs_x11 = yes ]; then
	need pkg-config command -v pkg-config
	need libgl-dev pkg-config --exists gl
	for library in x11 xcursor xi xinerama xrandr xxf86vm; do
		need "lib$library-dev" pkg-config --exists "$library"
	done
	! command -v dpkg-query >/dev/null || need libgl1-mesa-dri installed libgl1-mesa-dri
	if [ "$1" = test ]; then
		need git command -v git
		need xvfb command -v Xvfb
		need xdotool command -v xdotool
		need xclip command -v xclip
		need python3-pip python3 -m pip --version
	fi
	case $1 in *vulkan) need libvulkan-dev pkg-config --exists vulkan ;; esac
	case $1 in test | test-vulkan) need mesa-vulkan-drivers sh -c 'ls /usr/share/vulkan/icd.d/lvp_icd*' ;; esac
fi
[ -n "$missing" ] || exit 0

echo "Missing system packages:$missing"
if ! command -v apt-get >/dev/null; then
	echo "Those are Debian's names. Install your system's equivalents, then run make again." >&2
	exit 1
fi
sudo=""
if [ "$(id -u)" != 0 ]; then
	if ! command -v sudo >/dev/null; then
		echo "As root, run: apt-get install$missing" >&2
		exit 1
	fi
	sudo=sudo
fi
echo "Installing them${sudo:+ through sudo}."
$sudo apt-get update -qq || echo "Some package lists could not be updated; trying with the rest." >&2
# shellcheck disable=SC2086 # one word for each package
$sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $missing
