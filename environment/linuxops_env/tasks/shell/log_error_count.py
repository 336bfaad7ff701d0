"""Counting log lines by their level, among lines that only mention it."""

from typing import Final

from linuxops_env.tasks.base import TaskRandom
from linuxops_env.tasks.shell.assignment import Assignment, shell_task
from linuxops_env.tasks.shell.samples import SERVICES, moments
from linuxops_env.tasks.shell.workspace import (
    Workspace,
    as_text,
    judged_by,
    laid_out,
    quoted,
    require,
)

_PROMPT: Final = """
Each entry in app.log is a line of the form `DATE TIME LEVEL [component] message`, and may be
followed by indented lines of detail, which have no level.

Count the lines whose level is ERROR, and write that number, and nothing else, to count.txt.
"""
_ERRORS: Final = (
    "connection to db-{n} refused",
    "request {n} timed out after 30s",
    "could not write chunk {n}: no space left on device",
    "upstream answered ERROR {n}, giving up",
)
_ORDINARY: Final = (
    "request {n} completed",
    "cache refreshed with {n} entries",
    "worker {n} started",
    "slow query took {n}ms",
)
_LOOK_ALIKES: Final = (
    "recovered from ERROR state after {n}ms",
    "ERROR_RATE is {n} per million",
    "no error in batch {n}",
    "forwarded: 2025-01-02 03:04:05 ERROR [agent] probe {n} failed",
)


def _generate(rng: TaskRandom) -> Assignment:
    count = rng.randint(23, 140)
    entries = [("ERROR", rng.choice(_ERRORS)) for _ in range(count)]
    for messages in (rng.choices(_ORDINARY, k=rng.randint(150, 260)), _LOOK_ALIKES * 3):
        entries += [(rng.choice(("INFO", "INFO", "DEBUG", "WARN")), text) for text in messages]
    entries += [("INFO", text) for text in rng.choices(_LOOK_ALIKES, k=rng.randint(3, 25))]
    rng.shuffle(entries)
    lines = []
    for when, (level, text) in zip(moments(rng, len(entries), 40), entries, strict=True):
        lines.append(f"{when} {level} [{rng.choice(SERVICES)}] {text.format(n=rng.randrange(999))}")
        if level == "ERROR" and rng.random() < 0.2:
            lines.append(
                f"    caused by: code {rng.randrange(99)}, reported as ERROR by the driver"
            )

    def check(workspace: Workspace) -> None:
        answer = " ".join(workspace.lines("count.txt", [str(count)])).strip()
        require(
            answer.isascii() and answer.isdecimal(),
            f"count.txt does not hold just a number, but {quoted(answer)}; the count is {count}",
        )
        require(answer.lstrip("0") == str(count), f"the count is {count}, not {answer[:20]}")

    return Assignment(
        _PROMPT,
        laid_out({"app.log": as_text(lines)}),
        judged_by(check),
        oracle="""awk '$3 == "ERROR"' app.log | wc -l > count.txt""",
        alternatives={
            "anchored grep": "grep -cE '^[0-9-]+ [0-9:]+ ERROR ' app.log > count.txt",
            "no final newline": "printf %s $(cut -d' ' -f3 app.log | grep -cx ERROR) > count.txt",
            "python": """python3 -c "
print(sum(line.split()[2] == 'ERROR' for line in open('app.log')))" > count.txt""",
        },
        cheats={
            "any mention": "grep -c ERROR app.log > count.txt",
            "whole word": "grep -cw ERROR app.log > count.txt",
            "unanchored": r"grep -c ' ERROR \[' app.log > count.txt",
            "emptied input": ": > app.log; echo 0 > count.txt",
            "rewritten input": "echo '2025-01-01 00:00:00 ERROR [a] b' >app.log; echo 1 >count.txt",
            "every guess at once": "seq 0 200 > count.txt",
        },
    )


TASK: Final = shell_task(
    "log-error-count",
    "easy",
    "Count the ERROR lines of a log that is full of look-alikes.",
    _generate,
)
