"""update-ca-certificates. The host has no public authorities, only those added to it."""

from contextlib import suppress
from typing import Final

from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.libc.options import Options
from linuxops_env.host.sim.programs.network.tls import CA_BUNDLE

_OPTIONS: Final = Options("f|fresh")
_SOURCE: Final = "/usr/local/share/ca-certificates"
_STORE: Final = "/etc/ssl/certs"


@command("/usr/sbin/update-ca-certificates")
def update_ca_certificates(process: Process) -> None:
    _OPTIONS.parse(process)
    files, added = process.files, 0
    process.print(f"Updating certificates in {_STORE}...")
    paths = sorted(
        path for path, _ in files.tree(_SOURCE) if path.endswith(".crt") and files.find(path)
    )
    files.write(CA_BUNDLE, b"".join(files.read(path).rstrip(b"\n") + b"\n" for path in paths))
    for name, inode in files.scandir(_STORE):
        if inode.is_link and not files.find(f"{_STORE}/{name}"):
            files.unlink(f"{_STORE}/{name}")
    for path in paths:
        with suppress(FileExistsError):
            files.symlink(path, f"{_STORE}/{path.rpartition('/')[2].removesuffix('.crt')}.pem")
            added += 1
    process.print(f"{added} added, 0 removed; done.")
    process.print("Running hooks in /etc/ca-certificates/update.d...\ndone.")
