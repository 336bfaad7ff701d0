"""`linuxops-env eval`: score an agent on a suite."""

import json
import logging
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Annotated, Any, Final, Literal

import typer
from rich.progress import MofNCompleteColumn, Progress

from linuxops_env.agents import llm
from linuxops_env.agents.chat import ModelError
from linuxops_env.agents.remote import RemoteEnv, ServerError, public_url
from linuxops_env.agents.selection import select
from linuxops_env.cli import common, endpoint
from linuxops_env.cli.report import print_tables
from linuxops_env.evaluation import store, tables
from linuxops_env.evaluation.playing import Player, catalog_of
from linuxops_env.evaluation.records import Line, Run
from linuxops_env.evaluation.run import RunStoppedError, Tally, among, evaluate, plan
from linuxops_env.evaluation.summary import summarise
from linuxops_env.host.real import doctor
from linuxops_env.masking import mask_text
from linuxops_env.models import TaskInfo, View
from linuxops_env.tasks.suites import SUITE_NAMES, Instance, Suite, load_suite

SUITE_HELP: Final = f"One of: {', '.join(SUITE_NAMES)}."
Salt = Annotated[
    str | None,
    typer.Option(
        metavar="TEXT", envvar="LINUXOPS_SALT", help="Move the suite to seeds that only you know."
    ),
]
OnlyTasks = Annotated[
    list[str] | None,
    typer.Option("--tasks", metavar="A,B", help="Only these task ids, families or patterns."),
]
Limit = Annotated[int | None, typer.Option(min=1, metavar="N", help="Only the first N instances.")]
Concurrency = Annotated[int | None, typer.Option(min=1, metavar="N", help="Episodes at once.")]
_SECONDS_BETWEEN_LINES: Final = 10
_ERRORS_SHOWN: Final = 5


def _of_model(text: str, metavar: str, **limits: Any) -> Any:
    return typer.Option(help=text, metavar=metavar, rich_help_panel="For --agent llm", **limits)


def eval_(
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where the records go.")],
    suite: Annotated[str | None, typer.Option(metavar="NAME", help=SUITE_HELP)] = None,
    agent: Annotated[Literal["oracle", "random", "llm"], typer.Option(help="Who plays.")] = "llm",
    salt: Salt = None,
    tasks: OnlyTasks = None,
    seeds: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="In place of a suite: seeds 0 to N-1 of --tasks."),
    ] = None,
    limit: Limit = None,
    repeats: Annotated[int, typer.Option(min=1, metavar="N", help="Tries at each instance.")] = 1,
    concurrency: Concurrency = None,
    backend: common.BackendOption = None,
    view: Annotated[View | None, typer.Option(help="By default each task's own.")] = None,
    url: Annotated[str | None, typer.Option(help="Play on this server, not in process.")] = None,
    ray: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Play on this Ray cluster, or 'local'.")
    ] = None,
    task_dir: common.TaskDirs = None,
    model: Annotated[str | None, _of_model("By default MODEL_NAME.", "NAME")] = None,
    base_url: Annotated[str | None, _of_model("By default API_BASE_URL.", "URL")] = None,
    api_key_var: Annotated[
        str | None, _of_model("The variable that holds the key; by default API_KEY.", "NAME")
    ] = None,
    temperature: Annotated[
        float | None, _of_model("By default the endpoint's.", "T", min=0)
    ] = None,
    max_tokens: Annotated[int | None, _of_model("The longest reply.", "N", min=1)] = None,
    extra_body: Annotated[str | None, _of_model("More fields for each request.", "JSON")] = None,
    context_tokens: Annotated[
        int | None, _of_model("Cut requests to about this size.", "N", min=1)
    ] = None,
) -> None:
    """Score an agent on a suite. The same command resumes a run, and retries its errors."""
    with common.plain_errors(ModelError, ServerError, RunStoppedError):
        if suite is None and not tasks:
            raise ValueError(f"name a --suite ({', '.join(SUITE_NAMES)}), or some --tasks")
        if suite is not None and seeds is not None:
            raise ValueError("a suite has its own seeds; leave out --seeds or --suite")
        if suite is None and salt is not None:
            raise ValueError("a salt needs a --suite")
        chosen = None if suite is None else load_suite(suite, salt=salt)
        options = _options(extra_body, temperature=temperature, max_tokens=max_tokens)
        if agent != "llm" and any([model, base_url, api_key_var, options, context_tokens]):
            raise ValueError(f"--agent {agent} uses no model; did you mean --agent llm?")
        called = endpoint.choose(base_url, model, api_key_var) if agent == "llm" else None
        if called and called.key and len(called.key) >= 8 and called.key in json.dumps(options):
            raise ValueError("--extra-body is recorded, so it must not hold the key")
        run = Run(
            suite=suite,
            suite_version=chosen.version if chosen else None,
            salted=salt is not None,
            agent=agent,
            model=called.model if called else None,
            base_url=public_url(called.base_url) if called else None,
            options=options,
            context_tokens=context_tokens,
            backend=backend or "sim",
            view=view,
            repeats=repeats,
            tasks=tuple(tasks or ()),
        )
        dirs = tuple(path.resolve() for path in task_dir or ())
        catalog_of(dirs)
        with closing(Player(run, dirs, url).environment()) as env:
            offered = env.tasks()
            if isinstance(env, RemoteEnv) and (release := env.release()) != run.release:
                raise ValueError(
                    f"the server has release {release}, and this is {run.release}. A run holds "
                    "the scores of one release, so install the same one on both"
                )
            instances = _instances(chosen, offered, tasks or [], seeds or 1)[:limit]
            jobs = plan(instances, offered, repeats, run.backend)
            if url is not None:
                # A server that refuses the back end says so once, and not for each episode.
                env.reset(jobs[0].info.task_id, jobs[0].seed)
            elif backend == "real" and ray is None:
                doctor.require()
        if left_out := len(instances) - len(jobs) // repeats:
            _say(f"Leaving out {left_out} triage instances, which have no real back end.")
        run = run.model_copy(update={"planned": len(jobs)})
        player = Player(run, dirs, url, *((called.base_url, called.key) if called else ()))
        with closing(_Progress()) as shown:
            try:
                tally = evaluate(
                    player, jobs, out, concurrency=concurrency, ray_address=ray, watch=shown.update
                )
            except KeyboardInterrupt:
                _say("Interrupted. The same command resumes the run.")
                raise typer.Exit(130) from None
        runs = summarise([store.load(out)])
        print_tables(
            [tables.overview(runs), *tables.of_endpoint(runs), tables.breakdown(runs, "Family")]
        )
        if tally.errors:
            _say(f"{tally.errors} episodes ended in an error. The same command tries them again.")
        _say(f"For the full report: linuxops-env report {out}")
    raise typer.Exit(1 if tally.errors else 0)


def _say(text: str) -> None:
    common.write_lines(text, stderr=True)


def _options(extra_body: str | None, **named: float | None) -> dict[str, Any]:
    try:
        extra = json.loads(extra_body or "{}")
    except ValueError as error:
        raise ValueError(f"--extra-body is not JSON: {error}") from None
    if not isinstance(extra, dict) or extra.keys() & {"model", "messages", "tools", "stream"}:
        raise ValueError("--extra-body must be an object without model, messages, tools or stream")
    if extra_body and mask_text(extra_body) != extra_body:
        raise ValueError("--extra-body is recorded, and seems to hold a key")
    return extra | {name: value for name, value in named.items() if value is not None}


def _instances(
    suite: Suite | None, offered: Sequence[TaskInfo], names: Sequence[str], seeds: int
) -> list[Instance]:
    if suite is not None:
        return among(suite.instances, offered, names)
    chosen = select(offered, names)
    return [Instance(task_id=info.task_id, seed=seed) for seed in range(seeds) for info in chosen]


class _Progress:
    """A bar on a terminal, and elsewhere a line now and then."""

    def __init__(self) -> None:
        self._console = common.console(stderr=True)
        # With no thread of its own, so that workers can still be forked.
        self._bar = Progress(
            *Progress.get_default_columns(),
            MofNCompleteColumn(),
            console=self._console,
            auto_refresh=False,
            transient=True,
            disable=not self._console.is_terminal,
        )
        self._task = self._bar.add_task("Playing")
        self._shown, self._errors = time.monotonic(), Counter[str]()
        # The records say when the loop gave up or went without tools.
        self._level = llm.logger.level
        llm.logger.setLevel(logging.ERROR)

    def update(self, tally: Tally, line: Line | None) -> None:
        done, now = tally.scored + tally.errors, time.monotonic()
        text = f"{tally.passed} of {tally.played} passed, {tally.errors} errors"
        self._bar.update(self._task, total=tally.planned, completed=done, description=text)
        if line is None:
            resumed = f"; {tally.scored} are already scored" if tally.scored else ""
            _say(f"Playing {tally.planned - tally.scored} episodes{resumed}.")
            self._bar.start()
        elif line.error is not None:
            self._errors[line.error] += 1
            if self._errors[line.error] == 1 and len(self._errors) <= _ERRORS_SHOWN:
                self._console.print(common.visible(f"{line.status}: {line.error}"))
        if now - self._shown > (0.1 if self._console.is_terminal else _SECONDS_BETWEEN_LINES):
            self._shown = now
            if self._console.is_terminal:
                self._bar.refresh()
            else:
                _say(f"{done}/{tally.planned}: {text}")

    def close(self) -> None:
        llm.logger.setLevel(self._level)
        if self._console.is_terminal:
            self._bar.stop()
