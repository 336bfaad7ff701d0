"""`-i inplace`: what is printed while a file is read takes that file's place."""

import stat
import string
from contextlib import suppress
from typing import Final, NamedTuple

from linuxops_env.host.sim.programs.text.awk.outputs import Outputs
from linuxops_env.host.sim.programs.text.awk.symbols import ENABLE, OLD_SUFFIX, SUFFIX
from linuxops_env.host.sim.programs.text.awk.tree import Fatal

# The line of gawk's own library file that its messages name.
PLACE: Final = "inplace:59"
_LETTERS: Final = string.ascii_letters + string.digits


class Editing(NamedTuple):
    name: str
    draft: str


def begin(state: Outputs, name: str) -> Editing | None:
    files, problem = state.process.files, ""
    if not state.truth(state.globals[ENABLE]):
        return None
    if name == "-":
        problem = "disabling in-place editing for invalid FILENAME `-'"
    else:
        try:
            old = files.stat(name)
            problem = "" if old.is_file else f"`{name}' is not a regular file"
        except OSError as error:
            problem = f"Cannot stat `{name}' ({error.strerror})"
    if problem:
        state.report(state.located(PLACE, f"warning: inplace::begin: {problem}"))
        return None
    draft = f"{name}.gawk." + "".join(state.process.machine.random().choices(_LETTERS, k=6))
    try:
        fd = state.process.open(draft, "w")
    except OSError as error:
        message = f"fatal: inplace::begin: mkstemp(`{draft}') failed ({error.strerror})"
        state.report(state.located(PLACE, message))
        raise Fatal from None
    for uid in (None, old.uid):
        with suppress(OSError):
            files.chown(draft, uid, old.gid)
    files.chmod(draft, stat.S_IMODE(old.mode))
    state.flush_or_fail(state.stdout)
    state.stdout.fd = fd
    return Editing(name, draft)


def end(state: Outputs, editing: Editing) -> None:
    state.flush_or_fail(state.stdout)
    state.process.close(state.stdout.fd)
    state.stdout.fd, files = 1, state.process.files
    suffix = state.text(state.globals[SUFFIX]) or state.text(state.globals[OLD_SUFFIX])
    call = f"link(`{editing.name}', `{editing.name}{suffix}')"
    try:
        if suffix:
            with suppress(OSError):
                files.unlink(editing.name + suffix)
            files.link(editing.name, editing.name + suffix)
        call = f"rename(`{editing.draft}', `{editing.name}')"
        files.rename(editing.draft, editing.name)
    except OSError as error:
        raise Fatal(f"inplace::end: {call} failed ({error.strerror})") from None


def abandon(state: Outputs, editing: Editing) -> None:
    with suppress(OSError):
        state.process.files.unlink(editing.draft)
