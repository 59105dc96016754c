#!/usr/bin/env bash
# Tries each way of getting kvtool, from outside the checkout. It needs a finished build.
#
#   tests/adoption.sh BUILD [CMake options for the fetched build]
set -euo pipefail
source=$(cd "$(dirname "$0")/.." && pwd)
build=$(cd "$1" && pwd)
shift
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

expect() { [[ $1 == *"$2"* ]] || { echo "expected '$2' in: $1" >&2 && exit 1; }; }

echo "== find_package, from a moved prefix"
cmake --install "$build" --prefix "$work/first" >/dev/null
mv first moved
expect "$(grep -rlF -e "$source" -e "$work" moved/lib*/cmake || echo none)" none
cmake -S moved/share/doc/kvtool/examples -B examples -G Ninja -DCMAKE_PREFIX_PATH="$work/moved" \
  -DCMAKE_CUDA_ARCHITECTURES=90 >/dev/null
consumers=(plain_cpp thrust_openmp)
if grep -q own_stream examples/build.ninja; then consumers+=(own_stream); fi
cmake --build examples --target "${consumers[@]}"
ctest --test-dir examples --output-on-failure -R "$(IFS='|' && echo "${consumers[*]}")"

echo "== Man page and completion"
expect "$(groff -man -ww -Tascii -P-cbu moved/share/man/man1/kvtool.1 2>warnings)" "--memory-limit SIZE"
expect "warnings: $(cat warnings)." "warnings: ."
source moved/share/bash-completion/completions/kvtool
complete_line() {
  COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
  _kvtool kvtool "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
  echo "${COMPREPLY[*]}"
}
expect "$(complete_line kvtool hi)" histogram
expect "$(complete_line kvtool diff --ch)" --changed
expect "$(complete_line kvtool diff --join '')" "outer inner left"

echo "== Packages"
cpack --config "$build/CPackConfig.cmake" -B "$work/packages" >/dev/null
mkdir archive
tar -xf packages/*.tar.gz -C archive --strip-components=1
dpkg-deb --extract packages/*.deb deb
expect "$(dpkg-deb --field packages/*.deb Depends)" libgomp1
for bin in archive/bin deb/usr/bin; do
  expect "$($bin/kvtool --version)" "kvtool "
  expect "$(PATH=$work/$bin:$PATH "$source/examples/commands.sh")" "ABW,2020,3"
done

echo "== FetchContent, of the last commit"
cmake -S "$source/examples/fetched" -B fetched -G Ninja -DKVTOOL_URL="file://$source" \
  -DKVTOOL_TAG="$(git -C "$source" rev-parse HEAD)" "$@" >/dev/null
cmake --build fetched | tail -1
expect "$(fetched/plain_cpp)" "a:2 b:1 c:1"
expect "built: $(cd fetched/_deps && find ./*-build -type f \( -name '*.a' -o -executable \))." \
  "built: ./kvtool-build/src/libkvtool.a."
