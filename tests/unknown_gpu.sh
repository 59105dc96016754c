#!/usr/bin/env bash
# Configures beside GPUs that nvcc does not know, which a stand-in for nvidia-smi reports.
#
#   tests/unknown_gpu.sh NVCC
set -euo pipefail
source=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
unset CUDAARCHS

configure() {
  printf '#!/bin/sh\necho %s\n' "$1" >"$work/nvidia-smi"
  chmod +x "$work/nvidia-smi"
  PATH=$work:$PATH cmake -S "$source" -B "$work/$1$2" "-DKVTOOL_CUDA=$2" "-DCMAKE_CUDA_COMPILER=$nvcc" \
    -DKVTOOL_BUILD_{TOOLS,TESTS,BENCH}=OFF -DKVTOOL_INSTALL=OFF 2>&1 | tr -s ' \n' ' '
}

nvcc=$1
said=$(configure 3.5 AUTO)
[[ $said == *"too old for this nvcc"*"building for the CPU only"* ]]
if said=$(configure 3.5 ON); then exit 1; fi
[[ $said == *"sm_35"*"too old for this nvcc"* ]]
# A card that is newer than nvcc compiles the newest kernels when it loads them.
configure 99.0 AUTO >/dev/null
grep -q '^CMAKE_CUDA_ARCHITECTURES:STRING=1\?[0-9][0-9]$' "$work/99.0AUTO/CMakeCache.txt"
