"""What passes between a model and one episode. It calls neither, so any loop can drive it."""

import json
from collections.abc import Generator
from contextlib import suppress
from functools import partial
from typing import Final

from linuxops_env.agents import context, finishes, prompts, replies
from linuxops_env.agents.chat import BlockedError
from linuxops_env.agents.completions import Message, Reply, text_of
from linuxops_env.agents.offers import Offer
from linuxops_env.models import Action, Observation

MAX_UNUSABLE_REPLIES: Final = 3


class Conversation:
    """`turns` is the whole of it, without the system prompt, whatever was cut from a request."""

    def __init__(self, offer: Offer, first: Observation, *, with_tools: bool) -> None:
        self.commands, self._withheld, self._system = offer
        self.with_tools = with_tools
        self.turns: list[Message] = [{"role": "user", "content": prompts.briefing(first)}]
        self.replies: list[Reply] = []
        self.has_called = False
        self._unusable = 0
        self._unanswered: list[Message] = []

    @property
    def is_stuck(self) -> bool:
        return self._unusable >= MAX_UNUSABLE_REPLIES

    def require_unfiltered(self) -> None:
        """A model that is stuck because its words were held back has not earned a low score."""
        last = self.replies[-MAX_UNUSABLE_REPLIES:]
        if self.is_stuck and any(finishes.is_filtered(reply.finish_reason) for reply in last):
            raise BlockedError("the endpoint filtered the model's replies, and left no command")

    @property
    def _calls_tools(self) -> bool:
        """Such a model quotes commands in its prose, and does not mean them to be run."""
        return self.with_tools and self.has_called

    def opening(self) -> Message:
        text = prompts.system_prompt(self.commands, with_tools=self.with_tools, own=self._system)
        return {"role": "system", "content": text}

    def messages(self, limit: int | None = None) -> list[Message]:
        """What to send. `limit` counts the characters after the system prompt."""
        turns = self.turns if limit is None else context.fitted(self.turns, limit)
        return [self.opening(), *(turns if self.with_tools else map(_as_text, turns))]

    def hear(self, reply: Reply) -> Generator[Action, Observation, None]:
        """Yield each command of a reply, to be sent what it gave."""
        self.replies.append(reply)
        self.has_called |= bool(reply.calls)
        self._unusable += 1
        commands = self._record(reply)
        self._unanswered = [head for head, _ in commands]
        for _, read in commands:
            try:
                action = replies.unless_withheld(read(), self._withheld)
            except replies.UnusableReplyError as error:
                self._answer(f"Nothing ran: {error}. {self._advice(reply)}")
            else:
                self._unusable = 0
                self._answer(prompts.feedback((yield action)))

    def end(self, last: Observation) -> None:
        """Answer the command that ended the episode, and any that were to follow it."""
        if self._unanswered:
            self._answer(prompts.feedback(last))
        while self._unanswered:
            self._answer("Nothing ran: the episode has ended.")

    def _advice(self, reply: Reply) -> str:
        how = prompts.ONLY_TOOLS
        if not self._calls_tools:
            how = prompts.how_to_act(with_tools=self.with_tools)
        return f"{prompts.CUT_OFF} {how}" if finishes.is_cut_off(reply.finish_reason) else how

    def _answer(self, text: str) -> None:
        self.turns.append({**self._unanswered.pop(0), "content": text})

    def _record(self, reply: Reply) -> list[tuple[Message, partial[Action]]]:
        """For each command in the reply, give the head of the answer, and its reader."""
        # Endpoints refuse a turn that has neither text nor calls.
        content = reply.text or (None if reply.calls else "(no reply)")
        turn: Message = {"role": "assistant", "content": content, **reply.extras}
        if not reply.calls:
            self.turns.append(turn)
            text = "" if self._calls_tools else reply.text
            return [({"role": "user"}, partial(replies.from_text, text, self.commands))]
        calls = {}
        for index, call in enumerate(reply.calls):
            is_usable = call.id and call.id not in calls
            calls[call.id if is_usable else f"call{len(self.turns):03}{index:02}"] = call
        made = [
            {**tool_call(str(key), c.name, c.arguments), **c.extras} for key, c in calls.items()
        ]
        self.turns.append({**turn, "tool_calls": made})
        return [
            ({"role": "tool", "tool_call_id": key}, partial(replies.from_call, c.name, c.arguments))
            for key, c in calls.items()
        ]


def tool_call(call_id: str, name: str, arguments: object) -> Message:
    function = {"name": name, "arguments": _valid_json(arguments)}
    return {"id": call_id, "type": "function", "function": function}


def _valid_json(arguments: object) -> str:
    """Servers parse the calls in a history, and refuse the whole request if one is broken."""
    try:
        read = replies.from_call("", arguments).args
    except replies.UnusableReplyError:
        return "{}"
    with suppress(ValueError):
        if isinstance(arguments, str) and json.loads(arguments) == read:
            return arguments
    return json.dumps(read, ensure_ascii=False)


def _as_text(turn: Message) -> Message:
    """A model may call tools that it was never offered, to an endpoint that reads no calls."""
    if turn["role"] == "tool":
        return {"role": "user", "content": turn["content"]}
    if "tool_calls" not in turn:
        return turn
    rest = dict(turn)
    lines = [text_of(turn["content"])]
    for call in rest.pop("tool_calls"):
        name, arguments = call["function"]["name"], call["function"]["arguments"]
        lines.append(f'{{"command": {json.dumps(name)}, "args": {arguments}}}')
    return {**rest, "content": "\n".join(filter(None, lines))}
