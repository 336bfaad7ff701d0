"""Applying a retention rule to a directory of backups."""

from datetime import date, timedelta
from typing import Final

from linuxops_env.tasks.base import TaskRandom
from linuxops_env.tasks.shell.assignment import Assignment, shell_task
from linuxops_env.tasks.shell.samples import SERVICES, token
from linuxops_env.tasks.shell.workspace import Workspace, judged_by, laid_out

_PROMPT: Final = """
The directory backups holds database dumps named `DATABASE-YYYYMMDD.sql`. Go by the date in the
name: the files were copied here, so their times mean nothing.

For each database, keep its {keep} newest dumps, and any older dump that has a marker beside it,
named like the dump with `.keep` added. Delete all its other dumps. Leave every file that is not a
dump as it is, markers and unfinished `.partial` files included, and add nothing to backups.
"""
_PRUNE: Final = r"""cd backups
for db in $(ls *.sql | sed -E 's/-[0-9]{{8}}\.sql$//' | sort -u); do
  for dump in $(ls -r "$db"-{dates}.sql | tail -n +{first}); do
    {guard} rm -f "$dump"
  done
done"""
_PYTHON: Final = r"""python3 - <<'END'
import os, re

dumps = {{}}
for name in sorted(os.listdir("backups")):
    if re.fullmatch(r".+-\d{{8}}\.sql", name):
        dumps.setdefault(name[:-13], []).append("backups/" + name)
for paths in dumps.values():
    for path in paths[:-{keep}]:
        if not os.path.exists(path + ".keep"):
            os.remove(path)
END"""


def _generate(rng: TaskRandom) -> Assignment:
    keep, (first, second, retired) = rng.randint(3, 5), rng.sample(SERVICES, 3)
    # One name starts with another, and one database has fewer dumps than are to be kept.
    counts = {name: keep + rng.randint(3, 6) for name in (first, f"{first}-eu", second)}
    kept, doomed = ["README"], []
    for database, count in (counts | {retired: keep - 1}).items():
        newest = date(2025, 1 if database == retired else 5, 28)
        days = [newest - timedelta(age) for age in sorted(rng.sample(range(1, 160), count))]
        dumps = [f"{database}-{day:%Y%m%d}.sql" for day in days]
        pinned = rng.sample(dumps[keep:], 1) if database in (first, second) else []
        kept += [*dumps[:keep], *pinned, *(f"{dump}.keep" for dump in pinned)]
        doomed += [dump for dump in dumps[keep:] if dump not in pinned]
    kept.append(f"{second}-20250528.sql.partial")
    names = rng.sample(kept + doomed, len(kept) + len(doomed))
    start = {f"backups/{name}": f"-- {name} {token(rng)}\n" for name in names}
    expected = {f"backups/{name}": start[f"backups/{name}"] for name in kept}

    def check(workspace: Workspace) -> None:
        workspace.require_tree("backups", start, expected)

    def pruning(dates: str = "[0-9]*", guard: str = '[ -e "$dump.keep" ] ||') -> str:
        return _PRUNE.format(dates=dates, guard=guard, first=keep + 1)

    return Assignment(
        _PROMPT.format(keep=keep),
        laid_out(start),
        judged_by(check),
        oracle=pruning(),
        alternatives={"python": _PYTHON.format(keep=keep)},
        cheats={
            "markers ignored": pruning(guard=""),
            "two databases as one": pruning(dates="*"),
            "newest overall": f"ls -r backups/*.sql | tail -n +{keep + 1} | xargs rm",
            "unfinished files too": f"{pruning()}; rm *.partial",
            "emptied input": "rm backups/*",
        },
    )


TASK: Final = shell_task(
    "prune-backups", "hard", "Apply a retention rule to database dumps.", _generate
)
