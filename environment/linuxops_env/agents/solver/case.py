"""One episode's shell, and what has been learnt and changed in it."""

import re
import shlex
from collections.abc import Generator, Iterable, Sequence
from typing import Final, Literal, NamedTuple, TypeVar

from linuxops_env.actions import Bash
from linuxops_env.agents.solver import outputs
from linuxops_env.agents.solver.outputs import Identity
from linuxops_env.models import Action, Observation

# Where Debian leaves room for a site's own programs.
LOCAL: Final = "/usr/local /opt /srv"
_SPOOL: Final = "/var/spool/cron/crontabs/"
# What has been mended that a job could do again.
Drift = Literal["mode", "owner", "group", "expiry", "stop"]


class Turn(NamedTuple):
    remark: str
    action: Action


_Result = TypeVar("_Result")
# Steps that are taken one after another, and what they find.
Work = Generator[Turn, Observation, _Result]


class NoLeadError(Exception):
    """The evidence leads no further. The message is a sentence for the transcript."""


class Use(NamedTuple):
    """An account needs `rights`, some of rwx, on a path. With `creates`, it may be absent."""

    path: str
    account: str
    rights: str
    kind: Literal["program", "settings", "data", "page"] = "data"
    creates: Literal["", "afresh", "by appending"] = ""


def listed(items: Iterable[object]) -> str:
    """For a sentence."""
    *most, last = map(str, items)
    if len(most) > 4:
        return f"{', '.join(most[:3])} and {len(most) - 2} more"
    return f"{', '.join(most)} and {last}" if most else last


def words(items: Iterable[object]) -> str:
    """For a command."""
    return shlex.join(map(str, items))


def show(*paths: str) -> str:
    """It goes last in a step, so that `outputs.files` can tell where each file ends."""
    return f"head -v -n 99 {words(paths)}"


def substitution(old: str, new: str, line: int | None = None) -> str:
    """For sed."""
    pattern, text = re.sub(r"[][\\.*^$|]", r"\\\g<0>", old), re.sub(r"[\\&|]", r"\\\g<0>", new)
    return f"{line or ''}s|{pattern}|{text}|".replace("\n", r"\n")


def sed(path: str, script: str) -> str:
    if path.startswith(_SPOOL):
        crontab = f"crontab -u {path.removeprefix(_SPOOL)}"
        return f"{crontab} -l | sed {shlex.quote(script)} | {crontab} -"
    return f"sed -i {shlex.quote(script)} {shlex.quote(path)}"


class Case:
    """With `is_patched`, the ticket warns of stopgaps, so what works now may still be at fault."""

    def __init__(self, *, is_patched: bool) -> None:
        self.is_patched = is_patched
        self._conclusions: list[str] = []
        # The directory of the change log, if the host names one.
        self.documents = ""
        self.identities: dict[str, Identity] = {}
        # Programs that have been found sound, with their text.
        self.programs: dict[str, str] = {}
        # What the reported things rely on. A path is there under its real name.
        self.relied: dict[str, Use] = {}
        # Data and pages that others than their owner need, with the directories above them.
        self.shared: set[str] = set()
        self.names: set[str] = set()
        self.ports: set[int] = set()
        self.timers: set[str] = set()
        self.logins: set[str] = set()
        self.memberships: set[tuple[str, str]] = set()
        self.repairs = 0
        # Whether each path that a repair has changed is still there.
        self.changed: dict[str, bool] = {}
        # The paths whose mode or owner has been mended.
        self.reopened: list[str] = []
        self.drift: set[Drift] = set()
        self.must_reload_units = False

    def conclude(self, sentence: str) -> None:
        """It is said at the start of the next step."""
        self._conclusions.append(sentence)

    def say(self, sentence: str, action: Action) -> Turn:
        remark, self._conclusions = " ".join([*self._conclusions, sentence]), []
        return Turn(remark, action)

    def run(self, why: str, *commands: str) -> Work[str]:
        """Gives the errors, and then the output. Empty commands are left out."""
        seen = yield self.say(why, Bash(script="\n".join(filter(None, commands))).action())
        said = seen.stderr + seen.stdout
        self.identities |= outputs.identities(said)
        return said

    def mend(
        self, why: str, *commands: str, changed: Sequence[str] = (), gone: Sequence[str] = ()
    ) -> Work[str]:
        self.repairs += 1
        self.changed |= dict.fromkeys(changed, True) | dict.fromkeys(gone, False)
        self.must_reload_units |= any("/systemd/system/" in path for path in (*changed, *gone))
        return (yield from self.run(why, *commands))

    def edit(self, why: str, path: str, script: str, *then: str) -> Work[str]:
        return (yield from self.mend(why, sed(path, script), *then, changed=[path]))

    def replace(self, why: str, path: str, old: str, new: str, *then: str) -> Work[str]:
        return (yield from self.edit(why, path, substitution(old, new), *then))

    def move(self, why: str, path: str, target: str) -> Work[str]:
        command = f"mv {words([path, target])}"
        return (yield from self.mend(why, command, changed=[target], gone=[path]))

    def set_access(self, why: str, command: str, paths: Sequence[str]) -> Work[str]:
        self.drift.add("mode" if command.startswith("chmod") else "owner")
        self.reopened += paths
        commands = f"{command} {words(paths)}", f"ls -ld {words(paths)}"
        return (yield from self.mend(why, *commands, changed=paths))

    def reload_units(self) -> str:
        """The command that makes systemd see the edits so far, if there are any."""
        is_due, self.must_reload_units = self.must_reload_units, False
        return "systemctl daemon-reload" * is_due

    def ask_for_identity(self, account: str) -> str:
        return f"id {account}" * (account not in self.identities)

    def search_documents(self, word: str) -> str:
        """Not the runbooks below them, which are often out of date."""
        search = f"grep -shwF {shlex.quote(word)} {self.documents}/*"
        return search if self.documents else ""
