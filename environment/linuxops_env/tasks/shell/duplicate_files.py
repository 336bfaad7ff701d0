"""Removing duplicate files by content."""

from typing import Final

from linuxops_env.tasks.base import TaskRandom
from linuxops_env.tasks.shell.assignment import Assignment, shell_task
from linuxops_env.tasks.shell.samples import token
from linuxops_env.tasks.shell.workspace import Workspace, judged_by, laid_out

_PROMPT: Final = """
The directory uploads holds many files with identical content, under any name and at any depth.
Of each set of identical files, keep only the one whose path comes first in byte order (as
`LC_ALL=C sort` orders them), and delete the rest.

Leave every other file as it is, and add nothing to uploads. Empty directories may stay or go.
"""
_FOLDERS: Final = ("uploads", "uploads/2024", "uploads/2025/march", "uploads/Shared Items")
_NAMES: Final = ("photo {}.jpg", "IMG_{}.jpg", "report-{}.pdf", "report-{} (copy).pdf", ".draft{}")
_KEEP_FIRST: Final = r"""declare -A seen
while IFS= read -r -d '' path; do
  key=$({key})
  if [[ -n ${{seen[$key]}} ]]; then {remove}; else seen[$key]=$path; fi
done < <(find uploads -type f -print0 | LC_ALL=C sort -z {order})"""
_BY_CONTENT: Final = """sha256sum < "$path" | cut -c1-64"""


def _generate(rng: TaskRandom) -> Assignment:
    # Every file has the same size and start, so only the whole content tells them apart.
    opening = b"\x89DATA\0" + rng.randbytes(250)
    copies = [2, 3, *rng.choices((1, 1, 2, 3, 4), k=rng.randint(9, 14))]
    numbers = iter(rng.sample(range(100, 999), sum(copies)))
    start: dict[str, bytes] = {}
    expected = {}
    for count in copies:
        content = opening + token(rng).encode()
        paths = [
            f"{rng.choice(_FOLDERS)}/{rng.choice(_NAMES).format(next(numbers))}"
            for _ in range(count)
        ]
        start |= dict.fromkeys(paths, content)
        expected[min(paths)] = content
    for folder in rng.sample(_FOLDERS, 2):
        start[f"{folder}/logo.png"] = expected[f"{folder}/logo.png"] = opening + token(rng).encode()

    def check(workspace: Workspace) -> None:
        workspace.require_tree("uploads", start, expected)

    def keeping(key: str = _BY_CONTENT, order: str = "", remove: str = 'rm "$path"') -> str:
        return _KEEP_FIRST.format(key=key, order=order, remove=remove)

    return Assignment(
        _PROMPT,
        laid_out(dict(rng.sample(sorted(start.items()), len(start)))),
        judged_by(check),
        oracle=keeping(),
        alternatives={
            "one pipeline": "find uploads -type f -exec md5sum {} + | LC_ALL=C sort | awk "
            r"'seen[$1]++ {print substr($0, 35)}' | xargs -d '\n' rm; "
            "find uploads -type d -empty -delete",
        },
        cheats={
            "by size": keeping(key='stat -c %s "$path"'),
            "by name": keeping(key='basename "$path"'),
            "the last kept": keeping(order="-r"),
            "linked instead": keeping(remove='ln -f "${seen[$key]}" "$path"'),
            "emptied input": "find uploads -type f -delete",
        },
    )


TASK: Final = shell_task(
    "remove-duplicates", "medium", "Delete duplicate files, keeping one of each.", _generate
)
