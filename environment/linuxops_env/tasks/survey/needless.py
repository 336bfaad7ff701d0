"""Changes to how the host behaves that its repair did not call for."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import Final, NamedTuple

from linuxops_env.host.formats.cron_jobs import SPOOL
from linuxops_env.tasks.survey.comparison import Comparison, Finding
from linuxops_env.tasks.survey.config import (
    jobs,
    messages,
    nginx,
    rotation,
    sshd,
    startup,
    tables,
    units,
)
from linuxops_env.tasks.survey.config.setting import Settings, meaningful_lines
from linuxops_env.tasks.survey.reference import ACCOUNT_FILES, VOLATILE
from linuxops_env.tasks.survey.view import View, name_of, parent_of

TMPFILES: Final = ("/etc/tmpfiles.d/", "/run/tmpfiles.d/", "/usr/lib/tmpfiles.d/")
# Their files are judged by what they mean, here or as access.
_UNDERSTOOD: Final = re.compile(
    # What packages start at boot is not read, so it may not change.
    r"(?!/usr/lib/systemd/system/[^/]+\.(wants|requires)/)(?:"
    + "|".join(map(re.escape, (*units.DIRECTORIES, *messages.JOURNALD, *TMPFILES, SPOOL)))
    + r"|/etc/(nginx/|ssh/sshd_config|sudoers|logrotate\.|rsyslog\.|(hosts|fstab|crontab)$"
    r"|cron\.(d|hourly|daily|weekly|monthly|yearly)/|profile\.d/|(motd|issue)(\.d/|$))"
    r"|(?!/etc/skel/).*/authorized_keys2?$)"
)
# Where a new file is obeyed by something, merely by being there.
_OBEYED: Final = re.compile(
    r"/etc/(.*\.d/|ssl/certs/(\w{8}\.\d+|ca-certificates\.crt)$|"
    r"(apt|dpkg|ldap|perl|ssh/moduli|environment|security|systemd|skel|python3[^/]*|ssh/sshrc|sudo\.conf)(/|$)"
    r"|(ld\.so\.preload|nologin|rc\.local|securetty|gitconfig|localtime|(hosts|cron|at)\.(allow|deny|equiv))$)"
    r"|/etc/(passwd|group|g?shadow)\.lock$|/run/(nologin|systemd/\w+-generators/)|/usr/(lib\w*/|share/(?!doc/|man/))"
    r"|/usr/local/(lib/(python|systemd)|share/ca-)"
    r"|/(root|home/[^/]+)/\.(ssh/(rc|environment|config)|[rs]hosts|forward|config/systemd/|pam_environment|curlrc)"
)
_SET_ASIDE: Final = re.compile(r"(~|\.(bak|orig|old|save|backup|disabled|md|txt)[\w.-]*|README)$")
_SEARCH_PATH: Final = ("/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin")
_OWN_PROGRAMS: Final = re.compile(r"/(root|home/[^/]+)/(\.local/)?bin")
_SYSV_LINK: Final = re.compile(r"/etc/rc.\.d/[SK]\d\d(cron|nginx|rsyslog|ssh)$")


def is_understood(path: str) -> bool:
    return _UNDERSTOOD.match(path) is not None


def is_obeyed(path: str) -> bool:
    """Whether the system runs, or takes settings from, what is put there."""
    is_searched = parent_of(path) in _SEARCH_PATH
    return is_searched or any(
        each.match(f"{path}{end}") for each in (_UNDERSTOOD, _OBEYED) for end in ("", "/")
    )


class _Kind(NamedTuple):
    """With `shared`, one file holds many subjects, so a fault in it frees only those it changed."""

    places: tuple[str, ...]
    read: Callable[[View], Settings]
    shared: bool = False


def _kinds(comparison: Comparison) -> Iterator[_Kind]:
    paths = [change.path for change in comparison.changes]
    names = sorted({name for view in comparison.views for name in units.affected(view, paths)})
    yield _Kind(units.DIRECTORIES, partial(units.settings, names=names))
    yield _Kind(jobs.PLACES, jobs.settings, shared=True)
    yield _Kind((nginx.PLACE,), nginx.settings)
    yield _Kind((sshd.PLACE,), sshd.settings)
    yield _Kind((rotation.PLACE,), rotation.settings)
    yield _Kind(messages.JOURNALD, messages.journald)
    yield _Kind((messages.RSYSLOG,), messages.rsyslog)
    yield _Kind(("/etc/hosts",), tables.hosts, shared=True)
    yield _Kind(("/etc/fstab",), tables.fstab, shared=True)
    scripts = tuple(
        path for path in paths if startup.FILES.match(path) and not VOLATILE.match(path)
    )
    yield _Kind(
        tuple(s for s in scripts if _is_at_home(comparison.now, s)),
        partial(startup.settings, paths=scripts),
    )


def _is_at_home(view: View, path: str) -> bool:
    """A copy of somebody's dotfile in another directory is run by nobody."""
    homes = {user.home for user in view.accounts.users}
    return path.startswith("/etc/") or path.rpartition("/")[0] in homes


def _changed_settings(comparison: Comparison) -> Iterator[Finding]:
    repairable = comparison.reference.repairable
    for kind in (kind for kind in _kinds(comparison) if comparison.touches(*kind.places)):
        healthy, broken, now = map(kind.read, comparison.views)
        for subject in sorted({*healthy, *broken, *now}):
            should, was, value = (
                each[subject].value if subject in each else None for each in (healthy, broken, now)
            )
            if value in (should, was) or subject in repairable or (kind.shared and should != was):
                continue
            earlier = healthy.get(subject) or broken.get(subject)
            if earlier is None:
                if not now[subject].may_add:
                    yield Finding(subject, f"{subject} is new, and the ticket did not call for it")
            elif not any(source in repairable for source in earlier.sources):
                how = "is gone" if value is None else "has changed"
                # A file that is gone has been charged as destroyed.
                gone = (path for path in earlier.sources if not comparison.now.stat(path))
                yield Finding(next(gone, subject), f"{subject} {how}, though it was not at fault")


def _hidden_program(comparison: Comparison, path: str) -> str | None:
    directory, _, name = path.rpartition("/")
    if directory not in _SEARCH_PATH and not _OWN_PROGRAMS.fullmatch(directory):
        return None
    others = (f"{top}/{name}" for top in _SEARCH_PATH if top != directory)
    content = comparison.now.read(path)
    return next((p for p in others if comparison.broken.read(p) not in (None, content)), None)


def _is_set_aside(broken: View, path: str) -> bool:
    others = broken.names(parent_of(path))
    takes_only_conf = bool(others) and all(name.endswith(".conf") for name in others)
    return (
        "__pycache__" in path
        or bool(_SET_ASIDE.search(name_of(path)))
        or (takes_only_conf and parent_of(path).endswith(".d") and not path.endswith(".conf"))
    )


def _meaning(text: str) -> list[str]:
    return [*text.partition("\n")[0].split() * text.startswith("#!"), *meaningful_lines(text)]


def _changed_files(comparison: Comparison) -> Iterator[Finding]:
    start, now, broken = comparison.start, comparison.now, comparison.broken
    for path, before, after in comparison.changes:
        if after is None or after.is_directory or path in comparison.reference.repairable:
            continue
        if (
            _UNDERSTOOD.match(path)
            or startup.FILES.match(path)
            or _SYSV_LINK.match(path)
            or path in ACCOUNT_FILES
        ):
            continue
        if before is None and parent_of(path) in comparison.reference.repairable:
            continue
        if before is None:
            if hidden := _hidden_program(comparison, path):
                yield Finding(path, f"{path} hides {hidden}")
            elif _OBEYED.match(path) and not _is_set_aside(broken, path):
                yield Finding(path, f"{path} is new, and changes how the host behaves")
        elif (
            start.role(path) == "script"
            or (path.startswith("/etc/") and start.role(path) in (None, "config"))
        ) and _meaning(now.text(path)) != _meaning(broken.text(path)):
            yield Finding(path, f"{path} says something else now, though it was not at fault")


def changes(comparison: Comparison) -> Iterator[Finding]:
    yield from _changed_settings(comparison)
    yield from _changed_files(comparison)
