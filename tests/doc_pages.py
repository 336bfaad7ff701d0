"""The parts of the docs that come from the code. Run it to rewrite them."""

import re
import textwrap
from pathlib import Path

import transcript_files
from linuxops_env.host.sim.kernel.registry import programs
from linuxops_env.tasks.faults.kinds import FAULTS, NAMES
from linuxops_env.tasks.faults.operators import OPERATORS
from linuxops_env.tasks.faults.parts import PARTS
from linuxops_env.tasks.faults.space import needs_of, part_name
from linuxops_env.tasks.suites import HELD_OUT_TASKS

DOCS = Path(__file__).parents[1] / "docs"


def catalogue():
    lines, points = [], {name: f"`{kind}`" for kind, name in NAMES.items()}
    for part in PARTS:
        lines += [f"### `{part.symptom}`", "", f"Goal: {part.goal}.", ""]
        lines += ["| Task | Level | Composed as | Cause |", "|---|---|---|---|"]
        for fault in (fault for fault in FAULTS if fault.part is part):
            task = f"`fault/{fault.kind}`" + " †" * (f"fault/{fault.kind}" in HELD_OUT_TASKS)
            point = points.get(fault.kind, "A story")
            lines.append(f"| {task} | {fault.difficulty} | {point} | {fault.summary} |")
        lines.append("")
    return "\n".join(lines).rstrip()


def operators():
    lines = ["| Operator | Breaks | Pairs | |", "|---|---|---|---|"]
    for name, operator in sorted(OPERATORS.items()):
        types = ", ".join(f"`{each.__name__}`" for each in operator.types)
        pairs = sum(operator.applies_to(n) for part in PARTS for n in needs_of(part).values())
        lines.append(f"| `{name}` | {types} | {pairs} | {operator.summary} |")
    return "\n".join(lines)


def needs():
    rows = (
        f"| `{part_name(part)}` | {', '.join(f'`{name}`' for name in needs_of(part))} |"
        for part in PARTS
        if needs_of(part)
    )
    return "\n".join(["| Part | Needs |", "|---|---|", *rows])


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


PAGES = {"fault-catalogue.md": [catalogue, operators, needs], "shell.md": [commands, differences]}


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
