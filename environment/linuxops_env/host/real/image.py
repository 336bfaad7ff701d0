"""Building and finding the root file systems that guests start from, in the user's cache."""

import fcntl
import hashlib
import logging
import os
import shutil
import subprocess
import tempfile
import uuid
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import Final

from linuxops_env.host.real.connection import SupervisorConnection, search_path
from linuxops_env.host.real.errors import UnavailableError
from linuxops_env.host.real.identity import first_id

logger = logging.getLogger(__name__)

Progress = Callable[[str], None]

_PACKAGES: Final = """
acl bash bc binutils bsdextrautils bzip2 ca-certificates coreutils cron curl dbus file gawk git
iproute2 jq less logrotate lsof net-tools netbase netcat-openbsd nginx openssh-server openssl patch
procps psmisc python3 rsync rsyslog sudo systemd systemd-sysv tree tzdata unzip wget xxd
xz-utils zip
"""
# Run in the new root. Beyond adding syslog, it stops the builder and the hour from showing.
_CUSTOMISE: Final = r"""
set -e
useradd --system --user-group --groups adm syslog
echo host01 > /etc/hostname
printf '127.0.0.1\tlocalhost\n127.0.1.1\thost01\n::1\tlocalhost ip6-localhost ip6-loopback\n' \
    > /etc/hosts
: > /etc/resolv.conf
sed -i 's/^module(load="imklog")/#&/' /etc/rsyslog.conf
sed -i 's/^worker_processes auto/worker_processes 2/' /etc/nginx/nginx.conf
systemctl mask apt-daily.timer apt-daily-upgrade.timer dpkg-db-backup.timer e2scrub_all.timer \
    e2scrub_reap.service fstrim.timer console-getty.service getty-static.service
mkdir -p /etc/systemd/journald.conf.d
printf '[Journal]\nSystemMaxFileSize=2M\nRuntimeMaxFileSize=2M\n' \
    > /etc/systemd/journald.conf.d/small.conf
"""


def cache_directory() -> Path:
    if chosen := os.environ.get("LINUXOPS_CACHE_DIR"):
        return Path(chosen).expanduser().absolute()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "linuxops-env"


def extras(packages: Collection[str]) -> list[str]:
    """Those that the plain root is not built with."""
    return sorted({*packages} - {*_PACKAGES.split()})


def location(oci_image: str | None = None, packages: Collection[str] = ()) -> Path:
    """Named after its recipe and its owner's ids, so that a stale root is never used."""
    debian = _PACKAGES + _CUSTOMISE + " ".join(extras(packages))
    recipe = repr((oci_image or debian, first_id("uid"), first_id("gid")))
    digest = hashlib.sha256(recipe.encode()).hexdigest()[:12]
    return cache_directory() / f"{'oci' if oci_image else 'debian12'}-{digest}"


def is_built(oci_image: str | None = None, packages: Collection[str] = ()) -> bool:
    return (location(oci_image, packages) / "complete").exists()


def with_packages(packages: Collection[str]) -> Path:
    """The Debian root that has these too. It is built the first time that it is asked for."""
    if not packages or is_built(None, packages):
        return location(None, packages)
    names = ",".join(packages)
    logger.warning("building a Debian root with %s, which takes a few minutes, once", names)
    try:
        return build(packages=packages)
    except UnavailableError as error:
        raise UnavailableError(
            f"no Debian root with {names} could be built: {error}. To try again, perhaps with "
            f"--mirror: linuxops-env image build --packages {names}"
        ) from None


def build(
    oci_image: str | None = None,
    *,
    packages: Collection[str] = (),
    mirror: str | None = None,
    force: bool = False,
    progress: Progress = lambda line: None,
) -> Path:
    """Make Debian 12 with mmdebstrap, or take the root of a local OCI image. Never pulls."""
    target = location(oci_image, packages)
    target.parent.mkdir(parents=True, exist_ok=True)
    with open(target.with_suffix(".lock"), "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if is_built(oci_image, packages) and not force:
            return target
        with tempfile.TemporaryFile(dir=target.parent) as archive:
            if oci_image is None:
                _bootstrap(archive.fileno(), extras(packages), mirror, progress)
            else:
                _export(archive.fileno(), oci_image, progress)
            progress("unpacking")
            archive.seek(0)
            _replace_root(target, archive.fileno())
        (target / "complete").touch()
    return target


def remove(oci_image: str | None = None, packages: Collection[str] = ()) -> bool:
    """Its files belong to the guest's ids, so an ordinary user cannot simply delete them."""
    target = location(oci_image, packages)
    if not target.exists():
        return False
    _replace_root(target, None)
    target.rmdir()
    return True


def _replace_root(target: Path, archive: int | None) -> None:
    target.mkdir(exist_ok=True)
    (target / "complete").unlink(missing_ok=True)
    # Guest root must be able to write here, and nobody else may reach its setuid programs.
    target.parent.chmod(0o700)
    target.chmod(0o777)
    connection = SupervisorConnection(target, [] if archive is None else [archive])
    try:
        connection.call("replace_root", archive, timeout=1800)
    finally:
        connection.close()
        target.chmod(0o755)


def _stream(argv: Sequence[str], output: int, progress: Progress = lambda line: None) -> None:
    said: list[str] = []
    env = os.environ | {"PATH": search_path()}
    with subprocess.Popen(argv, stdout=output, stderr=subprocess.PIPE, text=True, env=env) as run:
        for line in run.stderr or ():
            said.append(line.strip())
            if line.startswith("I: "):
                progress(line[3:].strip().partition(" in shell:")[0])
    if run.returncode:
        raise UnavailableError(f"{argv[0]} failed: {' '.join(said[-5:])}")


def _bootstrap(output: int, more: Sequence[str], mirror: str | None, progress: Progress) -> None:
    if shutil.which("mmdebstrap", path=search_path()) is None:
        raise UnavailableError("mmdebstrap is not installed: apt-get install mmdebstrap")
    skipped = (f"--dpkgopt=path-exclude=/usr/share/{name}/*" for name in ("man", "doc", "locale"))
    script = _CUSTOMISE.replace("'", "'\\''")
    argv = [
        "mmdebstrap",
        "--variant=minbase",
        "--format=tar",
        f"--include={','.join([*_PACKAGES.split(), *more])}",
        *skipped,
        f"""--customize-hook=chroot "$1" sh -c '{script}'""",
        *("--", "bookworm", "-"),
        *([mirror] if mirror else []),
    ]
    _stream(argv, output, progress)


def _export(output: int, name: str, progress: Progress) -> None:
    refusals = []
    for engine in filter(shutil.which, ("docker", "podman", "buildah")):
        progress(f"asking {engine} for {name}")
        os.ftruncate(output, 0)
        os.lseek(output, 0, os.SEEK_SET)
        try:
            return (_build_from if engine == "buildah" else _export_container)(engine, name, output)
        except UnavailableError as refusal:
            refusals.append(str(refusal))
    cause = "; ".join(refusals) or "none of docker, podman and buildah is installed"
    raise UnavailableError(f"no local image {name!r} (pull or build it first): {cause}")


def _export_container(engine: str, name: str, output: int) -> None:
    container = f"linuxops-{uuid.uuid4().hex}"
    create = [engine, "create", "--pull=never", f"--name={container}", "--", name, "true"]
    _stream(create, subprocess.DEVNULL)
    try:
        _stream([engine, "export", container], output)
    finally:
        subprocess.run([engine, "rm", container], capture_output=True, check=False)


def _build_from(engine: str, name: str, output: int) -> None:
    with tempfile.TemporaryDirectory() as context:
        Path(context, "Containerfile").write_text("FROM scratch\n")
        options = ["--quiet", "--pull-never", f"--from={name}", "--output=type=tar,dest=-"]
        _stream([engine, "build", *options, context], output)
