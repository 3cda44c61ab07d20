#!/bin/sh
# Installs a program that the checks need into build/tools, from conda-forge, Go's modules or Debian.
set -eu

lint_version=2.12.2
apidiff_version=v0.0.0-20261211212107-2c960c75c82f
case $1 in
ollama) spec='ollama=0.20.7=cpu*' ;; # 0.24.0 crashes when it loads a model
llama-server) spec='llama.cpp=9222=cpu*' ;;
actionlint) spec='actionlint shellcheck' ;;
golangci-lint) spec="golangci-lint=$lint_version" ;;
glslc) spec='shaderc libvulkan-headers' ;; # Debian 12's glslc is too old for ggml's shaders
esac
prefix=$PWD/build/tools/$1
[ ! -x "$prefix/bin/$1" ] || exit 0

if [ "$1" = apidiff ]; then
	echo "Installing apidiff."
	GOBIN=$prefix/bin exec go install "golang.org/x/exp/cmd/apidiff@$apidiff_version"
fi
if [ "$1" = linux ]; then # unpacked only, as installing it would change what this machine boots
	echo "Downloading Debian's Linux kernel."
	package=$(apt-cache depends linux-image-cloud-amd64 | sed -n 's/.*Depends: //p')
	mkdir -p "$prefix/bin"
	cd "$prefix"
	apt-get download -qq "$package"
	dpkg-deb --fsys-tarfile "$package"_*.deb | tar -xO --wildcards './boot/vmlinuz-*' >bin/linux
	rm "$package"_*.deb
	exec chmod +x bin/linux
fi
if command -v micromamba >/dev/null; then
	echo "Installing $spec from conda-forge."
	rm -rf "$prefix"
	set -f # a spec may hold a star, and several packages
	# shellcheck disable=SC2086
	micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge $spec && exit 0
fi
if [ "$1" = golangci-lint ]; then
	GOBIN=$prefix/bin go install "github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$lint_version"
elif ! command -v "$1" >/dev/null; then
	echo "There is no $1 here, and micromamba is missing or could not install it, so what needs it will be skipped."
fi
