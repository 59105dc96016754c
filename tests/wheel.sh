#!/usr/bin/env bash
# Makes the wheel, installs it in a clean environment outside the checkout, and runs the examples of
# the manual there. The library is taken from a finished build, so that it is compiled only once.
#
#   tests/wheel.sh BUILD
set -euo pipefail
source=$(cd "$(dirname "$0")/.." && pwd)
build=$(cd "$1" && pwd)
python=$(sed -n 's/^Python_EXECUTABLE:[A-Z]*=//p' "$build/CMakeCache.txt")
work=$(mktemp -d)
cp "$build/CMakeCache.txt" "$work/cache"
trap 'cp "$work/cache" "$build/CMakeCache.txt"; rm -rf "$work"' EXIT
cd "$work"
unset PYTHONPATH

"$python" -m pip install --quiet --target backend scikit-build-core
PYTHONPATH=$work/backend "$python" -m pip wheel --quiet --no-deps --no-build-isolation \
  "--config-settings=build-dir=$build" "$source"
"$python" -m venv clean
clean/bin/pip install --quiet ./*.whl

package=$(clean/bin/python -c 'import kvtool; print(kvtool.__path__[0])')
[[ $package == "$work"/clean/* && -f $package/py.typed && -f $package/_core.pyi ]]
if ldd "$package"/_core*.so | grep -E 'libcu|libnv'; then
  echo "the wheel needs a CUDA library" >&2
  exit 1
fi

first_example() { awk '/^```python/ && !seen++ { inside = 1; next } /^```/ { inside = 0 } inside' "$source/$1"; }
first_example docs/python.md | clean/bin/python
# PyTorch takes gigabytes, so here the README's tensor is an array of NumPy's. tests/python runs the
# example as it stands wherever PyTorch is installed.
first_example README.md | sed 's/, torch$/, numpy/; s/torch.tensor(\(\[.*\]\),.*/numpy.array(\1)/' |
  clean/bin/python | grep -F 'counts=array([3, 2]), inverse=array([1, 0, 0, 1, 0])'
