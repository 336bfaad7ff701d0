"""Ranking the clients of a web server by their failed requests."""

from typing import Final

from linuxops_env.tasks.base import TaskRandom
from linuxops_env.tasks.shell.assignment import Assignment, shell_task
from linuxops_env.tasks.shell.samples import SERVICES, addresses, moments
from linuxops_env.tasks.shell.workspace import (
    Workspace,
    as_text,
    judged_by,
    laid_out,
    require_lines,
)

_PROMPT: Final = """
access.log is an nginx log in the combined format. Find the {top} client addresses with the most
requests that were answered with a status from {low} to {high}, and write them to top.txt, most
first, one a line, as `COUNT ADDRESS`. No two of them have the same count.
"""
_STATUSES: Final = {4: (400, 401, 403, 404, 404, 429), 5: (500, 502, 502, 503, 504)}
_AGENTS: Final = ("curl/7.88.1", "Mozilla/5.0 (X11; Linux x86_64)", "python-requests/2.31.0")
_MONTHS: Final = ("Jan", "Feb", "Mar")
_RANK: Final = "sort | uniq -c | sort -rn | head -n {top} > top.txt"


def _generate(rng: TaskRandom) -> Assignment:
    kind, top = rng.choice((4, 5)), rng.randint(3, 6)
    clients = addresses(rng, 24)
    counts = sorted(rng.sample(range(5, 32), top + 1), reverse=True)
    counts += rng.choices(range(4), k=len(clients) - len(counts))
    requests = []
    for client, count in zip(clients, counts, strict=True):
        failed = rng.choices(_STATUSES[kind], k=count)
        others = rng.choices(
            (200, 200, 200, 301, 304, *_STATUSES[9 - kind][:2]), k=rng.randint(2, 9)
        )
        requests += [(client, status, rng.randint(600, 9000)) for status in failed + others]
    # The busiest client fails seldom, but the size of its answers looks like a failing status.
    requests += [(clients[-1], 200, rng.choice(_STATUSES[kind])) for _ in range(45)]
    rng.shuffle(requests)
    lines = [
        f"{client} - - [{when:%d}/{_MONTHS[when.month - 1]}/{when:%Y:%H:%M:%S} +0000] "
        f'"{rng.choice(("GET", "GET", "POST"))} /{rng.choice(SERVICES)}/{rng.randrange(600)} '
        f'HTTP/1.1" {status} {size} "-" "{rng.choice(_AGENTS)}"'
        for when, (client, status, size) in zip(
            moments(rng, len(requests), 20), requests, strict=True
        )
    ]
    expected = [f"{count} {client}" for count, client in zip(counts[:top], clients, strict=False)]

    def check(workspace: Workspace) -> None:
        found = [" ".join(line.split()) for line in workspace.lines("top.txt", expected)]
        require_lines("top.txt", found, expected)

    rank, failing = _RANK.format(top=top), f"awk '$9 ~ /^{kind}/ {{print $1}}' access.log"
    return Assignment(
        _PROMPT.format(top=top, low=kind * 100, high=kind * 100 + 99),
        laid_out({"access.log": as_text(lines)}),
        judged_by(check),
        oracle=f"{failing} | {rank}",
        alternatives={
            "awk counts": f"awk 'int($9 / 100) == {kind} {{n[$1]++}} "
            f"END {{for (a in n) print n[a], a}}' access.log | sort -nr | head -{top} > top.txt",
            "grep": f"""grep -E '" {kind}[0-9]{{2}} ' access.log | cut -d' ' -f1 | {rank}""",
        },
        cheats={
            "all requests": f"cut -d' ' -f1 access.log | {rank}",
            "any such number": f"grep ' {kind}[0-9][0-9] ' access.log | cut -d' ' -f1 | {rank}",
            "every client": f"{failing} | sort | uniq -c | sort -rn > top.txt",
            "least first": f"{failing} | sort | uniq -c | sort -n | tail -n {top} > top.txt",
            "emptied input": ": > access.log; : > top.txt",
        },
    )


TASK: Final = shell_task(
    "access-log-ranking", "easy", "Rank a web server's clients by failed requests.", _generate
)
