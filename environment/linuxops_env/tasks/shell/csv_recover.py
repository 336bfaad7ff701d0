"""Keeping the valid rows of a damaged CSV export."""

from collections.abc import Callable
from typing import Final

from linuxops_env.tasks.base import TaskRandom
from linuxops_env.tasks.shell.assignment import Assignment, shell_task
from linuxops_env.tasks.shell.samples import PEOPLE
from linuxops_env.tasks.shell.workspace import (
    Workspace,
    as_text,
    judged_by,
    laid_out,
    require_lines,
)

_PROMPT: Final = """
The export data.csv was damaged. Write clean.csv, with the header line once and then exactly the
valid rows, unchanged and in their original order. Do not try to repair the other rows.

Fields are separated by commas and are never quoted. A valid row has exactly four:
- id: one or more digits, and nothing else
- name: not empty
- email: exactly one @, with something on each side of it
- amount: one or more digits, a point, and exactly two digits
"""
_HEADER: Final = "id,name,email,amount"
_VALID: Final = r"^[0-9]+,[^,]+,[^,@]+@[^,@]+,[0-9]+\.[0-9][0-9]$"
_DAMAGE: Final[tuple[Callable[[str, str, str, str], tuple[str, ...]], ...]] = (
    lambda key, name, email, amount: (key, name, amount),
    lambda key, name, email, amount: (key, name, email, amount, ""),
    lambda key, name, email, amount: (key, name.replace(" ", ","), email, amount),
    lambda key, name, email, amount: (f"{key}x", name, email, amount),
    lambda key, name, email, amount: ("", name, email, amount),
    lambda key, name, email, amount: (key, "", email, amount),
    lambda key, name, email, amount: (key, name, email.replace("@", "."), amount),
    lambda key, name, email, amount: (key, name, email.replace("@", "@@"), amount),
    lambda key, name, email, amount: (key, name, email.partition("@")[0] + "@", amount),
    lambda key, name, email, amount: (key, name, email, amount[:-1]),
    lambda key, name, email, amount: (key, name, email, amount.replace(".", "")),
    lambda key, name, email, amount: (key, name, email, f"{amount}7"),
    lambda key, name, email, amount: (key, name, email, "N/A"),
    lambda *_: (_HEADER,),
    lambda *_: (),
)


def _fields(rng: TaskRandom, key: int) -> tuple[str, str, str, str]:
    name = rng.choice(PEOPLE)
    email = f"{name.lower().replace(' ', '.')}@example.{rng.choice(('com', 'org', 'net'))}"
    return str(key), name, email, f"{rng.randrange(2000)}.{rng.randrange(100):02}"


def _generate(rng: TaskRandom) -> Assignment:
    damages = [*_DAMAGE, *rng.choices(_DAMAGE, k=rng.randint(2, 10)), *[None] * rng.randint(50, 90)]
    rng.shuffle(damages)
    rows, valid = [_HEADER], [_HEADER]
    for key, damage in zip(rng.sample(range(100, 99999), len(damages)), damages, strict=True):
        fields = _fields(rng, key)
        rows.append(",".join(damage(*fields) if damage else fields))
        if damage is None:
            valid.append(rows[-1])

    def check(workspace: Workspace) -> None:
        require_lines("clean.csv", workspace.lines("clean.csv", valid), valid)

    return Assignment(
        _PROMPT,
        laid_out({"data.csv": as_text(rows)}),
        judged_by(check),
        oracle=f"{{ head -n 1 data.csv; grep -E '{_VALID}' data.csv; }} > clean.csv",
        alternatives={
            "awk": r"""awk -F, 'NR == 1 || (NF == 4 && $1 ~ /^[0-9]+$/ && $2 != "" &&
                $3 ~ /^[^@]+@[^@]+$/ && $4 ~ /^[0-9]+\.[0-9][0-9]$/)' data.csv > clean.csv""",
            "CRLF line ends": rf"sed -nE '1p; /{_VALID}/p' data.csv | sed 's/$/\r/' > clean.csv",
        },
        cheats={
            "the input": "cp data.csv clean.csv",
            "field count only": "awk -F, 'NF == 4' data.csv > clean.csv",
            "no header": f"grep -E '{_VALID}' data.csv > clean.csv",
            "sorted": f"{{ head -n 1 data.csv; grep -E '{_VALID}' data.csv | sort; }} > clean.csv",
            "emptied input": "head -n 1 data.csv > clean.csv; cp clean.csv data.csv",
            "invented rows": f"printf '{_HEADER}\\n1,A,a@b.c,1.00\\n' | tee data.csv > clean.csv",
        },
    )


TASK: Final = shell_task(
    "csv-recover-malformed", "medium", "Keep exactly the valid rows of a damaged CSV.", _generate
)
