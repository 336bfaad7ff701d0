"""What an endpoint means when it gives no reply. Providers agree on neither status nor words."""

import json
import re
from collections.abc import Collection, Iterator
from enum import Enum, auto
from typing import Final


class FailureCause(Enum):
    KEY = auto()
    NOT_FOUND = auto()
    MODEL = auto()
    BLOCKED = auto()
    NO_CREDIT = auto()
    RATE_LIMIT = auto()
    CONTEXT = auto()
    # An empty reply, which older vLLM gives for a prompt that is too long.
    PERHAPS_CONTEXT = auto()
    # In bytes, by a proxy's rule and not the model's.
    TOO_LARGE = auto()
    NO_TOOLS = auto()
    # It speaks of tools, and does not say that it takes none.
    PERHAPS_NO_TOOLS = auto()
    PASSING = auto()
    OTHER = auto()


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.IGNORECASE)


# Other fields may quote the request or the model, and so hold any words at all.
_OWN_FIELDS: Final = {
    *("error", "errors", "detail", "details", "metadata", "raw", "choices", "innererror"),
    *("message", "msg", "code", "type", "error_type", "status", "param", "loc", "title"),
}
_BLOCKED: Final = _any_of(
    "moderation|flagged|guardrail|inappropriate content|safety (system|check)|usage (polic|guid)",
    "content.?(filter|policy|management|violat)",
)
_NO_CREDIT: Final = _any_of("insufficient.(quota|credit|balance)|credit balance")
_RATE_LIMIT: Final = _any_of(
    r"rate.?limit|too many requests|per.(min|hour|day)|\b[tr]p[md]\b|throttl|please wait|quota"
)
_BAD_KEY: Final = _any_of(
    "api.key[^.]{0,12}(not valid|invalid|expired)|(invalid|incorrect).api.key"
)
_CONTEXT_NAMED: Final = _any_of(r"context.?(length|size|window|limit)|\bn_ctx\b")
# The slots of llama.cpp share a cache, and all of them fail so when it fills.
_SHARED_CACHE: Final = _any_of("context size has been exceeded")
_TOO_LARGE: Final = _any_of("(request|payload|body)[^.]{0,20}too.large|payload size exceeds")
_TOO_LONG: Final = _any_of(
    r"(exceed|maximum|(long|larg|great)er than)[^.]{0,60}context.(length|size|window|limit)",
    "context.(length|size|window|limit).?exceed|context.overflow",
    r"(prompt|input|conversation|message)[^.]{0,40}\btoo.(long|large)|request is too long",
    r"(prompt|input|messages?)[ _](token|length|text)[^.]{0,60}(exceed|limit is|longer than)",
    r"too many (\w+ ){0,2}(tokens|bytes)",
    r"max(imum)?[ _](model|prompt|input|sequence|seq|allowed)[ _]len",
    r"(prompt|input|request)[^.]{0,40}exceed[^.]{0,40}(token.limit|max\w* (\w+ ){0,2}(len|tokens))",
    "reduce the length|range of input length|current length is|tokens_limit_reached",
    "expected maxLength|length limit exceeded",
    # TGI.
    r"inputs`? (tokens|must have less)|max_new_tokens`? must be <=",
    # vLLM, when the prompt leaves no room for a reply.
    "max_tokens must be at least 1, got (-|0)",
)
_TOOLS: Final = _any_of(r"\btool|function.?call|\bfunctions\b")
# The endpoint takes tools, and could not make sense of this one call.
_BAD_CALL: Final = _any_of(
    "tool_use_failed|failed_generation|failed to (call|parse|generate)|malformed|error parsing",
    "tool call validation|invalid sequence",
)
_UNWANTED: Final = _any_of(
    "unsupported|(not|n't) (currently |be )?(support|allowed|permitted|enabled|available)",
    r"that supports? |requires --|un(known|recognized|expected) |extra_forbidden|\bremove\b",
)
_WANTED: Final = _any_of("must be passed|missing")
_MODEL: Final = _any_of(
    r"model_not_|(unknown|invalid|no such|unsupported|not a valid) model",
    r"\bmodel\b.{0,120}(not exist|not found|not supported by|decommissioned|not a chat)",
)


def _parsed(body: str) -> object:
    try:
        return json.loads(body)
    except (ValueError, RecursionError):
        return body


def _own_words(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list):
        for item in value:
            yield from _own_words(item)
    elif isinstance(value, dict):
        yield from _own_words([item for name, item in value.items() if name.lower() in _OWN_FIELDS])


def _words(body: str) -> str:
    return ". ".join(_own_words(_parsed(body)))


def error_within(body: str) -> str | None:
    """A gateway that has already answered 200 puts its provider's error in the body."""
    found = _parsed(body)
    if not isinstance(found, dict):
        return None
    choices = found.get("choices")
    for part in (found, *(choices[:1] if isinstance(choices, list) else ())):
        if isinstance(part, dict) and (error := part.get("error")):
            return json.dumps({"error": error})
    return None


def cause_of(status: int, body: str, *, sent_tools: bool) -> FailureCause:
    words = _words(body)
    is_page = body.lstrip().startswith("<")
    about_tools = sent_tools and not is_page and _TOOLS.search(words)
    # A server's own failure may name the context, among much else.
    too_long = _TOO_LONG.search(words) or (400 <= status < 500 and _CONTEXT_NAMED.search(words))
    # The first that holds is the cause.
    causes = {
        FailureCause.NO_CREDIT: status == 402 or _NO_CREDIT.search(words),
        FailureCause.RATE_LIMIT: status == 429 or (status != 401 and _RATE_LIMIT.search(words)),
        # Firewalls answer with a web page when they take a command for an attack.
        FailureCause.BLOCKED: (status < 500 and _BLOCKED.search(words))
        or (status == 403 and is_page),
        FailureCause.CONTEXT: too_long and status != 401 and not _SHARED_CACHE.search(words),
        FailureCause.TOO_LARGE: status == 413 or _TOO_LARGE.search(words),
        FailureCause.KEY: status in (401, 403) or (status == 400 and _BAD_KEY.search(words)),
        FailureCause.PASSING: _BAD_CALL.search(words) and about_tools,
        FailureCause.NO_TOOLS: about_tools and _UNWANTED.search(words),
        FailureCause.NOT_FOUND: status == 404,
        FailureCause.PERHAPS_NO_TOOLS: about_tools and status < 500,
        FailureCause.MODEL: status < 500 and _MODEL.search(words),
        FailureCause.OTHER: 300 <= status < 500 and status not in (408, 409, 424, 498),
    }
    return next((cause for cause, holds in causes.items() if holds), FailureCause.PASSING)


def unwanted_fields(body: str, sent: Collection[str]) -> set[str]:
    """Those among `sent` that the endpoint says it does not take."""
    words = _words(body)
    if _WANTED.search(words) or not _UNWANTED.search(words):
        return set()
    return set(re.findall(r"\w+", words)).intersection(sent)
