#!/usr/bin/env bash
# Builds a wheel that holds the command and every library that it needs but the GPU's driver.
#
#   tools/wheel.sh [--architectures 80,90|none] [--python PYTHON] [--build DIR] [--output DIR]
#                  [-DNAME=VALUE...]
#
# The last architecture is also kept as PTX, for later cards. The build directory stays, so a second
# run compiles only what has changed.
set -euo pipefail
source=$(cd "$(dirname "$0")/.." && pwd)
architectures=75,80,86,90,100,120 python=python3 build='' output=$source/build/dist
defines=(KVTOOL_BUILD_TOOLS=ON)
while (($#)); do
  case $1 in
    --architectures | --python | --build | --output) declare "${1#--}=${2:?$1 needs a value}" && shift ;;
    -D*) defines+=("${1#-D}") ;;
    *) sed -n '2,8s/^# \?//p' "$0" >&2 && exit 2 ;;
  esac
  shift
done
build=$(realpath -m "${build:-$source/build/wheel-$("$python" -c 'import sys; print(sys.implementation.cache_tag)')}")
if [[ $architectures == none ]]; then
  defines=(KVTOOL_CUDA=OFF "${defines[@]}")
else
  defines=(KVTOOL_CUDA=ON "CMAKE_CUDA_ARCHITECTURES=${architectures//,/-real;}" "${defines[@]}")
fi

source "$source/tools/packages.sh"
install_packages "${build_packages[@]}" python3-dev python3-venv
# Tools that stay in one place, unlike pip's own, let the build be used again.
tools=$build/wheel-tools
[[ -x $tools/bin/pip ]] || "$python" -m venv "$tools"
"$tools/bin/pip" install --quiet scikit-build-core nanobind auditwheel patchelf

# CMake reads CUDAFLAGS only for a new build directory.
export CUDAFLAGS="--compress-mode=size ${CUDAFLAGS:-}"
export CMAKE_BUILD_PARALLEL_LEVEL=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}
rm -rf "$tools/made"
"$tools/bin/pip" wheel --verbose --no-deps --no-build-isolation --wheel-dir "$tools/made" \
  "--config-settings=build-dir=$build" "${defines[@]/#/--config-settings=cmake.define.}" "$source"
PATH=$tools/bin:$PATH auditwheel repair --wheel-dir "$tools/made/repaired" "$tools"/made/*.whl

wheel=$(echo "$tools"/made/repaired/*.whl)
"$tools/bin/auditwheel" show "$wheel"
if (($(stat -c %s "$wheel") >= 60000000)); then
  echo "$wheel is not under 60 MB" >&2
  exit 1
fi
install -D -m 644 -t "$output" "$wheel"
du -h "$output/${wheel##*/}"
