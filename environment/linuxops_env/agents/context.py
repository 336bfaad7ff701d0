"""Keeping a long conversation within a model's context."""

import json
from collections.abc import Sequence
from typing import Final

from linuxops_env.agents.completions import Message

_OLD_TEXT: Final = 300
# Other forms of reasoning are signed, and an endpoint refuses them if they are changed.
_TEXTS: Final = ("content", "reasoning_content", "reasoning")


def size(turns: Sequence[Message]) -> int:
    """In characters, since no tokenizer is at hand."""
    return sum(len(json.dumps(turn, ensure_ascii=False)) for turn in turns)


def fitted(turns: Sequence[Message], limit: int) -> list[Message]:
    """Shorten old texts, then drop old exchanges, then shorten the last exchange.

    The ticket stays whole, and a call stays with its answer, so the result may pass the limit.
    """
    ticket, *rest = turns
    starts = [index for index, turn in enumerate(rest) if turn["role"] == "assistant"]
    excess = size(turns) - limit
    if excess <= 0 or not starts:
        return list(turns)
    last = rest[starts[-1] :]
    older = rest[: starts[-1]]
    for index, turn in enumerate(older):
        if excess > 0:
            older[index] = _shortened(turn, _OLD_TEXT)
            excess -= size([turn]) - size([older[index]])
    dropped = 0
    while excess > 0 and dropped < len(starts) - 1:
        excess -= size(older[starts[dropped] : starts[dropped + 1]])
        dropped += 1
    if dropped:
        note = f"\n\n[{dropped} of your earlier turns are left out, to fit your context.]"
        ticket = {**ticket, "content": ticket["content"] + note}
    kept = [ticket, *older[starts[dropped] :]]
    room = limit - size(kept)
    length = max((len(text) for turn in last for text in _texts(turn).values()), default=0)
    cut = last
    while size(cut) > room and length > _OLD_TEXT:
        length = max(length * 3 // 4, _OLD_TEXT)
        cut = [_shortened(turn, length) for turn in last]
    return [*kept, *cut]


def _texts(turn: Message) -> dict[str, str]:
    return {name: turn[name] for name in _TEXTS if isinstance(turn.get(name), str)}


def _shortened(turn: Message, length: int) -> Message:
    short, half = dict(turn), length // 2
    for name, text in _texts(turn).items():
        cut = f"{text[:half]}\n[{len(text) - 2 * half} characters are left out]\n{text[-half:]}"
        short[name] = min(text, cut, key=len)
    return short
