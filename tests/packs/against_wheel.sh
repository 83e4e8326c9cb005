#!/usr/bin/env bash
# Builds and tests packs as a user would: outside the checkout, against an installed wheel.
# Usage: against_wheel.sh PYTHON WHEEL. Other packages are borrowed from PYTHON's environment.
set -euo pipefail
examples=$(realpath "$(dirname "$0")/../../examples")
. "$(dirname "$0")/../borrowed_environment.sh"
install_wheel "$1" "$2"
cd "$work"
export OPWEAVE_CACHE_DIR=$work/cache PIP_NO_INDEX=1 PIP_QUIET=1 PYTEST_ADDOPTS=-q
pip() { python -m pip "$@"; }
pytest() { python -m pytest "$@"; }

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
