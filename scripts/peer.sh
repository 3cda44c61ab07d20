#!/bin/sh
# Compiles a current llama.cpp for this processor, for make bench-peers only.
set -eu

version=0.3.38
prefix=build/tools/llama-cpp-python
! "$prefix/bin/python" -c "import llama_cpp; assert llama_cpp.__version__ == '$version'" 2>/dev/null || exit 0

echo "Compiling llama-cpp-python $version; this takes about 10 minutes on two cores."
python3 -m venv --clear "$prefix"
CMAKE_BUILD_PARALLEL_LEVEL=$(getconf _NPROCESSORS_ONLN) CMAKE_ARGS="-DGGML_NATIVE=ON -DLLAVA_BUILD=OFF" \
	"$prefix/bin/pip" install --quiet --no-cache-dir --no-binary llama-cpp-python "llama-cpp-python==$version"
