"""Playing one episode of a run, in whichever thread, process or machine."""

import random
import threading
import time
import uuid
from collections.abc import Generator
from contextlib import closing
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import Any

from linuxops_env._version import __version__
from linuxops_env.actions import Bash, CommandSet
from linuxops_env.agents import own
from linuxops_env.agents.chat import TIMEOUT_SECONDS, ChatModel, ModelError, SetupError
from linuxops_env.agents.conformance import solutions_of
from linuxops_env.agents.episodes import Environment, play
from linuxops_env.agents.llm import Attempt, LlmAgent
from linuxops_env.agents.offers import Offer
from linuxops_env.agents.own_episode import EpisodeLog
from linuxops_env.agents.random_play import random_solution
from linuxops_env.agents.remote import RemoteEnv, commands_of
from linuxops_env.agents.solver import Solver
from linuxops_env.evaluation import said, transcripts
from linuxops_env.evaluation.causes import drawn
from linuxops_env.evaluation.records import EncodedEpisode, Episode, PlannedEpisode, Run
from linuxops_env.linux_env import LinuxOpsEnv
from linuxops_env.models import Action, Grade, Observation
from linuxops_env.tasks.base import Solution
from linuxops_env.tasks.catalog import Catalog, load_catalog
from linuxops_env.tasks.triage.commands import SubmitDiagnosis
from linuxops_env.tasks.triage.world import KNOWN_CAUSES

_making_agent = threading.Lock()


@cache
def catalog_of(task_dirs: tuple[Path, ...]) -> Catalog:
    return load_catalog(task_dirs)


@dataclass(frozen=True)
class Player:
    """It can be sent to a worker. What may be secret is here, and not in `run`.

    `tools_worked` and `tools_refused` are what the run's earlier sittings found.
    """

    run: Run
    task_dirs: tuple[Path, ...] = ()
    url: str | None = field(default=None, repr=False)
    base_url: str = field(default="", repr=False)
    key: str | None = field(default=None, repr=False)
    timeout: float = TIMEOUT_SECONDS
    tools_worked: bool = False
    tools_refused: str | None = None
    directory: Path = field(default_factory=Path.cwd)
    sitting: uuid.UUID = field(default_factory=uuid.uuid4)

    def __hash__(self) -> int:
        return hash(self.sitting)

    def environment(self) -> Environment:
        options = self.run.model_dump(include={"view", "backend", "max_steps"})
        if self.url is not None:
            return RemoteEnv(self.url, **options)
        return LinuxOpsEnv(catalog=catalog_of(self.task_dirs), **options)

    def __call__(self, job: PlannedEpisode) -> EncodedEpisode:
        """An error becomes a record, unless it means that no episode can be played."""
        if self.run.release != __version__:
            raise ValueError(f"a worker has release {__version__}, not {self.run.release}")
        started, clock = datetime.now(UTC), time.monotonic()
        offer = self._offer(job)
        agent = own.load(self.run.agent, self.directory) if self.run.has_own_agent else None
        # Filled as the episode goes, so that an error keeps what came before it.
        fields: dict[str, Any] = {"offered": tuple(offer.commands) if offer.withheld else ()}
        try:
            with closing(self.environment()) as env:
                if agent is None:
                    self._play(env, job, offer, fields)
                else:
                    self._let_play(agent, env, job, offer, fields)
                fields |= graded(env.grade())
        except SetupError:
            raise
        except ModelError as error:
            fields |= {"status": "endpoint_error", "error": str(error)}
        except own.AgentError as error:
            fields |= {"status": "agent_error", "error": str(error)}
        except Exception as error:
            fields |= {"status": "environment_error", "error": f"{type(error).__name__}: {error}"}
        episode = record(job, started, seconds=round(time.monotonic() - clock, 4), **fields)
        if agent is not None and offer.system is not None:
            messages = ({"role": "system", "content": offer.system}, *transcripts.turns(episode))
            episode = episode.model_copy(update={"messages": messages})
        return EncodedEpisode.of(episode)

    def _offer(self, job: PlannedEpisode) -> Offer:
        commands = commands_of(job.info.task_id, job.info.family, catalog_of(self.task_dirs))
        offer = Offer(commands, system=self.run.system_prompt)
        return offer.bash_only() if self.run.bash_only else offer

    def _play(
        self, env: Environment, job: PlannedEpisode, offer: Offer, fields: dict[str, Any]
    ) -> None:
        solution, steps = self._solution(job, offer), fields.setdefault("steps", [])

        def watched(first: Observation) -> Generator[Action, Observation, None]:
            fields["first"] = first
            return solution(first)

        try:
            for step in play(env, job.info.task_id, job.seed, watched):
                steps.append(step)
        finally:
            if isinstance(solution, Attempt):
                fields |= said.by_model(solution, steps)
            elif isinstance(solution, Solver) and "first" in fields:
                fields |= said.by_solver(solution, offer, fields["first"], steps)

    def _let_play(
        self,
        agent: own.Agent,
        env: Environment,
        job: PlannedEpisode,
        offer: Offer,
        fields: dict[str, Any],
    ) -> None:
        log = EpisodeLog(env, env.reset(job.info.task_id, job.seed).observation)
        fields["first"] = log.last
        try:
            own.run(agent, log, offer, self.run.model)
        finally:
            fields |= {"steps": log.steps, **said.by_own_agent(log)}

    def _solution(self, job: PlannedEpisode, offer: Offer) -> Solution:
        if self.run.agent == "oracle":
            return partial(_oracle, catalog_of(self.task_dirs), job)
        if self.run.agent == "solver":
            return Solver()
        if self.run.agent == "llm":
            with _making_agent:
                return _llm_agent(self).solution(offer)
        seed = f"{job.info.task_id} {job.seed} {job.repeat}"
        if Bash.command in offer.commands:
            return random_solution(seed)
        return partial(_guess, seed, offer.commands)


@lru_cache(maxsize=4)
def _llm_agent(player: Player) -> LlmAgent:
    """One for each process, so that its episodes share connections and what they find out."""
    run = player.run
    model = ChatModel(player.base_url, run.model or "", player.key, run.options, player.timeout)
    agent = LlmAgent(model, run.context_tokens, text_only=run.text_only)
    agent.tools_worked, agent.tools_refused = player.tools_worked, player.tools_refused
    return agent


def record(job: PlannedEpisode, started: datetime, **fields: Any) -> Episode:
    about = {"family": job.info.family, "difficulty": job.info.difficulty}
    if first := fields.get("first"):
        fields["causes"] = drawn(job.info.task_id, job.seed, hash(first.message))
    return Episode.model_validate({**job.key._asdict(), **about, "started_at": started, **fields})


def graded(grade: Grade) -> dict[str, Any]:
    if grade.score is None:
        return {"status": "environment_error", "error": "the environment failed during a step"}
    return {"status": "scored", "score": grade.score, "passed": grade.passed, "grade": grade}


def lost(job: PlannedEpisode) -> EncodedEpisode:
    error = "each worker that played this episode died"
    return EncodedEpisode.of(
        record(job, datetime.now(UTC), status="environment_error", error=error)
    )


def _oracle(
    catalog: Catalog, job: PlannedEpisode, first: Observation
) -> Generator[Action, Observation, None]:
    solutions = solutions_of(catalog.get(job.info.task_id), job.seed)
    if solutions is None or solutions.oracle is None:
        raise LookupError(f"{job.info.task_id} has no oracle")
    return solutions.oracle(first)


def _guess(seed: str, commands: CommandSet, _: Observation) -> Generator[Action, Observation, None]:
    """Random play where there is no host: some look-ups, and a cause drawn by lot."""
    rng = random.Random(seed)
    lookups = [name for name in commands if not name.startswith("submit")]
    for name in rng.choices(lookups, k=rng.randint(1, 5)):
        yield Action(command=name)
    yield SubmitDiagnosis(cause=rng.choice([*KNOWN_CAUSES])).action()
