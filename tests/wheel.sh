#!/usr/bin/env bash
# Makes the wheel, installs it in a clean environment outside the checkout, and runs its main jobs
# there. The library is taken from a finished build, so that it is compiled only once.
#
#   tests/wheel.sh BUILD
set -euo pipefail
source=$(cd "$(dirname "$0")/.." && pwd)
build=$(cd "$1" && pwd)
cached() { sed -n "s/^$1:[A-Z]*=//p" "$build/CMakeCache.txt"; }
python=$(cached Python_EXECUTABLE)
architectures=$(cached CMAKE_CUDA_ARCHITECTURES)
work=$(mktemp -d)
cp "$build/CMakeCache.txt" "$work/cache"
trap 'cp "$work/cache" "$build/CMakeCache.txt"; rm -rf "$work"' EXIT
cd "$work"
unset PYTHONPATH

"$source/tools/wheel.sh" --python "$python" --architectures "${architectures:-none}" \
  --build "$build" --output . >log 2>&1 || { cat log && exit 1; }
"$python" -m venv clean
clean/bin/pip install --quiet ./*.whl

package=$(clean/bin/python -c 'import kvtool; print(kvtool.__path__[0])')
[[ $package == "$work"/clean/* && -f $package/py.typed && -f $package/_core.pyi ]]
if ldd "$package"/_core*.so | grep -E 'libcu|libnv|libgomp|libhwy|libzstd' | grep -vF "$work"; then
  echo "the wheel needs a library that it does not hold" >&2
  exit 1
fi

first_example() { awk '/^```python/ && !seen++ { inside = 1; next } /^```/ { inside = 0 } inside' "$source/$1"; }
first_example docs/python.md | clean/bin/python
# PyTorch takes gigabytes, so here the README's tensor is an array of NumPy's. tests/python runs the
# example as it stands wherever PyTorch is installed.
first_example README.md | sed 's/, torch$/, numpy/; s/torch.tensor(\(\[.*\]\),.*/numpy.array(\1)/' |
  clean/bin/python | grep -F 'counts=array([3, 2]), inverse=array([1, 0, 0, 1, 0])'

export PATH=$work/clean/bin:$PATH
"$source/examples/commands.sh" | grep -Fx ABW,2020,3
(! kvtool generate -o keys.parquet 2>&1) | grep -F 'pip install -U pyarrow'
pip install --quiet "$(echo ./*.whl)[parquet]"
kvtool generate --rows 1000 -o keys.parquet
cmp <(kvtool histogram keys.parquet) <(kvtool generate --rows 1000 | kvtool histogram)
