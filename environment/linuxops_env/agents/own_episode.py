"""One episode, as a user's own agent sees it."""

import threading
from collections.abc import Mapping
from typing import Any, Final, NamedTuple

from linuxops_env.actions import Submit
from linuxops_env.agents import prompts, replies
from linuxops_env.agents.episodes import Environment, take_step
from linuxops_env.agents.offers import Offer
from linuxops_env.models import Action, EpisodeError, Observation, Step

# They cost no step, so nothing else would end a loop that waits for `done`.
MAX_UNREADABLE_CALLS: Final = 10


class AgentEpisode:
    """What `eval --agent MODULE:NAME` hands to the agent. Any thread may use it.

    `prompt` is the ticket as text, and `tools` are the commands in OpenAI's format. `model` is
    what `--model` named, if anything.
    """

    def __init__(self, log: "EpisodeLog", offer: Offer, model: str | None) -> None:
        self._log, self._withheld = log, offer.withheld
        self.model = model
        self.system_prompt = prompts.system_prompt(
            offer.commands, with_tools=True, own=offer.system
        )
        self.prompt = prompts.briefing(log.last)
        self.tools = prompts.tools(offer.commands)

    @property
    def observation(self) -> Observation:
        """The latest one."""
        return self._log.last

    @property
    def done(self) -> bool:
        return self._log.last.done

    def step(self, action: Action | Mapping[str, Any]) -> Observation:
        """Raises ValueError for what is no action, and EpisodeError after the end."""
        return self._log.step(
            replies.unless_withheld(Action.model_validate(action), self._withheld)
        )

    def call(self, name: str, arguments: Mapping[str, Any] | str | None = None) -> str:
        """Run a model's tool call, and give the text to show it. A bad call raises nothing."""
        try:
            seen = self.step(replies.from_call(name, arguments))
        except EpisodeError as error:
            return f"Nothing ran: {error}."
        except replies.UnusableReplyError as error:
            self._log.note_unreadable_call()
            return f"Nothing ran: {error}." + f"\n{prompts.ENDED}" * self.done
        return prompts.feedback(seen) + f"\n{prompts.ENDED}" * seen.done

    def count_tokens(self, prompt_tokens: int | None, completion_tokens: int | None) -> None:
        """Add to the tokens that the record and the report show."""
        self._log.count(Tokens(int(prompt_tokens or 0), int(completion_tokens or 0)))


class Tokens(NamedTuple):
    prompt: int
    completion: int


class EpisodeLog:
    """Our side of the episode. `failure` outlives an agent that catches every exception."""

    def __init__(self, env: Environment, first: Observation) -> None:
        self._env, self.last, self.steps = env, first, list[Step]()
        self._lock = threading.RLock()
        # By the step that they led to, which is the last for those that came after the end.
        self.tokens: dict[int, Tokens] = {}
        self.failure: Exception | None = None
        self._unreadable, self.gave_up = 0, False

    def step(self, action: Action) -> Observation:
        with self._lock:
            if self.failure is not None:
                raise self.failure
            if self.last.done:
                raise EpisodeError("the episode has ended")
            try:
                self.steps.append(take_step(self._env, action))
            except Exception as error:
                self.failure = error
                raise
            self.last, self._unreadable = self.steps[-1].observation, 0
            return self.last

    def note_unreadable_call(self) -> None:
        with self._lock:
            self._unreadable += 1
            if self._unreadable >= MAX_UNREADABLE_CALLS and not self.last.done:
                self.gave_up = True
                self.finish()

    def count(self, more: Tokens) -> None:
        with self._lock:
            index = len(self.steps) - self.last.done
            old = self.tokens.get(index, Tokens(0, 0))
            self.tokens[index] = Tokens(old.prompt + more.prompt, old.completion + more.completion)

    def finish(self) -> None:
        with self._lock:
            if not self.last.done:
                self.step(Submit().action())
