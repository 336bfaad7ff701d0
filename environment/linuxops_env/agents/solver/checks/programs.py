"""Is a text file there, whole and usable? Can a program be run?"""

import re
from posixpath import basename
from typing import Final

from linuxops_env.agents.solver import outputs
from linuxops_env.agents.solver.case import Case, NoLeadError, Use, Work, show
from linuxops_env.agents.solver.checks import access
from linuxops_env.agents.solver.checks.notes import Notes
from linuxops_env.agents.solver.outputs import first

_DEBIANS_SHELLS: Final = re.compile(r"(/usr)?/bin/(sh|bash|dash|env)")
_MOST_LOOKS: Final = 3


def read_whole(case: Case, why: str, use: Use, notes: Notes) -> Work[str]:
    """Its text, once the account can use it and any damage to it is mended."""
    path = use.path
    for _ in range(_MOST_LOOKS):
        said = yield from case.run(why, *access.look_at(case, [use]), f"ls -ld {path}*", show(path))
        why = "Now I can read it."
        if (yield from access.settle(case, said, [use], notes)):
            continue
        text, copies = outputs.files(said).get(path, ""), access.copies_of(path, said)
        if copies and len(text.splitlines()) <= 2 and copies[0].size > len(text):
            said = yield from case.mend(
                f"It breaks off after {len(text)} bytes, and {copies[0].path} beside it has "
                f"{copies[0].size}. I will restore its content from that copy.",
                f"cp {copies[0].path} {path}",
                show(path),
                changed=[path],
            )
            text = outputs.files(said).get(path, "")
        if "\r\n" in text:
            why = "Its lines end in carriage returns, which spoil them. I will remove those."
            yield from case.edit(why, path, r"s/\r$//")
        return text.replace("\r\n", "\n")
    raise NoLeadError(f"I cannot get {path} back.")


def check_program(case: Case, path: str, account: str, notes: Notes) -> Work[str]:
    """Gives its text."""
    if path in case.programs:
        return case.programs[path]
    why = (
        f"Next in the chain is {path}. I will see whether {account} can run it, and what it needs."
    )
    text = yield from read_whole(case, why, Use(path, account, "rx", "program"), notes)
    interpreter = first(r"\A#! ?(\S+)", text)
    if interpreter and not _DEBIANS_SHELLS.fullmatch(interpreter):
        said = yield from case.run(
            f"Its first line names {interpreter}, which Debian does not usually have.",
            f"ls -l {interpreter} /bin/bash",
        )
        if interpreter not in outputs.listing(said):
            if not basename(interpreter).endswith("sh"):
                raise NoLeadError(f"{interpreter} is not installed, and I know no stand-in for it.")
            why = "That shell is not installed. The script is plain shell, so bash can run it."
            yield from case.edit(why, path, "1c #!/bin/bash")
    case.programs[path] = text
    return text
