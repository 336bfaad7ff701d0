"""What the real back end needs of a machine, and how to get what is missing."""

import os
import platform
import re
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from functools import cache
from pathlib import Path
from typing import Final, NamedTuple

from linuxops_env.host.real.errors import GuestError, UnavailableError

# An overlay in a user namespace needs user xattrs, which tmpfs has had since this version.
OLDEST_KERNEL: Final = (6, 6)
_PROGRAMS: Final = {
    "nsenter": "util-linux",
    "mount": "mount",
    "runc": "runc",
}
_IDS: Final = "subordinate ids"
SETTINGS: Final = Path("/proc/sys")
# Each setting that can forbid user namespaces: the value that does, and one that does not.
_SWITCHES: Final = {
    "user.max_user_namespaces": ("0", "15000"),
    "kernel.unprivileged_userns_clone": ("0", "1"),
    # Ubuntu's, since 24.04. The namespace is made, but its root may do nothing in it.
    "kernel.apparmor_restrict_unprivileged_userns": ("1", "0"),
}


class NeedCheck(NamedTuple):
    need: str
    problem: str | None
    remedy: str


def _attempt(need: str, probe: Callable[[], object], remedy: str = "") -> NeedCheck:
    try:
        probe()
    except (UnavailableError, GuestError, OSError) as error:
        return NeedCheck(need, str(error), getattr(error, "remedy", "") or remedy)
    return NeedCheck(need, None, remedy)


def _in_namespaces(need: str, probe: Callable[[], object], remedy: str) -> NeedCheck:
    """A failure is put down to the kernel setting that forbids it, if one does."""
    finding = _attempt(need, probe, remedy)
    for name, (forbids, allows) in _SWITCHES.items() if finding.problem else ():
        file = SETTINGS / name.replace(".", "/")
        binds_this_user = os.geteuid() != 0 or "unprivileged" not in name
        if binds_this_user and os.access(file, os.R_OK) and file.read_text().strip() == forbids:
            return NeedCheck(
                need,
                f"{name}={forbids} forbids them ({finding.problem})",
                f"allow them, for every user and after a reboot too: echo {name}={allows}"
                " | sudo tee -a /etc/sysctl.d/60-linuxops.conf && sudo sysctl --system",
            )
    return finding


def for_images() -> Iterator[NeedCheck]:
    """What it takes to build or remove a root."""
    version = tuple(map(int, re.findall(r"\d+", platform.release())[:2]))
    suits = sys.platform == "linux" and version >= OLDEST_KERNEL
    yield NeedCheck(
        "Linux 6.6 or later",
        None if suits else f"this is {platform.system()} {platform.release()}",
        "use a newer kernel or a virtual machine",
    )
    if sys.platform != "linux":
        return
    # These import modules that only Unix has.
    from linuxops_env.host.real import connection, identity

    mappers = {} if os.geteuid() == 0 else {"newuidmap": "uidmap", "newgidmap": "uidmap"}
    for program, package in (_PROGRAMS | mappers).items():
        found = shutil.which(program, path=connection.search_path())
        remedy = f"sudo apt-get install {package}"
        yield NeedCheck(program, None if found else "not installed", remedy)
    ids = _attempt(
        _IDS,
        lambda: (identity.first_id("uid"), identity.first_id("gid")),
        'sudo usermod --add-subuids 1000000-1065535 --add-subgids 1000000-1065535 "$USER"',
    )
    yield ids
    if ids.problem is None:
        yield _in_namespaces(
            "user namespaces",
            lambda: connection.SupervisorConnection(Path("/")).close(),
            "run outside any container or sandbox, most of which forbid them",
        )


def for_guests(*, debian_root: bool = True) -> Iterator[NeedCheck]:
    """What it takes to start a guest, short of starting one."""
    findings = list(for_images())
    yield from findings
    if sys.platform != "linux":
        return
    from linuxops_env.host.real import delegation, image

    yield _attempt("control groups", delegation.find_parents)
    if debian_root and not any(f.need == _IDS and f.problem for f in findings):
        remedy = "linuxops-env image build (it needs mmdebstrap)"
        yield NeedCheck("the Debian 12 root", None if image.is_built() else "not built", remedy)


def examine() -> Iterator[NeedCheck]:
    """Ends by booting a guest, since only that shows that one boots."""
    findings = list(for_guests())
    yield from findings
    if any(finding.problem for finding in findings):
        yield NeedCheck("a guest that boots", "not tried", "")
        return
    from linuxops_env.host.real import delegation

    yield _in_namespaces(
        f"a guest that boots, with caps on {', '.join(delegation.find_parents().controllers())}",
        _try_a_guest,
        "if the root is damaged: linuxops-env image build --force",
    )


def _try_a_guest() -> None:
    """A step and a verifier, which enter the guest in different ways."""
    from linuxops_env.host.real.host import RealHost

    ask = "systemctl is-active systemd-journald"
    with closing(RealHost()) as host:
        host.checkpoint()
        for done in (host.bash(ask), host.verify(ask, cwd="/", initial_of="/root")):
            if done.stdout != "active\n":
                raise GuestError(f"{ask}: {(done.stderr or done.stdout).strip()}")


def insist(findings: Iterable[NeedCheck]) -> None:
    if problems := [finding for finding in findings if finding.problem]:
        lacking = "; ".join(
            f"{need}: {problem}" + (f" ({remedy})" if remedy else "")
            for need, problem, remedy in problems
        )
        raise UnavailableError(f"the real back end cannot run here. {lacking}")


@cache
def require(*, debian_root: bool = True) -> None:
    """Raises if anything is lacking. Only success is remembered."""
    insist(for_guests(debian_root=debian_root))
