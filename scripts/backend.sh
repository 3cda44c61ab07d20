# What kernels.sh and gpu.sh share: building one of ggml's loadable back ends.
# shellcheck shell=sh disable=SC2034

go mod download github.com/ollama/ollama
source=$(go list -m -f '{{.Dir}}' github.com/ollama/ollama)

# The module's CMake file sets up every back end whose tools it finds, and fails on a half-installed one.
no_cuda=-DCMAKE_CUDA_COMPILER=NOTFOUND
no_vulkan=-DCMAKE_DISABLE_FIND_PACKAGE_Vulkan=ON

# go-nvml makes the program export all its symbols, the portable kernels among
# them, and the dynamic linker would bind a back end's calls to those.
own_symbols=""
[ "$(uname -s)" != Linux ] || own_symbols=-Wl,-Bsymbolic

build_backend() { # build_backend CMAKE-FOLDER BUILD-FOLDER TARGET CMAKE-OPTION...
	from=$1 into=$2 what=$3
	shift 3
	# CMake cannot move a build to other sources, and must not mix in another target's files.
	settings="$PWD $from $what $*"
	[ "$(cat "$into/.settings" 2>/dev/null)" = "$settings" ] || rm -rf "$into"
	mkdir -p "$into"
	echo "$settings" >"$into/.settings"
	if ! {
		cmake -S "$from" -B "$into" -DCMAKE_BUILD_RPATH_USE_ORIGIN=ON -DCMAKE_HIP_COMPILER=NOTFOUND \
			-DCMAKE_MODULE_LINKER_FLAGS="$own_symbols" -DCMAKE_SHARED_LINKER_FLAGS="$own_symbols" "$@" &&
			cmake --build "$into" --target "$what" --parallel "$(getconf _NPROCESSORS_ONLN)"
	} >"$into.log" 2>&1; then
		tail -n 30 "$into.log" >&2
		echo "$what did not build; $into.log has the whole output." >&2
		return 1
	fi
}
