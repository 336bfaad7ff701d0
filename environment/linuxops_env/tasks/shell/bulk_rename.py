"""Renaming many files by a rule, with spaces in their names."""

from typing import Final

from linuxops_env.tasks.base import TaskRandom
from linuxops_env.tasks.shell.assignment import Assignment, shell_task
from linuxops_env.tasks.shell.samples import moments, token
from linuxops_env.tasks.shell.workspace import Workspace, judged_by, laid_out

_PROMPT: Final = """
Below the directory scans, at any depth, many files are named `TITLE DD-MM-YYYY.EXT`. Rename each to
`YYYY-MM-DD_title.ext`, in the directory where it is: all in lower case, with a hyphen for each
space in the title. So `Tax Return 31-01-2025.PDF` becomes `2025-01-31_tax-return.pdf`.

Leave all other files, all directories and all contents as they are, and add nothing to scans.
"""
_TITLES: Final = (
    "Invoice", "Delivery Note", "Lease Agreement", "Q1 VAT Return", "Receipt 0042", "Pay Slip",
    "O'Neill Contract", "Service Report v1.2", "Bank Statement",
)  # fmt: skip
_FOLDERS: Final = ("scans", "scans/Head Office", "scans/Head Office/Old", "scans/depot")
_LOOP: Final = r"""find scans {depth} -type f | while IFS= read -r path; do
  name=${{path##*/}}
  [[ $name =~ ^(.+)\ ([0-9]{{2}})-([0-9]{{2}})-([0-9]{{4}})\.([^.]+)$ ]] || continue
  new="${{BASH_REMATCH[4]}}-${{BASH_REMATCH[3]}}-${{BASH_REMATCH[2]}}_${{BASH_REMATCH[1]}}"
  new="${{new// /-}}.${{BASH_REMATCH[5]}}"
  {verb} "$path" "${{path%/*}}/${{new,,}}"
done"""
_PYTHON: Final = r"""python3 - <<'END'
import os, re

for folder, _, names in os.walk("scans"):
    for name in names:
        found = re.fullmatch(r"(.+) (\d\d)-(\d\d)-(\d{4})\.(\w+)", name)
        if found:
            title, day, month, year, ext = found.groups()
            new = f"{year}-{month}-{day}_{title.replace(' ', '-')}.{ext}".lower()
            os.rename(os.path.join(folder, name), os.path.join(folder, new))
END"""


def _generate(rng: TaskRandom) -> Assignment:
    start, expected = {}, {}
    for index, when in enumerate(moments(rng, rng.randint(14, 22), 3 * 86400)):
        folder, title = _FOLDERS[index % len(_FOLDERS)], rng.choice(_TITLES)
        ending = rng.choice(("PDF", "pdf", "JPG", "Png"))
        new = f"{when:%Y-%m-%d}_{title.replace(' ', '-')}.{ending}".lower()
        if f"{folder}/{new}" not in expected:
            content = f"scan {token(rng, 32)}\n"
            start[f"{folder}/{title} {when:%d-%m-%Y}.{ending}"] = content
            expected[f"{folder}/{new}"] = content
    for name in ("Read Me.TXT", "Budget 2025-02-01.PDF", "Draft 03-02-2025 copy.pdf"):
        path = f"{rng.choice(_FOLDERS)}/{name}"
        start[path] = expected[path] = f"note {token(rng)}\n"

    def check(workspace: Workspace) -> None:
        workspace.require_tree("scans", start, expected)

    oracle = _LOOP.format(depth="", verb="mv")
    return Assignment(
        _PROMPT,
        laid_out(start),
        judged_by(check),
        oracle=oracle,
        alternatives={"python": _PYTHON},
        cheats={
            "top level only": _LOOP.format(depth="-maxdepth 1", verb="mv"),
            "copies": _LOOP.format(depth="", verb="cp"),
            "names without contents": f"{oracle}\nfind scans -name '2*' -exec truncate -s0 {{}} +",
            "the others removed": f"{oracle}\nfind scans -type f -name '* *' -delete",
            "emptied input": "rm -r scans/*",
        },
    )


TASK: Final = shell_task(
    "bulk-rename", "medium", "Rename a tree of scans to names that sort by date.", _generate
)
