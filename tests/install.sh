#!/usr/bin/env bash
# Installs opweave in each way, into a clean environment outside the checkout, and uses it.
# Usage: install.sh PYTHON [wheel] [sdist] [git]. CXX chooses the compiler. It needs a package index.
set -euo pipefail
python=$1
shift
root=$(realpath "$(dirname "$0")/..")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
export OPWEAVE_CACHE_DIR=$work/cache PIP_QUIET=1 PIP_DISABLE_PIP_VERSION_CHECK=1
# Warnings are errors. With the checkout's build folder, ccache knows the objects again.
settings=(-C build-dir=build/cmake -C cmake.define.OPWEAVE_TESTS=ON)

"$python" -m venv tools
tools/bin/pip install build
tools/bin/python -m build --sdist --outdir dist "$root" >/dev/null

for way in "$@"; do
  echo "From the $way, with $("$python" --version) and ${CXX:-c++}"
  "$python" -m venv "$way"
  case $way in
    wheel)
      tools/bin/pip wheel --no-deps --wheel-dir dist "${settings[@]}" dist/*.tar.gz
      wheel/bin/pip install dist/*.whl
      ;;
    sdist) sdist/bin/pip install "${settings[@]}" dist/*.tar.gz ;;
    git) git/bin/pip install "${settings[@]}" "git+file://$root@$(git -C "$root" rev-parse HEAD)" ;;
    *) echo "no such way: $way" >&2 && exit 2 ;;
  esac
  (
    cd "$way"
    bin/python "$root/examples/tour.py" >/dev/null
    bin/opweave new my_ops
    bin/pip install --no-build-isolation ./my_ops pytest
    cd my_ops && ../bin/pytest -q
  )
done
