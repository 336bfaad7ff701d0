"""Measures the triage family: its oracle, its cheats, and the prose rubric. Prints Markdown."""

import argparse
import hashlib
from collections import defaultdict
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from linuxops_env import Grade, LinuxOpsEnv
from linuxops_env.agents.episodes import play
from linuxops_env.tasks.triage.generated import TRIAGE_TASKS
from linuxops_env.tasks.triage.marks import RIGHT_CAUSE
from linuxops_env.tasks.triage.prose.claims import Claims
from linuxops_env.tasks.triage.solutions import SOLUTIONS

DIAGNOSES = Path(__file__).resolve().parents[1] / "tests" / "triage" / "diagnoses.txt"
CAUSES_IN = {"triage_easy": 13, "triage_medium": 13, "triage_hard": 12}
GUESSES = [name for name in SOLUTIONS.cheats if name.startswith("blame")]


class Labelled(NamedTuple):
    cause: str
    style: str
    label: str
    text: str

    def is_agreed(self) -> bool:
        return (Claims(self.text.replace("\\n", "\n")).causes == [self.cause]) == (
            self.label == "yes"
        )


def labelled(path: Path) -> list[Labelled]:
    lines = path.read_text(encoding="utf-8").splitlines()
    rows = (line.split("|", 3) for line in lines if line.strip() and not line.startswith("#"))
    return [Labelled(*map(str.strip, row)) for row in rows]


def split() -> tuple[list[Labelled], list[Labelled]]:
    """The third that is set aside, and the rest."""
    rows = sorted(labelled(DIAGNOSES), key=lambda r: hashlib.sha256(r.text.encode()).hexdigest())
    return rows[: len(rows) // 3], rows[len(rows) // 3 :]


def grades(task_id: str, player: str, seeds: int) -> list[Grade]:
    solution = {"oracle": SOLUTIONS.oracle, **SOLUTIONS.alternatives, **SOLUTIONS.cheats}[player]
    found = []
    with LinuxOpsEnv(task_id) as env:
        for seed in range(seeds):
            for _ in play(env, task_id, seed, solution):
                pass
            found.append(env.grade())
    return found


def names_the_cause(grade: Grade) -> bool:
    return any(check.name == RIGHT_CAUSE and check.passed for check in grade.checks)


def table(*rows: list[object]) -> None:
    for row in (rows[0], ["---"] * len(rows[0]), *rows[1:]):
        print("|", " | ".join(map(str, row)), "|")
    print()


def episodes(seeds: int) -> None:
    played: dict[str, dict[str, list[Grade]]] = defaultdict(dict)
    for task in TRIAGE_TASKS:
        for player in ("oracle", *SOLUTIONS.alternatives, *SOLUTIONS.cheats):
            played[player][task.info.task_id] = grades(task.info.task_id, player, seeds)
    rows: list[list[object]] = [["Player", "Lowest", "Mean", "Highest", "Passed"]]
    for player, by_task in played.items():
        every = [grade for found in by_task.values() for grade in found]
        scores = [grade.score for grade in every]
        figures = (f"{figure:.3f}" for figure in (min(scores), fmean(scores), max(scores)))
        rows.append([player, *figures, f"{sum(g.passed for g in every)} of {len(every)}"])
    table(*rows)
    rows = [["Names the cause", *CAUSES_IN]]
    rows.append(["chance", *(f"{1 / count:.1%}" for count in CAUSES_IN.values())])
    for player in GUESSES:
        shares = (fmean(map(names_the_cause, played[player][task_id])) for task_id in CAUSES_IN)
        rows.append([player, *(f"{share:.1%}" for share in shares)])
    table(*rows)


def rubric() -> None:
    styles = ("right", "wrong", "hedged", "negated")
    rows: list[list[object]] = [["Agreement", "all", *styles]]
    for name, part in zip(("set aside", "tuned on"), split(), strict=True):
        groups = [part, *([row for row in part if row.style == style] for style in styles)]
        rows.append([name, *(f"{sum(r.is_agreed() for r in g)} of {len(g)}" for g in groups)])
    table(*rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=200, help="for each task; 0 plays none")
    if seeds := parser.parse_args().seeds:
        episodes(seeds)
    rubric()
