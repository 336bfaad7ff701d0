"""A model behind an OpenAI-compatible endpoint: when to ask again, and when to give up."""

import json
import logging
import random
from collections.abc import Mapping, Sequence
from typing import Any, Final, Protocol

import tenacity

from linuxops_env.agents import complaints, finishes
from linuxops_env.agents.addresses import http_url, public_url
from linuxops_env.agents.complaints import FailureCause
from linuxops_env.agents.completions import Message, Reply, read_completion
from linuxops_env.agents.transport import Answer, Transport

logger = logging.getLogger(__name__)
RETRIES: Final = 6
TIMEOUT_SECONDS: Final = 1800
LONGEST_WAIT_SECONDS: Final = 900
# Each try that times out may be paid for in full.
_TIMEOUT_RETRIES: Final = 1
_NOTICEABLE_SECONDS: Final = 30
_SHORTEST_KEY: Final = 8
_LONGEST_WORD: Final = 15
_NEEDED_FIELDS: Final = {"role", "content", "tool_calls", "tool_call_id", "id", "type", "function"}


class ModelError(RuntimeError):
    """The endpoint gave no reply, and trying again at once will not help."""


class SetupError(ModelError):
    """The key, the model's name or the address is wrong, so no episode can be played."""


class BlockedError(ModelError):
    """The endpoint's moderation stopped this conversation, and may let others pass."""


class ToolsRefusedError(ModelError):
    """The endpoint or the model takes no tools."""


class ContextFullError(ModelError):
    """The conversation no longer fits the model."""


class TooLargeError(ContextFullError):
    """A shorter request may pass, but the limit may be the endpoint's and not the model's."""


class _PassingError(Exception):
    """Asking again may help. A cause of None is a timeout."""

    def __init__(
        self, said: str, cause: FailureCause | None, retry_after: float | None = None
    ) -> None:
        super().__init__(said)
        self.cause, self.retry_after = cause, retry_after


class Model(Protocol):
    def reply(self, messages: Sequence[Message], tools: Sequence[dict[str, Any]]) -> Reply: ...


def _fault_in(attempt: tenacity.RetryCallState) -> _PassingError:
    fault = attempt.outcome and attempt.outcome.exception()
    assert isinstance(fault, _PassingError)
    return fault


def _wait(attempt: tenacity.RetryCallState) -> float:
    fault = _fault_in(attempt)
    if fault.retry_after is not None:
        return fault.retry_after
    # Rate limits count by the minute, so those waits add up to more than one.
    first, longest = (1, 32) if fault.cause is FailureCause.RATE_LIMIT else (0.5, 8)
    return tenacity.wait_exponential(first, longest)(attempt) * random.uniform(1, 1.25)


def _announce(attempt: tenacity.RetryCallState) -> None:
    if attempt.upcoming_sleep >= _NOTICEABLE_SECONDS:
        logger.warning("waiting %.0f s, since %s", attempt.upcoming_sleep, _fault_in(attempt))


def _without(fields: set[str], message: Message) -> Message:
    kept = {name: value for name, value in message.items() if name not in fields}
    if "tool_calls" in kept:
        kept["tool_calls"] = [_without(fields, call) for call in kept["tool_calls"]]
    return kept


class ChatModel:
    """`options` are further fields of each request. Safe to share among threads."""

    def __init__(
        self,
        base_url: str,
        name: str,
        key: str | None,
        options: Mapping[str, Any] | None = None,
        timeout: float = TIMEOUT_SECONDS,
    ) -> None:
        self._shown_url, self._name, self._options = public_url(base_url), name, options or {}
        self._transport, self._timeout = Transport(base_url, key, timeout), timeout
        url = http_url(base_url)
        in_query = [value for field, value in url.params.items() if "version" not in field]
        self._secrets = [s for s in (key, url.password, *in_query) if s]
        self._unwanted: set[str] = set()
        self._has_answered = False

    def close(self) -> None:
        self._transport.close()

    def reply(self, messages: Sequence[Message], tools: Sequence[dict[str, Any]]) -> Reply:
        timeouts = 0

        def is_hopeless(attempt: tenacity.RetryCallState) -> bool:
            nonlocal timeouts
            timeouts += _fault_in(attempt).cause is None
            return (
                attempt.attempt_number > RETRIES
                or attempt.upcoming_sleep > LONGEST_WAIT_SECONDS
                or timeouts > _TIMEOUT_RETRIES
            )

        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(_PassingError),
            wait=_wait,
            stop=is_hopeless,
            before_sleep=_announce,
            retry_error_callback=_give_up,
        )
        return retrying(self._try, messages, tools)

    def _try(self, messages: Sequence[Message], tools: Sequence[dict[str, Any]]) -> Reply:
        unwanted, options = set(self._unwanted), dict(self._options)
        if "max_tokens" in unwanted:
            options.setdefault("max_completion_tokens", options.pop("max_tokens"))
        sent = [_without(unwanted, message) for message in messages]
        request = {"model": self._name, "messages": sent, **({"tools": tools} if tools else {})}
        answer = self._send(request, options)
        if answer.status < 300:
            return self._read(answer)
        cause = complaints.cause_of(answer.status, answer.body, sent_tools=bool(tools))
        calls = [call for message in sent for call in message.get("tool_calls", ())]
        optional = set().union(*sent, *calls, options.keys() & {"max_tokens"}) - _NEEDED_FIELDS
        if cause is not FailureCause.CONTEXT and (
            new := complaints.unwanted_fields(answer.body, optional)
        ):
            self._do_without(new)
            return self._try(messages, tools)
        raise self._refusal(cause, answer)

    def _do_without(self, fields: set[str]) -> None:
        for field in sorted(fields - self._unwanted - {"max_tokens"}):
            logger.warning("%s refuses its own %s, so it is not sent back", self._shown_url, field)
        self._unwanted |= fields

    def _send(self, request: dict[str, Any], options: Mapping[str, Any]) -> Answer:
        try:
            return self._transport.send(request, options)
        except TimeoutError:
            said = f"{self._shown_url} gave no reply in {self._timeout:g} s; see --timeout"
            raise _PassingError(said, None) from None
        except ConnectionError as error:
            said = f"cannot reach {self._shown_url}: {self._quote(str(error))}"
            raise _PassingError(said, FailureCause.PASSING) from None

    def _read(self, answer: Answer) -> Reply:
        if error := complaints.error_within(answer.body):
            cause = complaints.cause_of(answer.status, error, sent_tools=False)
            raise self._refusal(cause, answer._replace(body=error))

        def faulty(what: str, cause: FailureCause = FailureCause.PASSING) -> _PassingError:
            said = f"{self._shown_url} {what}: {self._quote(answer.body)}"
            return _PassingError(said, cause, answer.retry_after)

        # A placeholder such as "password" must not be taken out of the model's commands.
        secrets = [s for s in self._secrets if not s.isalpha() or len(s) > _LONGEST_WORD]
        try:
            reply = read_completion(_hidden(secrets, answer.body))
        except (ValueError, RecursionError):
            raise faulty("did not answer with a chat completion") from None
        if finishes.is_fault(reply.finish_reason):
            raise faulty(f"broke off its reply, with finish_reason {reply.finish_reason!r}")
        if finishes.is_out_of_context(reply.finish_reason) and not reply.calls:
            raise self._refusal(FailureCause.CONTEXT, answer)
        is_empty = not (reply.text or reply.calls or reply.extras.get("refusal"))
        never_began = reply.completion_tokens == 0 and not reply.reasoning
        if is_empty and (never_began or not reply.finish_reason):
            if finishes.is_cut_off(reply.finish_reason):
                raise faulty("left the model no room to write", FailureCause.PERHAPS_CONTEXT)
            if not finishes.is_filtered(reply.finish_reason):
                raise faulty("answered before the model had")
        self._has_answered = True
        return reply

    def _refusal(self, cause: FailureCause, answer: Answer) -> Exception:
        said = f"{self._shown_url} answered {answer.status}: {self._quote(answer.body)}"
        wrong_model = f"the model {self._name!r} was refused; check MODEL_NAME and API_BASE_URL"
        # A key that has been accepted is not what a 403 objects to.
        if cause is FailureCause.KEY and (answer.status != 403 or not self._has_answered):
            if not self._secrets:
                return SetupError(f"the endpoint wants a key; set API_KEY. {said}")
            return SetupError(f"the key was refused; check API_KEY or HF_TOKEN. {said}")
        errors: dict[FailureCause, Exception] = {
            FailureCause.KEY: BlockedError(f"the request was forbidden. {said}"),
            FailureCause.BLOCKED: BlockedError(f"the request was blocked. {said}"),
            FailureCause.CONTEXT: ContextFullError(
                f"the conversation is too long for the model. {said}"
            ),
            FailureCause.TOO_LARGE: TooLargeError(
                f"the request is too large for the endpoint. {said}"
            ),
            FailureCause.NO_TOOLS: ToolsRefusedError(said),
            FailureCause.NOT_FOUND: SetupError(f"{wrong_model}. {said}"),
            FailureCause.MODEL: ModelError(f"{wrong_model}. {said}"),
            FailureCause.NO_CREDIT: ModelError(f"the account has no credit left. {said}"),
            FailureCause.OTHER: ModelError(said),
        }
        return errors.get(cause) or _PassingError(said, cause, answer.retry_after)

    def _quote(self, body: str) -> str:
        return " ".join(_hidden(self._secrets, body).split())[:400]


def _give_up(attempt: tenacity.RetryCallState) -> Reply:
    fault, retries = _fault_in(attempt), attempt.attempt_number - 1
    if attempt.upcoming_sleep > LONGEST_WAIT_SECONDS:
        raise ModelError(
            f"gave up, since the endpoint asks for a wait of {attempt.upcoming_sleep:.0f} s, "
            f"and we wait {LONGEST_WAIT_SECONDS} s at most. {fault}"
        )
    confirmed: dict[FailureCause | None, type[ModelError]] = {
        FailureCause.PERHAPS_NO_TOOLS: ToolsRefusedError,
        FailureCause.PERHAPS_CONTEXT: TooLargeError,
    }
    kind = confirmed.get(fault.cause, ModelError)
    raise kind(f"gave up after {retries} {'retry' if retries == 1 else 'retries'}. {fault}")


def _hidden(secrets: Sequence[str], text: str) -> str:
    """Some endpoints echo the key. A short one is a placeholder, and may be part of any word."""
    for secret in secrets:
        if len(secret) >= _SHORTEST_KEY:
            for spelling in (secret, json.dumps(secret)[1:-1], secret.replace("/", r"\/")):
                text = text.replace(spelling, "[key]")
    return text
