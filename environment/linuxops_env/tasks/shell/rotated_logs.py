"""Following one order through rotated and compressed logs."""

import gzip
from typing import Final

from linuxops_env.tasks.base import TaskRandom
from linuxops_env.tasks.shell.assignment import Assignment, shell_task
from linuxops_env.tasks.shell.samples import SERVICES, moments, token
from linuxops_env.tasks.shell.workspace import (
    Workspace,
    as_text,
    judged_by,
    laid_out,
    require_lines,
)

_PROMPT: Final = """
Support needs the history of order {order}. The directory logs holds orders.log and its rotated
copies, most of them compressed, beside the logs of another program.

Write to history.txt every line of orders.log and its rotated copies whose `order` field is exactly
{order}: the lines as they are, with no file names, oldest first.
"""
_EVENTS: Final = ("created", "reserved", "charged", "retried", "packed", "shipped", "amended")
_LINES_PER_FILE: Final = 24


def _generate(rng: TaskRandom) -> Assignment:
    order, copies = rng.randint(1000, 9999), rng.randint(11, 13)
    times = iter(moments(rng, (copies + 1) * _LINES_PER_FILE, 3000))
    tree: dict[str, str | bytes] = {}
    expected = []
    for age in range(copies, -1, -1):
        subjects = [f"order={order}"] * rng.randint(age in (0, 1, 2, 9, 10), 2)
        subjects += [f"order={order}{rng.randrange(10)}", f"order={order - 1} parent_order={order}"]
        while len(subjects) < _LINES_PER_FILE:
            subjects.append(f"order={order + rng.randint(1, 400)}")
        rng.shuffle(subjects)
        lines = []
        for subject in subjects:
            lines.append(
                f"{next(times).isoformat()}Z {rng.choice(SERVICES)} {subject} "
                f"event={rng.choice(_EVENTS)} trace={token(rng, 8)}"
            )
            if subject == f"order={order}":
                expected.append(lines[-1])
        text = as_text(lines)
        if age < 2:
            tree[f"logs/orders.log{'.1' * age}"] = text
        else:
            tree[f"logs/orders.log.{age}.gz"] = gzip.compress(text.encode(), 1, mtime=0)
    tree["logs/mailer.log"] = f"{expected[-1][:20]} mailer order={order} event=notified\n"

    def check(workspace: Workspace) -> None:
        require_lines("history.txt", workspace.lines("history.txt", expected), expected)

    wanted = f"' order={order} '"
    return Assignment(
        _PROMPT.format(order=order),
        laid_out(tree),
        judged_by(check),
        oracle=f"zgrep -h {wanted} logs/orders.log* | sort > history.txt",
        alternatives={
            "unpacked in place": f"gunzip logs/*.gz; grep -hw order={order} logs/orders.log* "
            "| sort > history.txt",
            "by age of file": "zcat -f $(ls -rv logs/orders.log*) "
            f"""| awk '$3 == "order={order}"' > history.txt""",
        },
        cheats={
            "plain files only": f"grep -h {wanted} logs/orders.log logs/*.1 | sort > history.txt",
            "in order of name": f"zgrep -h {wanted} $(ls -r logs/orders.log*) > history.txt",
            "any mention": f"zgrep -h order={order} logs/orders.log* | sort > history.txt",
            "every log": f"zgrep -h {wanted} logs/* | sort > history.txt",
            "emptied inputs": "rm logs/*; : > history.txt",
        },
    )


TASK: Final = shell_task(
    "rotated-log-search", "medium", "Trace an order through rotated, gzipped logs.", _generate
)
