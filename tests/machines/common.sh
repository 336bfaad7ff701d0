# What `vm` and `docker` share: a Debian 13 root with this checkout installed, and every package
# that it will ask for, since it gets no network. Whatever is in the work directory is used again.
set -euo pipefail
if [ $# != 1 ] || [ "$(id -u)" != 0 ]; then
    echo "usage, as root: $0 WORK_DIRECTORY" >&2
    exit 2
fi
checkout=$(realpath "$(dirname "$0")/../..") work=$(realpath -m "$1")
root=$work/root mirror=${DEBIAN_MIRROR:-http://deb.debian.org/debian}
umask 022
# Paths of this machine mean nothing in the root.
unset PIP_FIND_LINKS PYTHONPATH
# The root has setuid programs.
install -d -m 700 "$work"

# once NAME COMMAND...
once() {
    [ ! -e "$work/$1.done" ] || return 0
    echo "== Preparing: $1"
    "${@:2}"
    touch "$work/$1.done"
}

# debian SUITE TARGET OPTION...: it judges a mirror's age as this machine's apt does.
debian() {
    local check=true
    eval "$(apt-config shell check Acquire::Check-Valid-Until)"
    mmdebstrap --quiet --variant=minbase --aptopt="Acquire::Check-Valid-Until $check" "${@:3}" \
        "$1" "$2" "$mirror"
}

make_root() {
    rm -rf --one-file-system "$root"
    debian trixie "$root" --include=linux-image-amd64,systemd-sysv,udev,dbus-user-session \
        --include=libpam-systemd,openssh-server,openssh-client,sudo,procps,iproute2,curl,jq \
        --include=runc,uidmap,mmdebstrap,python3-venv,apt-utils,ca-certificates \
        --include=docker.io,docker-cli,docker-compose,docker-buildx
    # So that pip trusts whichever index this machine does.
    cp /etc/ssl/certs/ca-certificates.crt "$root/etc/ssl/certs/"
    chroot "$root" useradd --create-home --shell /bin/bash ann
}

# A Debian 12 with nothing added, and a mirror of what the twin and Harbor's tasks add to it.
make_mirror() {
    local packages pool=/srv/packages/debian/pool
    packages=$(sed -n '/^_PACKAGES/,/^"""/{/"/!p}' "$checkout/environment/linuxops_env/host/real/image.py")
    mkdir -p "$root$pool" "$root/srv/images"
    debian bookworm "$root/srv/images/debian.tar" --skip=essential/unlink \
        --customize-hook="chroot \"\$1\" apt-get -qq install --download-only --no-install-recommends $(xargs <<< "$packages")" \
        --customize-hook="sync-out /var/cache/apt/archives '$root$pool'" \
        --customize-hook='echo "deb [trusted=yes] http://172.17.0.1:8080/debian bookworm main" > "$1/etc/apt/sources.list"'
    chroot "$root" sh -ec '
        cd /srv/packages/debian; rm -rf pool/partial pool/lock; mkdir -p dists/bookworm/main/binary-amd64
        apt-ftparchive packages pool > dists/bookworm/main/binary-amd64/Packages
        apt-ftparchive -o APT::FTPArchive::Release::Codename=bookworm release dists/bookworm > Release
        mv Release dists/bookworm'
}

once root make_root
once mirror make_mirror
echo "== Installing the checkout"
rm -rf "$root/src" && mkdir "$root/src"
git -C "$checkout" ls-files -z --cached --others --exclude-standard \
    | tar -C "$checkout" --null --ignore-failed-read -cT - | tar -C "$root/src" -x
# In a home that only its user can enter, as Debian 13 makes them.
chroot "$root" runuser -u ann -- sh -ec '
    cd /home/ann; [ -d venv ] || python3 -m venv venv; grep -v ^-e /src/requirements.txt > pins.txt
    venv/bin/pip install --quiet --no-cache-dir --constraint pins.txt /src pytest hypothesis psutil'
