"""A limit on a process's memory (RLIMIT_AS). Only bash is held to it; the rest say so."""

from typing import TYPE_CHECKING, Final

from linuxops_env.host.sim.kernel.limits import soft_limit

if TYPE_CHECKING:
    from linuxops_env.host.sim.kernel.process import Process

_MIB: Final = 2**20
# The MiB in which each starts on the twin, rounded up. Most of it is shared libraries.
_USUAL_NEED: Final = 7
_NEEDS: Final = {
    name: need
    for need, names in {
        10: "addgroup adduser delgroup deluser free git openssl pgrep pidwait pkill ps rsync "
        "shasum ss ssh-keygen ssh-keyscan top update-rc.d uptime vmstat w",
        16: "nginx ssh systemctl systemd-cat wget",
        20: "curl journalctl",
        # These take as much as their script, their threads or their settings ask for.
        256: "apt apt-cache apt-get apt-mark dbus-daemon perl python3 rsyslogd sshd xz",
    }.items()
    for name in names.split()
}
_SYSTEMD_NEED: Final = 20
_SYSTEMD_TOOLS: Final = ("systemd-", "hostnamectl", "loginctl", "timedatectl")
# They may hold several times the size of what they read.
_HOLDERS: Final = frozenset({"awk", "diff", "gawk", "jq", "mawk"})
_HELD_PER_BYTE: Final = 8
_AMPLE_DATA: Final = 64 * _MIB


def note_if_tight(process: "Process") -> None:
    """A program is starting. Report a limit under which the real one might fail."""
    name, limits = process.name, process.record.limits
    limit = soft_limit(limits, "as")
    if 0 <= limit < _need(process) or 0 <= soft_limit(limits, "data") < _AMPLE_DATA:
        process.machine.note_unsupported(f"{name}: a tight limit on memory (it has no effect here)")


def _need(process: "Process") -> int:
    name = process.name
    usual = _SYSTEMD_NEED if name.startswith(_SYSTEMD_TOOLS) else _USUAL_NEED
    need = _NEEDS.get(name, usual) * _MIB
    if name in _HOLDERS and soft_limit(process.record.limits, "as") >= 0:
        inputs = map(process.files.find, [*process.args, "/dev/stdin"])
        need += _HELD_PER_BYTE * sum(inode.size for inode in inputs if inode and inode.is_file)
    return need
