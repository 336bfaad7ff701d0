"""What programs say to `--help` and `--version`, from the table in manuals.txt."""

import textwrap
from collections.abc import Mapping, Sequence
from functools import cache
from importlib import resources
from typing import TYPE_CHECKING, Final, NamedTuple

from linuxops_env.host.sim.kernel.routines import ProgramExit

if TYPE_CHECKING:
    from linuxops_env.host.sim.kernel.process import Process

ASKING: Final = frozenset(
    ("--help", "--version", "-help", "-version", "-h", "-H", "-?", "-V", "-v")
)


class Answer(NamedTuple):
    flags: tuple[str, ...]
    text: str
    fd: int
    status: int
    only_alone: bool


class Manual(NamedTuple):
    help: Answer
    version: Answer
    # Empty for a program that parses with `Options`, which knows the list.
    options: str


def _answer(field: str, text: str) -> Answer:
    words = field.split()
    return Answer(
        tuple(word for word in words if word.startswith("-")),
        text.replace("\\n", "\n").replace("\\r", "\r").replace("\\t", "\t"),
        2 if "stderr" in words else 1,
        next((int(word) for word in words if word.isdigit()), 0),
        "alone" in words,
    )


@cache
def manuals() -> Mapping[str, Manual]:
    table = {}
    for_help = for_version = version = start = ""
    for line in resources.files(__package__).joinpath("manuals.txt").read_text("utf-8").split("\n"):
        names, *fields = (line + "\t" * 4).split("\t")
        if names == "=":
            for_help, for_version, version, start = fields[:4]
        elif names and not names.startswith("#"):
            usage, summary, options = fields[:3]
            manual = Manual(
                _answer(for_help, f"{start}{usage}\n{summary}".rstrip()),
                _answer(for_version, version),
                options,
            )
            table.update(dict.fromkeys(names.split(), manual))
    return table


def _say(process: "Process", manual: Manual, flag: str, options: Sequence[str]) -> None:
    for answer in (manual.help, manual.version):
        if flag in answer.flags:
            page = "\n".join([manual.help.text, *options])
            text = page if answer is manual.help else answer.text.replace("{help}", page)
            if text:
                process.write(text.replace("{}", process.name) + "\n", answer.fd)
            raise ProgramExit(answer.status)


def answer_first_argument(process: "Process") -> None:
    """Ends a program that is about to run, if all that it is asked for is its help or version."""
    flag, manual = process.args[0], manuals().get(process.name)
    if manual is None:
        return
    answer = manual.help if flag in manual.help.flags else manual.version
    if process.args[1:] and (answer.only_alone or not flag.startswith("--")):
        return
    if manual.options:
        lists = [] if manual.options == "none" else manual.options.split("; ")
        wrapped = (
            textwrap.fill(each, 79, subsequent_indent="  ", break_on_hyphens=False)
            for each in lists
        )
        _say(process, manual, flag, [f"\n{each}" for each in wrapped])
    elif answer is manual.version and "{help}" not in answer.text:
        _say(process, manual, flag, ())


def answer_option(process: "Process", flag: str, options: Sequence[str]) -> None:
    """Ends a program whose parser has met a flag that asks for help or the version."""
    manual = manuals().get(process.name)
    if manual is not None and not manual.options:
        _say(process, manual, flag, ["\nOptions:", *options] if options else ())
