"""A chat completion, and what the loop takes from it."""

import json
from collections.abc import Iterator, Mapping, Sequence
from types import MappingProxyType
from typing import Any, Final, NamedTuple

from pydantic import BaseModel, ConfigDict, Field

from linuxops_env.agents import finishes

Message = dict[str, Any]
_NOTHING: Final[Mapping[str, Any]] = MappingProxyType({})


class ModelToolCall(NamedTuple):
    """`extras` are its other fields, such as a signature that the endpoint wants back."""

    id: str | None
    name: str
    arguments: object
    extras: Mapping[str, Any] = _NOTHING


class Reply(NamedTuple):
    """`extras` are what else the message held, as it came. Content in parts is among them."""

    text: str = ""
    calls: Sequence[ModelToolCall] = ()
    reasoning: str | None = None
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    finish_reason: str | None = None
    model: str | None = None
    provider: str | None = None
    extras: Mapping[str, Any] = _NOTHING


# Compatible servers are loose about the format, so only what the loop needs is demanded.
class _Open(BaseModel):
    model_config = ConfigDict(extra="allow", coerce_numbers_to_str=True)

    def extras(self) -> dict[str, Any]:
        """Servers write null or [] for what a message lacks, and some refuse to read it."""
        return {k: v for k, v in (self.model_extra or {}).items() if v not in (None, [])}


class _Function(BaseModel):
    name: str
    arguments: object = None


class _Call(_Open):
    id: str | None = None
    type: object = None
    function: _Function


class _Message(_Open):
    role: object = None
    content: str | list[dict[str, Any]] | None = None
    tool_calls: list[_Call] | None = None


class _Choice(BaseModel):
    # A filter may leave no message.
    message: _Message | None = None
    finish_reason: str | None = None
    native_finish_reason: str | None = None

    def ending(self) -> str | None:
        """A gateway says "stop" for reasons of its provider's that it does not know."""
        native = self.native_finish_reason
        is_hidden = finishes.is_fault(native) or finishes.is_filtered(native)
        return native if self.finish_reason == "stop" and is_hidden else self.finish_reason


class _Usage(BaseModel):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None


class _Completion(BaseModel):
    choices: list[_Choice] = Field(min_length=1)
    usage: _Usage | None = None
    model: object = None
    provider: object = None


def read_completion(body: str) -> Reply:
    """Raises ValueError if the body is not a chat completion."""
    # Half an emoji is valid in JSON, but could be neither sent back nor stored.
    whole = json.dumps(json.loads(body), ensure_ascii=False).encode(errors="replace")
    completion = _Completion.model_validate_json(whole)
    choice, usage = completion.choices[0], completion.usage or _Usage()
    message = choice.message or _Message()
    extras = message.extras()
    if isinstance(message.content, list) and message.content:
        extras["content"] = message.content
    calls = message.tool_calls or ()
    return Reply(
        text_of(message.content),
        [ModelToolCall(c.id, c.function.name, c.function.arguments, c.extras()) for c in calls],
        _reasoning_in(extras),
        usage.prompt_tokens,
        usage.completion_tokens,
        choice.ending(),
        completion.model if isinstance(completion.model, str) else None,
        completion.provider if isinstance(completion.provider, str) else None,
        extras,
    )


def text_of(content: str | list[dict[str, Any]] | None) -> str:
    if not isinstance(content, list):
        return content or ""
    return "".join(_texts([part for part in content if not _is_thought(part)]))


def _is_thought(part: dict[str, Any]) -> bool:
    return part.get("type") in ("thinking", "reasoning")


def _reasoning_in(extras: Mapping[str, Any]) -> str | None:
    """Gateways give the same thoughts under several names, so the first is enough."""
    names = ("reasoning_content", "reasoning", "reasoning_details", "thinking_blocks")
    places = [*map(extras.get, names), [*filter(_is_thought, extras.get("content", ()))]]
    return next(filter(None, ("\n".join(_texts(place)) for place in places)), None)


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list):
        for item in value:
            yield from _texts(item)
    elif isinstance(value, dict):
        yield from _texts([value.get(name) for name in ("text", "summary", "thinking")])
