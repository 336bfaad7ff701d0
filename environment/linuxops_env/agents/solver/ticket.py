"""Reading a ticket: what each of its reports is about."""

import re
from typing import Final, NamedTuple

from linuxops_env.agents.solver.outputs import PATH

# The first that fits a report decides. Its groups are what the report names.
_SYMPTOMS: Final = {
    "url": r"(https?://[\w./:-]*[\w/])(?:.*?(/\S+\.(?:crt|pem)))?",
    "sudo": r"`sudo (?:-\w )*(/[^\s`]+)[^`]*`.*? for ([a-z_][\w-]*)",
    "login": r"(?=.*\bSSH\b).*?\baccount ([a-z_][\w-]*)",
    "superuser": r"\bUID 0\b",
    "journal": r"journalctl -b",
    "rotation": rf"(?=.*\brotat)(?=.*?({PATH.pattern})).*?(\d+) ?([kMG])B",
    "syslog": rf"(?=.*?({PATH.pattern}))(?=.*?\b(local\d\.\w+)).*?\btag ([\w-]+)",
    "share": rf"({PATH.pattern}).*? by (\w+) .*?\b(?:edit|chang)\w* by (\w+)",
    "secret": rf"(?=.*(?:[Aa]ny local user can read|readable by everyone)).*?({PATH.pattern})",
    "flood": rf"(?=.*\b(?:junk|debug lines)\b)(?=.*?({PATH.pattern})).*?[Tt]he (\w+) worker",
    "output": rf"({PATH.pattern})",
}
# Such a sentence names something that is broken on purpose.
_HANDS_OFF: Final = re.compile(r"Do not (touch|restart)|Leave |Nothing of |stay so|nobody is to")


class Report(NamedTuple):
    symptom: str
    about: tuple[str, ...]


class Ticket(NamedTuple):
    reports: list[Report]
    is_patched: bool


def _report(paragraph: str) -> Report | None:
    sentences = re.split(r"(?<=\.) ", paragraph)
    text = " ".join(each for each in sentences if not _HANDS_OFF.search(each))
    for symptom, pattern in _SYMPTOMS.items():
        if found := re.search(pattern, text):
            return Report(symptom, found.groups(""))
    return None


def read_ticket(text: str) -> Ticket:
    """One that asks for a diagnosis ends with its terms, which allow that nothing is wrong."""
    *paragraphs, terms = text.split("\n\n")
    reports = filter(None, map(_report, paragraphs)) if "no_fault" in terms else ()
    return Ticket([*reports], bool(re.search(r"\bpatched\b", text)))
