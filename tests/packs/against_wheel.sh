#!/usr/bin/env bash
# Builds and tests packs as a user would: outside the checkout, against an installed wheel.
# Usage: against_wheel.sh PYTHON WHEEL. Other packages are borrowed from PYTHON's environment.
set -euo pipefail
python=$1
wheel=$(realpath "$2")
examples=$(realpath "$(dirname "$0")/../../examples")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

packages='import sysconfig; print(sysconfig.get_path("platlib"))'
"$python" -m venv --without-pip "$work/venv"
"$python" -c 'import pip; print(pip.__path__[0] + "/..")' \
  >"$("$work/venv/bin/python" -c "$packages")/borrowed.pth"
cd "$work"
PATH=$work/venv/bin:$PATH
export OPWEAVE_CACHE_DIR=$work/cache PIP_NO_INDEX=1 PIP_QUIET=1 PYTEST_ADDOPTS=-q
pip() { python -m pip "$@"; }
pytest() { python -m pytest "$@"; }
pip install --no-deps --ignore-installed "$wheel"
python -c 'import opweave, sys; assert opweave.__file__.startswith(sys.prefix), opweave.__file__'

echo "A new project, by the commands in its README"
opweave new my_ops
cd my_ops
opweave generate --check
eval "$(sed -n '/^```sh$/,/^```$/{/^```/!p}' README.md)"
test -f build/docs/swiglu.html
python -m zipfile --list dist/my_ops-*-py3-none-*.whl | grep 'my_ops/__init__.pyi' >/dev/null
cd ..
# The example in its README, with no compiler to be found.
PATH=$work/venv/bin python -c "$(sed -n '/^```python$/,/^```$/{/^```/!p}' my_ops/README.md)"

for spec in "$examples"/*/ops.yaml; do
  echo "The example pack $(basename "$(dirname "$spec")")"
  rm -rf example
  cp -R "$(dirname "$spec")" example
  (cd example && opweave generate && pip install --no-build-isolation . && pytest)
done
