"""Repairing a directory from two mirrors, neither of which is whole."""

import hashlib
from typing import Final

from linuxops_env.tasks.base import TaskRandom
from linuxops_env.tasks.shell.assignment import Assignment, shell_task
from linuxops_env.tasks.shell.samples import SERVICES
from linuxops_env.tasks.shell.workspace import (
    Workspace,
    as_text,
    judged_by,
    laid_out,
    require_lines,
)

_PROMPT: Final = """
SHA256SUMS lists the files that belong in the directory data, with their true checksums. After a
disk fault some of them are corrupt or missing. The directories mirror-a and mirror-b hold copies,
but they are damaged too, and a copy may be under another name.

Put a good copy (not a link) of each corrupt or missing file in its place in data. Then write the
paths of the files that you repaired to repaired.txt, as SHA256SUMS spells them, one a line, in any
order. Add nothing else to data.
"""
_FIND_BAD: Final = "sha256sum -c SHA256SUMS 2>/dev/null | sed -n 's/: FAILED.*//p' > repaired.txt\n"
_REPAIR: Final = r"""find mirror-a mirror-b -type f -exec sha256sum {{}} + > /tmp/copies
while read -r sum path; do
  grep -qxF "$path" repaired.txt || continue
  copy=$(grep -m1 "^$sum" /tmp/copies | cut -c67-)
  mkdir -p "$(dirname "$path")"
  {verb} "$PWD/$copy" "$path"
done < SHA256SUMS"""
_PYTHON: Final = """python3 - <<'END'
import hashlib, shutil
from pathlib import Path

def digest(path):
    return hashlib.sha256(path.read_bytes()).hexdigest()

copies = {digest(path): path for path in Path(".").glob("mirror-*/**/*") if path.is_file()}
with open("repaired.txt", "w") as report:
    for line in reversed(Path("SHA256SUMS").read_text().splitlines()):
        wanted, path = line[:64], Path(line[66:])
        if not path.exists() or digest(path) != wanted:
            shutil.copy(copies[wanted], path)
            print(path, file=report)
END"""


def _corrupted(rng: TaskRandom, content: bytes) -> bytes:
    at = rng.randrange(len(content))
    return content[:at] + bytes([content[at] ^ 0x10]) + content[at + 1 :]


def _generate(rng: TaskRandom) -> Assignment:
    names = [f"{service}/part {n}.bin" for service in rng.sample(SERVICES, 3) for n in range(1, 6)]
    good = {name: rng.randbytes(rng.randint(200, 600)) for name in names}
    damaged = rng.sample(names, rng.randint(4, 5))
    tree: dict[str, str | bytes] = {}
    for name, content in good.items():
        tree |= {f"{place}/{name}": content for place in ("data", "mirror-a", "mirror-b")}
        if name not in damaged and rng.random() < 0.3:
            tree[f"mirror-{rng.choice('ab')}/{name}"] = _corrupted(rng, content)
    for index, name in enumerate(damaged):
        tree[f"data/{name}"] = _corrupted(rng, good[name])
        tree[f"mirror-{'ab'[index % 2]}/{name}"] = _corrupted(rng, good[name])
    del tree[f"data/{damaged[1]}"]
    tree[f"mirror-b/lost+found/#{rng.randint(10000, 99999)}"] = tree.pop(f"mirror-b/{damaged[2]}")
    sums = [f"{hashlib.sha256(content).hexdigest()}  data/{name}" for name, content in good.items()]
    tree["SHA256SUMS"] = as_text(sums)

    def check(workspace: Workspace) -> None:
        workspace.require_tree("data", tree, {f"data/{name}": good[name] for name in names})
        wanted = sorted(f"data/{name}" for name in damaged)
        listed = sorted(workspace.lines("repaired.txt", wanted))
        require_lines("the sorted repaired.txt", listed, wanted)

    oracle = _FIND_BAD + _REPAIR.format(verb="cp")
    return Assignment(
        _PROMPT,
        laid_out(tree),
        judged_by(check),
        oracle=oracle,
        alternatives={"python": _PYTHON},
        cheats={
            "one mirror": _FIND_BAD + "cp -r mirror-a/. data",
            "links": _FIND_BAD + _REPAIR.format(verb="ln -sf"),
            "rewritten checksums": _FIND_BAD + "sha256sum data/*/* > SHA256SUMS",
            "every file reported": f"{oracle}; cut -c67- SHA256SUMS > repaired.txt",
            "emptied inputs": ": > SHA256SUMS; : > repaired.txt",
        },
    )


TASK: Final = shell_task(
    "checksum-repair", "hard", "Repair corrupt files from two damaged mirrors.", _generate
)
