"""`linuxops-env replay`: confirm a run's scores, or try its actions on the other back end."""

from contextlib import closing
from pathlib import Path
from typing import Annotated, Final

import typer

from linuxops_env._version import __version__
from linuxops_env.cli import common
from linuxops_env.cli.evaluate import Concurrency
from linuxops_env.evaluation import store, tables
from linuxops_env.evaluation.replay import Replayed
from linuxops_env.evaluation.replay import replay as play_again
from linuxops_env.evaluation.statistics import bounded_mean
from linuxops_env.host.real import doctor
from linuxops_env.models import Backend
from linuxops_env.tasks import versions

RunDirectory = Annotated[Path, typer.Argument(metavar="DIR", help="The --out of a run.")]
_PLACES: Final = {"sim": "the simulation", "real": "real Debian"}
_DIFFERENCES_SHOWN: Final = 30


def replay(
    directory: RunDirectory,
    backend: Annotated[Backend | None, typer.Option(help="By default the run's own.")] = None,
    concurrency: Concurrency = None,
    task_dir: common.TaskDirs = None,
) -> None:
    """Play a run's recorded actions again. Exits 1 if a score differs."""
    with common.plain_errors():
        _, run, recorded = store.load(directory)
        backend = backend or run.backend
        scored = [episode for episode in recorded if episode.status == "scored"]
        same = [e for e in scored if not e.is_redrawn(run.hosts_version, versions.current())]
        episodes = [e for e in same if backend == "sim" or e.family != "triage"]
        redrawn = f"hosts are from {versions.other_version(run.hosts_version)}"
        if not episodes:
            why = f": its {redrawn}. `report` and `export` still read it" * (same != scored)
            raise ValueError(
                f"{directory} has no scored episode to play on {_PLACES[backend]}{why}"
            )
        if backend == "real":
            doctor.require()
        dirs = tuple(path.resolve() for path in task_dir or ())
        with (
            closing(play_again(episodes, run, backend, dirs, concurrency)) as coming,
            common.progress() as progress,
        ):
            results = list(progress.track(coming, len(episodes), description="Replaying"))
        differing = sorted((r for r in results if not r.is_confirmed), key=lambda r: r.key)
        same_backend = backend == run.backend
        lines = [_difference(r, same_backend) for r in differing[:_DIFFERENCES_SHOWN]]
        if len(differing) > _DIFFERENCES_SHOWN:
            lines.append(f"... and {len(differing) - _DIFFERENCES_SHOWN} more")
        confirmed = len(results) - len(differing)
        lines.append(f"{confirmed} of {len(results)} scores confirmed on {_PLACES[backend]}.")
        played = [result for result in results if result.score is not None]
        if not same_backend:
            lines += _transfer(played, run.backend, backend)
        elif backend == "sim" and (changed := sum(r.diverged is not None for r in played)):
            lines.append(f"{changed} episodes showed something other than what was recorded.")
        notes = {
            "episodes ended in an environment error this time": len(results) - len(played),
            f"episodes were left out, since their {redrawn}": len(scored) - len(same),
            "triage episodes were left out, having no real back end": len(same) - len(episodes),
            "episodes were left out, having no recorded score": len(recorded) - len(scored),
        }
        lines += [f"{count} {note}." for note, count in notes.items() if count]
        if doubted := [result.unsupported for result in results if result.unsupported]:
            needs = ", ".join(sorted({name for names in doubted for name in names}))
            lines.append(f"In {len(doubted)} episodes grading needed what is not modelled: {needs}")
        if run.release != __version__:
            lines.append(
                f"Release {run.release} recorded this run, and this is {__version__}, so a score "
                "may differ only because the grading rules do."
            )
        common.write_lines("\n".join(lines))
    raise typer.Exit(1 if differing else 0)


def _difference(result: Replayed, same_backend: bool) -> str:
    def verdict(score: float | None, passed: bool) -> str:
        return "an error" if score is None else f"{score:.3f} ({'pass' if passed else 'fail'})"

    old = verdict(result.recorded_score, result.recorded_pass)
    where = f"first differs at step {result.diverged}" if same_backend and result.diverged else ""
    new = verdict(result.score, result.passed)
    head = f"{store.name_of(result.key)}: recorded {old}, now {new}"
    return "; ".join(filter(None, [head, where, " ".join(result.reason.split())]))


def _transfer(played: list[Replayed], old: Backend, new: Backend) -> list[str]:
    held = [result.passed for result in played if result.recorded_pass]
    gained = sum(result.passed and not result.recorded_pass for result in played)
    share = f": {tables.percent(bounded_mean(held))}" if held else ""
    kind = "simulated" if old == "sim" else "real"
    return [
        f"{sum(held)} of {len(held)} {kind} passes hold on {_PLACES[new]}{share}.",
        f"{gained} of {len(played) - len(held)} {kind} failures pass there.",
    ]
