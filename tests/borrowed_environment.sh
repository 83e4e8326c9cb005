# install_wheel PYTHON WHEEL: puts first on PATH a new environment, in the temporary folder $work,
# that has only WHEEL of its own and borrows PYTHON's other packages.
install_wheel() {
  work=$(mktemp -d)
  trap 'rm -rf "$work"' EXIT
  local packages='import sysconfig; print(sysconfig.get_path("platlib"))'
  "$1" -m venv --without-pip "$work/venv"
  "$1" -c 'import pip; print(pip.__path__[0] + "/..")' \
    >"$("$work/venv/bin/python" -c "$packages")/borrowed.pth"
  PATH=$work/venv/bin:$PATH
  python -m pip install --quiet --no-index --no-deps --ignore-installed "$2"
  python -c 'import importlib.util as u, sys; assert sys.prefix in u.find_spec("opweave").origin'
}
