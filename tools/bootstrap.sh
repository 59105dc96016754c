#!/usr/bin/env bash
# Installs what is missing on Debian or Ubuntu, builds kvtool, and runs the demo or the tests.
#
#   tools/bootstrap.sh demo|test [CMake options]
set -euo pipefail
cd "$(dirname "$0")/.."
source tools/packages.sh

action=${1:-}
if [[ $action != demo && $action != test ]]; then
  echo "usage: tools/bootstrap.sh demo|test [CMake options]" >&2
  exit 2
fi
shift

packages=("${build_packages[@]}")
options=(-DKVTOOL_BUILD_TESTS=OFF -DKVTOOL_BUILD_BENCH=OFF)
if [[ $action == test ]]; then
  packages+=(libgtest-dev libgmock-dev python3-dev python3-venv)
  options=(-DKVTOOL_BUILD_TESTS=ON -DKVTOOL_BUILD_BENCH=ON)
fi
nvcc=${CUDACXX:-$(command -v nvcc || echo /usr/local/cuda/bin/nvcc)}
if ! [[ $("$nvcc" --version 2>/dev/null) =~ release\ ([0-9]+) && ${BASH_REMATCH[1]} -ge 12 ]]; then
  echo "No CUDA toolkit (12 or later) found: building for the CPU only."
  # The Thrust pipeline is still tested, on OpenMP.
  [[ $action == demo ]] || packages+=(libthrust-dev)
fi
install_packages "${packages[@]}"

if [[ $action == test ]]; then
  # Your own Python is used if it has these, so that its PyTorch, CuPy and JAX are tested too.
  modules=(nanobind numpy pytest hypothesis pyarrow)
  python=$(command -v python3)
  if ! "$python" -c "import $(IFS=, && echo "${modules[*]}")" 2>/dev/null; then
    python=$PWD/build/venv/bin/python
    [[ -x build/venv/bin/pip ]] || /usr/bin/python3 -m venv build/venv
    "$python" -m pip install --quiet "${modules[@]}"
  fi
  options+=(-DKVTOOL_BUILD_PYTHON=ON "-DPython_EXECUTABLE=$python")
fi

[[ -f build/CMakeCache.txt ]] || options+=(-G Ninja)
cmake -S . -B build "${options[@]}" "$@"
# A compiler can take 2 GiB.
by_memory=$(awk '/^MemAvailable/ { print int($2 / 2097152) + 1 }' /proc/meminfo)
cmake --build build --parallel "$((by_memory < $(nproc) ? by_memory : $(nproc)))"

if [[ $action == test ]]; then
  ctest --test-dir build --parallel "$(nproc)" --output-on-failure
  exit
fi

mkdir -p build/demo
cd build/demo
kvtool() {
  printf '\n$ kvtool %s\n' "$*"
  ../kvtool "$@"
}
kvtool info
kvtool generate --shape normal --key-type i32 --distinct 12 --rows 10M -o monday.npy
kvtool generate --shape normal --key-type i32 --distinct 12 --rows 10M --seed 2 -o tuesday.npy
kvtool histogram monday.npy --format table
kvtool histogram monday.npy -o monday-counts.npy
kvtool histogram tuesday.npy -o tuesday-counts.npy
kvtool diff tuesday-counts.npy monday-counts.npy --format table
kvtool expand monday-counts.npy -o monday-sorted.npy --stats
printf '\nThe command is build/kvtool, and these files are in build/demo.\n'
