"""Plays model-labelled triage answers, and prints those that are misjudged.

A line is `CAUSE | PART | LABEL | TEXT`, for `incident/CAUSE` on seed 1. The text is given as that
part, beside the oracle's other two. A right answer must pass, and a wrong one must not.
"""

import argparse
from collections import Counter
from functools import cache
from pathlib import Path
from typing import NamedTuple

from linuxops_env import LinuxOpsEnv
from linuxops_env.tasks.triage.oracle import Findings, investigate, report

ANSWERS = Path(__file__).resolve().parents[1] / "tests" / "triage" / "answers"
SEED = 1
_PASSED: dict[tuple[str, str], bool] = {}


class Answer(NamedTuple):
    cause: str
    part: str
    label: str
    text: str

    def misjudged(self) -> str | None:
        """The reply, if the verdict is not that of the label."""
        found = findings(self.cause)
        text = self.text.replace("\\n", "\n")
        if self.part == "diagnosis":
            text += f"\n\nEvidence: {', '.join(found.evidence)}."
        own = {"command": f"submit_{self.part}", "args": {"text": text}}
        first, last = (c.action() for c in report(found) if c.command != own["command"])
        with LinuxOpsEnv(f"incident/{self.cause}") as env:
            env.reset(seed=SEED)
            env.step(first)
            seen = env.step(own).observation
            # A diagnosis or a fix is graded as it was read, so each reading is graded once.
            reading = (self.cause, text if self.part == "postmortem" else seen.stdout)
            if not seen.error and reading not in _PASSED:
                _PASSED[reading] = env.step(last).done and env.grade().passed
        passed = not seen.error and _PASSED[reading]
        return None if passed == (self.label == "right") else seen.error or seen.stdout


@cache
def findings(cause: str) -> Findings:
    with LinuxOpsEnv(f"incident/{cause}") as env:
        inquiry = investigate(env.reset(seed=SEED).observation.message)
        command = next(inquiry)
        try:
            while True:
                command = inquiry.send(env.step(command.action()).observation.stdout)
        except StopIteration as end:
            return end.value


def answers(path: Path) -> list[Answer]:
    lines = path.read_text(encoding="utf-8").splitlines()
    rows = (line.split(" | ", 3) for line in lines if line.strip() and not line.startswith("#"))
    return [Answer(*row) for row in rows]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, default=sorted(ANSWERS.glob("*.txt")))
    for path in parser.parse_args().files:
        given, missed = Counter[str](), Counter[str]()
        for answer in answers(path):
            given[answer.label] += 1
            if reply := answer.misjudged():
                missed[answer.label] += 1
                print(" | ".join(answer), f"    {reply.strip()}", sep="\n")
        print(
            f"{path.name}: {missed['wrong']} of {given['wrong']} wrong answers passed, and "
            f"{missed['right']} of {given['right']} right ones failed"
        )
