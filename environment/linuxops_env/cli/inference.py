"""inference.py: a language model plays, and standard output holds only the tagged lines."""

import json
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from typing import Annotated

import typer

from linuxops_env.agents.addresses import http_url
from linuxops_env.agents.chat import TIMEOUT_SECONDS, BlockedError, ChatModel, ModelError
from linuxops_env.agents.episodes import Environment, play
from linuxops_env.agents.llm import LlmAgent
from linuxops_env.agents.offers import Offer
from linuxops_env.agents.remote import RemoteEnv, ServerError, commands_of
from linuxops_env.cli import common, endpoint
from linuxops_env.models import Grade, Step
from linuxops_env.tasks.base import Solution
from linuxops_env.tasks.catalog import Catalog, load_catalog


def inference(
    names: common.TaskNames = None,
    tasks: common.TasksOption = None,
    seed: common.Seed = 0,
    task_dir: common.TaskDirs = None,
    clamp_score: Annotated[
        bool,
        typer.Option(
            "--clamp-score",
            help="Print scores within 0.01 to 0.99, for judges that refuse 0 and 1.",
        ),
    ] = False,
    timeout: Annotated[
        float, typer.Option(min=0.001, metavar="SECONDS", help="The longest wait for one reply.")
    ] = TIMEOUT_SECONDS,
) -> None:
    """Let a language model play each task once.

    Set API_BASE_URL, MODEL_NAME, and API_KEY or HF_TOKEN. ENV_BASE_URL names a running server;
    without it one is started on loopback.
    """
    all_scored = True
    with common.plain_errors(ModelError, ServerError), ExitStack() as stack:
        base_url, model_name, key = endpoint.choose(token_follows_url=True)
        model = ChatModel(base_url, model_name, key, timeout=timeout)
        agent = LlmAgent(stack.enter_context(closing(model)))
        catalog = load_catalog(task_dir or ())
        env = stack.enter_context(_environment(catalog))
        for info in common.tasks_for(env.tasks(), [*(tasks or ()), *(names or ())], "sim"):
            solution = agent.solution(Offer(commands_of(info.task_id, info.family, catalog)))
            _say(f"[START] task={info.task_id} env=linuxops model={model_name}")
            try:
                if _report(env, info.task_id, seed, solution, clamp_score).score is not None:
                    continue
                why = "the environment failed"
            except BlockedError as error:
                why = str(error)
            all_scored = False
            common.write_lines(f"error: {info.task_id} has no score, since {why}", stderr=True)
    raise typer.Exit(0 if all_scored else 1)


@contextmanager
def _environment(catalog: Catalog) -> Iterator[Environment]:
    with ExitStack() as stack:
        url = endpoint.variable("ENV_BASE_URL")
        if url is None:
            from linuxops_env.server.run import running_in_background

            url = stack.enter_context(running_in_background(catalog, oracle=False))
        http_url(url, "ENV_BASE_URL")
        yield stack.enter_context(closing(RemoteEnv(url)))


def _report(env: Environment, task_id: str, seed: int, solution: Solution, clamp: bool) -> Grade:
    """The END line comes after the session is closed, and comes whatever went wrong."""
    rewards, grade = [], Grade(score=None, passed=False)
    try:
        with closing(env):
            for step in play(env, task_id, seed, solution):
                rewards.append(_two_places(step.reward))
                _say(_step_line(step))
            grade = env.grade()
    finally:
        score = grade.score or 0.0
        _say(
            f"[END] success={json.dumps(grade.passed)} steps={len(rewards)} "
            f"score={min(max(score, 0.01), 0.99) if clamp else score:.3f} "
            f"rewards={','.join(rewards)}"
        )
    return grade


def _step_line(step: Step) -> str:
    action = json.dumps(step.action.model_dump(mode="json"), separators=(",", ":"))
    return (
        f"[STEP] step={step.observation.step_count} action={action} "
        f"reward={_two_places(step.reward)} done={json.dumps(step.done)} "
        f"error={' '.join((step.observation.error or 'null').split())}"
    )


def _two_places(reward: float) -> str:
    return f"{reward:z.2f}"


def _say(line: str) -> None:
    common.write_lines(common.visible(line.replace("\n", " ")))


def main() -> None:
    common.run_alone(inference)
