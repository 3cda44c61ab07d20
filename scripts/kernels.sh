#!/bin/sh
# Builds ggml's CPU back end for this processor into bin/kernels. The copy that
# cgo compiles has no AVX2, and is several times slower.
set -eu

has() { for flag; do grep -qw "$flag" /proc/cpuinfo || return 1; done; }

case "$(uname -s) $(uname -m)" in
"Darwin arm64") exit 0 ;; # cgo's own build is tuned on Apple silicon
"Linux x86_64")
	if has avx512f avx512bw avx512vbmi avx512_vnni; then target=ggml-cpu-icelake
	elif has avx512f avx512cd avx512vl avx512dq avx512bw; then target=ggml-cpu-skylakex
	elif has avx2 avx_vnni; then target=ggml-cpu-alderlake
	elif has avx2 fma f16c bmi2; then target=ggml-cpu-haswell
	elif has avx; then target=ggml-cpu-sandybridge
	elif has sse4_2; then target=ggml-cpu-sse42
	else target=ggml-cpu-x64; fi ;;
*) target=ggml-cpu ;;
esac

go mod download github.com/ollama/ollama
source=$(go list -m -f '{{.Dir}}' github.com/ollama/ollama)
stamp="$source $target $(cksum <"$0")"
[ "$(cat bin/kernels/.built 2>/dev/null)" != "$stamp" ] || exit 0

# go-nvml makes the program export all its symbols, the portable kernels among
# them, and the dynamic linker would bind the tuned library's calls to those.
own_symbols=""
[ "$(uname -s)" != Linux ] || own_symbols=-Wl,-Bsymbolic

echo "Building the tuned kernels ($target); this takes a minute or two."
rm -rf build/kernels bin/kernels
mkdir -p build/kernels bin/kernels
if ! {
	cmake -S "$source" -B build/kernels -DGGML_CPU_REPACK=ON -DCMAKE_BUILD_RPATH_USE_ORIGIN=ON \
		-DCMAKE_MODULE_LINKER_FLAGS="$own_symbols" -DCMAKE_SHARED_LINKER_FLAGS="$own_symbols" &&
		cmake --build build/kernels --target "$target" --parallel "$(getconf _NPROCESSORS_ONLN)"
} >build/kernels.log 2>&1; then
	tail -n 30 build/kernels.log >&2
	echo "The kernels did not build; build/kernels.log has the whole output." >&2
	exit 1
fi
cp -P build/kernels/lib/ollama/libggml-* bin/kernels/
echo "$stamp" >bin/kernels/.built
