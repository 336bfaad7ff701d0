"""`linuxops-env eval`: score an agent on a suite."""

import json
import os
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Final

import typer

from linuxops_env.actions import Bash
from linuxops_env.agents import own
from linuxops_env.agents.addresses import public_url
from linuxops_env.agents.chat import TIMEOUT_SECONDS, ModelError
from linuxops_env.agents.remote import RemoteEnv, ServerError, commands_of
from linuxops_env.agents.selection import cannot_run_note, select
from linuxops_env.cli import common, endpoint
from linuxops_env.cli.eval_progress import say, watching
from linuxops_env.cli.report import print_tables
from linuxops_env.evaluation import store, tables
from linuxops_env.evaluation.playing import Player, catalog_of
from linuxops_env.evaluation.records import PlannedEpisode, Run
from linuxops_env.evaluation.run import RunStoppedError, among, evaluate, plan
from linuxops_env.evaluation.summary import summarise
from linuxops_env.host.backends import Platform
from linuxops_env.masking import mask_text
from linuxops_env.models import MAX_STEPS, TaskInfo, View
from linuxops_env.tasks.catalog import Catalog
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
_SCRIPTED: Final = ("oracle", "solver", "random")


def _of_model(text: str, metavar: str, **limits: Any) -> Any:
    return typer.Option(help=text, metavar=metavar, rich_help_panel="For --agent llm", **limits)


def _of_any_model(*names: str, **settings: Any) -> Any:
    return typer.Option(*names, rich_help_panel="For --agent llm, and your own", **settings)


def eval_(
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where the records go.")],
    suite: Annotated[str | None, typer.Option(metavar="NAME", help=SUITE_HELP)] = None,
    agent: Annotated[
        str, typer.Option(metavar="WHO", help="llm, solver, oracle, random, or MODULE:NAME.")
    ] = "llm",
    salt: Salt = None,
    tasks: OnlyTasks = None,
    seeds: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="In place of a suite: seeds 0 to N-1 of --tasks."),
    ] = None,
    limit: Limit = None,
    repeats: Annotated[int, typer.Option(min=1, metavar="N", help="Tries at each instance.")] = 1,
    max_steps: Annotated[
        int | None,
        typer.Option(min=1, max=MAX_STEPS, metavar="N", help="In place of each task's own budget."),
    ] = None,
    concurrency: Concurrency = None,
    backend: common.BackendOption = None,
    view: Annotated[View | None, typer.Option(help="By default each task's own.")] = None,
    url: Annotated[str | None, typer.Option(help="Play on this server, not in process.")] = None,
    ray: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Play on this Ray cluster, or 'local'.")
    ] = None,
    task_dir: common.TaskDirs = None,
    model: Annotated[
        str | None, _of_any_model(metavar="NAME", help="For llm, by default MODEL_NAME.")
    ] = None,
    system_prompt: Annotated[
        str | None, _of_any_model(metavar="TEXT", help="In place of ours.")
    ] = None,
    system_prompt_file: Annotated[
        Path | None, _of_any_model(metavar="FILE", help="The same, from a file.")
    ] = None,
    bash_only: Annotated[
        bool, _of_any_model("--bash-only", help="Offer no command but bash and submit.")
    ] = False,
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
    timeout: Annotated[
        float | None,
        _of_model(f"The longest wait for a reply; by default {TIMEOUT_SECONDS}.", "S", min=0.001),
    ] = None,
    text_only: Annotated[
        bool,
        typer.Option("--text-only", help="Offer no tools.", rich_help_panel="For --agent llm"),
    ] = False,
) -> None:
    """Score an agent on a suite. The same command resumes a run, and retries its errors."""
    with common.plain_errors(ModelError, ServerError, RunStoppedError):
        # An agent may change the working directory.
        directory, start = out.absolute(), Path.cwd()
        chosen = _suite(suite, salt, tasks, seeds)
        options = _options(extra_body, temperature=temperature, max_tokens=max_tokens)
        system = _system_prompt(system_prompt, system_prompt_file)
        _check_agent(
            agent,
            calls_model=any([base_url, api_key_var, options, context_tokens, timeout, text_only]),
            prompts_model=any([model, system, bash_only]),
        )
        called = endpoint.choose(base_url, model, api_key_var) if agent == "llm" else None
        if called and called.key and len(called.key) >= 8 and called.key in json.dumps(options):
            raise ValueError("--extra-body is recorded, so it must not hold the key")
        run = Run(
            suite=suite,
            suite_version=chosen.version if chosen else None,
            salted=salt is not None,
            agent=agent,
            model=called.model if called else model,
            base_url=public_url(called.base_url) if called else None,
            options=options,
            context_tokens=context_tokens,
            system_prompt=system,
            max_steps=max_steps,
            bash_only=bash_only,
            text_only=text_only,
            backend=backend or "sim",
            view=view,
            repeats=repeats,
            tasks=tuple(tasks or ()),
        )
        dirs = tuple((start / path).resolve() for path in task_dir or ())
        catalog = catalog_of(dirs)
        with closing(Player(run, dirs, url).environment()) as env:
            offered = env.tasks()
            if isinstance(env, RemoteEnv) and (release := env.release()) != run.release:
                raise ValueError(
                    f"the server has release {release}, and this is {run.release}. A run holds "
                    "the scores of one release, so install the same one on both"
                )
            instances = _instances(chosen, offered, tasks or [], seeds or 1)[:limit]
            jobs = plan(instances, offered, repeats, run.backend, tasks or ())
            if url is not None:
                # A server that refuses the back end says so once, and not for each episode.
                env.reset(jobs[0].info.task_id, jobs[0].seed)
            elif backend == "real" and ray is None:
                for packages in {catalog.get(job.info.task_id).packages for job in jobs}:
                    Platform(backend, packages=packages).require()
        if left_out := len(instances) - len(jobs) // repeats:
            say(cannot_run_note(left_out, "instance", run.backend))
        if bash_only:
            jobs = _with_bash(jobs, catalog)
        run = run.model_copy(update={"planned": len(jobs)})
        player = Player(run, dirs, url, timeout=timeout or TIMEOUT_SECONDS, directory=start)
        if called:
            player = replace(player, base_url=called.base_url, key=called.key)
        with watching(own_agent=run.has_own_agent) as shown:
            tally = evaluate(
                player,
                jobs,
                directory,
                concurrency=concurrency,
                ray_address=ray,
                watch=shown.update,
            )
        runs = summarise([store.load(directory)])
        print_tables(
            [tables.overview(runs), *tables.of_endpoint(runs), tables.breakdown(runs, "Family")]
        )
        if tally.errors:
            say(f"{tally.errors} episodes ended in an error. The same command tries them again.")
        say(f"For the full report: linuxops-env report {out}")
    raise typer.Exit(1 if tally.errors else 0)


def _suite(
    name: str | None, salt: str | None, tasks: list[str] | None, seeds: int | None
) -> Suite | None:
    if name is None and not tasks:
        raise ValueError(f"name a --suite ({', '.join(SUITE_NAMES)}), or some --tasks")
    if name is not None and seeds is not None:
        raise ValueError("a suite has its own seeds; leave out --seeds or --suite")
    if name is None and salt is not None:
        raise ValueError("a salt needs a --suite")
    return None if name is None else load_suite(name, salt=salt)


def _check_agent(agent: str, *, calls_model: bool, prompts_model: bool) -> None:
    if agent in _SCRIPTED:
        if calls_model or prompts_model:
            raise ValueError(f"--agent {agent} uses no model; did you mean --agent llm?")
    elif agent != "llm":
        own.load(agent, Path.cwd())
        if calls_model:
            raise ValueError(
                f"{agent} calls its own model, so the options for --agent llm do not reach it"
            )


def _system_prompt(text: str | None, file: Path | None) -> str | None:
    if text is not None and file is not None:
        raise ValueError("give --system-prompt or --system-prompt-file, and not both")
    if text is not None and os.path.isfile(text):
        raise ValueError(f"{text} is a file; to send what it holds, use --system-prompt-file")
    if file is not None:
        try:
            text = file.read_text(encoding="utf-8-sig")
        except UnicodeDecodeError:
            raise ValueError(f"{file} is not UTF-8 text; save it as UTF-8") from None
        except OSError as error:
            raise ValueError(f"cannot read {file}: {error.strerror}") from None
    if text is not None and (not text.strip() or "\0" in text):
        raise ValueError("the system prompt must be UTF-8 text, and not empty")
    return text and text.strip()


def _with_bash(jobs: Sequence[PlannedEpisode], catalog: Catalog) -> list[PlannedEpisode]:
    families = {job.info.task_id: job.info.family for job in jobs}
    lacking = {t for t, of in families.items() if Bash.command not in commands_of(t, of, catalog)}
    kept = [job for job in jobs if job.info.task_id not in lacking]
    if not kept:
        raise ValueError("--bash-only leaves no episode to play: triage tasks have no shell")
    if left_out := sum(job.repeat == 0 and job.info.task_id in lacking for job in jobs):
        say(f"Leaving out {left_out} triage instances, which have no shell.")
    return kept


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
