# What the scripts here begin with.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
bin=$PWD/.venv/bin extra=$PWD/.venv/extra
# The tests start many processes, and each would compile all that it imports afresh.
unset PYTHONDONTWRITEBYTECODE

# build_wheel DIR prints the path of a new wheel.
build_wheel() {
    "$bin/uv" build --quiet --wheel --python "$bin/python" --out-dir "$1" . && echo "$1"/*.whl
}

free_port() { "$bin/python" -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])'; }

apt_install() {
    local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300)
    [ "$(id -u)" = 0 ] || apt=(sudo "${apt[@]}")
    "${apt[@]}" update
    "${apt[@]}" install --yes --no-install-recommends "$@" > /dev/null
}
