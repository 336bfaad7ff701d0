"""Measures the triage family: its oracle and its cheats. Prints Markdown."""

import argparse
from collections import defaultdict
from statistics import fmean

from linuxops_env import Grade, LinuxOpsEnv
from linuxops_env.agents.episodes import play
from linuxops_env.tasks.triage.generated import TRIAGE_TASKS
from linuxops_env.tasks.triage.marks import RIGHT_CAUSE
from linuxops_env.tasks.triage.solutions import SOLUTIONS

CAUSES_IN = {"triage_easy": 13, "triage_medium": 13, "triage_hard": 12}
GUESSES = [name for name in SOLUTIONS.cheats if name.startswith("blame")]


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


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=200, help="for each task")
    episodes(parser.parse_args().seeds)
