"""What the README beside a program says, and which of its releases is meant to be live."""

import re
from posixpath import dirname
from typing import NamedTuple

from linuxops_env.agents.solver import outputs
from linuxops_env.agents.solver.case import Case, Work, show
from linuxops_env.agents.solver.outputs import first


class Notes(NamedTuple):
    """Each property is empty where the text does not say."""

    path: str = ""
    text: str = ""
    # The other files in its directory.
    beside: tuple[str, ...] = ()

    @property
    def account(self) -> str:
        as_whom = first(r"\bas (?:the user )?([a-z_][\w-]*)\.", self.text)
        return as_whom or first(r"([a-z_][\w-]*) runs /", self.text)

    @property
    def program(self) -> str:
        return first(r" runs (/\S*\w)", self.text)

    @property
    def directory(self) -> str:
        """In which the program runs."""
        return first(r" runs /\S+ in (/\S*\w)", self.text)

    @property
    def units(self) -> list[str]:
        return re.findall(r"[\w@-]+\.service", self.text)

    @property
    def volume(self) -> str:
        return first(r"\bvolume (/\S*\w)", self.text)

    @property
    def live_link(self) -> str:
        """To the live release, of a program that has releases."""
        return next((path for path in self.beside if path.endswith("/current")), "")


def read_notes(case: Case, path: str) -> Work[Notes]:
    why = f"{path} should say how this is meant to be set up."
    said = yield from case.run(why, f"ls -d {dirname(path)}/*", show(path))
    beside = outputs.path_lines(said.partition("==> ")[0])
    return Notes(path, outputs.files(said).get(path, ""), tuple(beside))


def check_release(case: Case, notes: Notes) -> Work[None]:
    link = notes.live_link
    history = next((path for path in notes.beside if "/releases." in path), "")
    if not (link and history):
        return
    said = yield from case.run(
        "It has releases, so I will compare the live link with the record of what was approved.",
        f"ls -l {link} {dirname(link)}/releases",
        show(history),
    )
    record, node = outputs.files(said).get(history, ""), outputs.listing(said).get(link)
    withdrawn = re.findall(r"(?m)^(\S+) withdrawn", record)
    approved = [
        each for each in re.findall(r"(?m)^(\S+) approved", record) if each not in withdrawn
    ]
    if not approved or node is None:
        return
    if node.target.rstrip("/").endswith(f"releases/{approved[-1]}"):
        case.conclude(f"The link leads to the approved release, {approved[-1]}.")
        return
    yield from case.mend(
        f"The link leads to {node.target}, but the approved release is {approved[-1]}, so I will "
        "point it there.",
        f"ln -sfn releases/{approved[-1]} {link}",
        changed=[link],
    )
