"""The parts of the docs that come from the code. Run it to rewrite them."""

import re
import sys
import textwrap
from pathlib import Path

import transcript_files
from linuxops_env.host.sim.kernel.registry import programs
from linuxops_env.tasks.faults.kinds import FAULTS, HELD_OUT
from linuxops_env.tasks.faults.parts import PARTS

DOCS = Path(__file__).parents[1] / "docs"


def catalogue():
    lines = []
    for part in PARTS:
        lines += [f"## `{part.symptom}`", "", f"Goal: {part.goal}.", ""]
        lines += ["| Task | Area | Level | Cause |", "|---|---|---|---|"]
        for fault in (fault for fault in FAULTS if fault.part is part):
            cause, mark = (
                sys.modules[fault.inject.__module__].__doc__,
                " †" * (fault.kind in HELD_OUT),
            )
            lines.append(
                f"| `fault/{fault.kind}`{mark} | {fault.area} | {fault.difficulty} | {cause} |"
            )
        lines.append("")
    return "\n".join(lines).rstrip()


def commands():
    subjects = {}
    for name, program in programs().items():
        layer, subject = program.main.__module__.split(".")[3:5]
        subject = "shell" if layer == "bash" or subject == "like_builtins" else subject
        subjects.setdefault(subject, []).append(name)
    lines = (
        f"**{subject}:** {' '.join(f'`{n}`' for n in names)}"
        for subject, names in sorted(subjects.items())
    )
    return "\n".join(
        textwrap.fill(f"- {line}", 120, subsequent_indent="  ", break_on_hyphens=False)
        for line in lines
    )


def differences():
    cases = transcript_files.load(transcript_files.KNOWN_DIFFERENCES)
    return "\n".join(f"- {case.name}." for case in cases)


PAGES = {"fault-catalogue.md": [catalogue], "shell.md": [commands, differences]}


def refreshed(page):
    text = (DOCS / page).read_text(encoding="utf-8")
    for section in PAGES[page]:
        before, _, after = re.split(
            rf"(?s)(?<=<!-- {section.__name__} -->\n)(.*?)(?=<!-- end -->)", text, maxsplit=1
        )
        text = f"{before}{section()}\n{after}"
    return text


if __name__ == "__main__":
    for page in PAGES:
        (DOCS / page).write_text(refreshed(page), encoding="utf-8")
