"""The ways to say no. Each has an HTTP status, an OpenEnv error code and a JSON-RPC code."""

import logging
from collections.abc import Mapping
from typing import ClassVar

from linuxops_env.models import EpisodeError
from linuxops_env.server import metrics

logger = logging.getLogger(__name__)


class Refusal(Exception):
    """The message is for the client, and the session is as it was before the request."""

    status: ClassVar[int] = 400
    code: ClassVar[str]
    rpc_code: ClassVar[int] = -32602
    # For a refusal that waiting may cure.
    retry_seconds: int | None = None

    def __init__(self, message: str, details: Mapping[str, object] | None = None) -> None:
        super().__init__(message)
        self.details = details or {}


class NotJson(Refusal):
    code, rpc_code = "INVALID_JSON", -32700


class Invalid(Refusal):
    status, code = 422, "VALIDATION_ERROR"


class TooLarge(Invalid):
    status, rpc_code = 413, -32600


class TooSlow(Invalid):
    status, rpc_code = 408, -32600


class Reused(Invalid):
    status = 409

    def __init__(self, step: int) -> None:
        super().__init__(f"this request_id was step {step}, whose action was another")


class NotFound(Invalid):
    status = 404


class OutOfRange(Invalid):
    status = 400


class NotRpc(Invalid):
    rpc_code = -32600


class Mismatch(Invalid):
    status, rpc_code = 400, -32020


class UnsupportedVersion(Invalid):
    status, rpc_code = 400, -32022


class UnknownType(Refusal):
    code, rpc_code = "UNKNOWN_TYPE", -32601


class Unnamed(Refusal):
    code = "SESSION_ERROR"


class UnknownSession(Refusal):
    status, code = 404, "SESSION_ERROR"

    def __init__(self) -> None:
        super().__init__(
            "no such session: it expired, was closed, or ended and gave up its room; "
            "reset without a session id to start a new one"
        )


class NotRunning(Refusal):
    status, code, rpc_code = 409, "EXECUTION_ERROR", -32000


class Unreplayable(Refusal):
    status, code, rpc_code = 409, "SESSION_ERROR", -32000

    def __init__(self, cause: str) -> None:
        super().__init__(f"this episode cannot go on here: {cause}; its log is untouched")
        self.cause = cause


class Busy(Refusal):
    status, code, rpc_code, retry_seconds = 503, "UNAVAILABLE", -32000, 1

    def __init__(self, cause: str) -> None:
        super().__init__(f"{cause}; try again")


class StoreDown(Refusal):
    status, code, rpc_code, retry_seconds = 503, "UNAVAILABLE", -32000, 1

    def __init__(self) -> None:
        super().__init__(
            "the store did not confirm this call (the server's log has the cause); try again, "
            "and give a step a request_id so that it is applied once"
        )


class Unauthorized(Refusal):
    status, code, rpc_code = 401, "UNAUTHORIZED", -32000


class ForeignPage(Refusal):
    status, code, rpc_code = 403, "UNAUTHORIZED", -32000


class TooFast(Refusal):
    status, code, rpc_code = 429, "RATE_LIMITED", -32000

    def __init__(self, rate: str, wait: int) -> None:
        super().__init__(
            f"one client may send {rate} (LINUXOPS_RATE_LIMIT); try again in {wait} s",
            {"retry_after": wait},
        )
        self.retry_seconds = wait


class NoRoom(Refusal):
    status, code, rpc_code, retry_seconds = 503, "CAPACITY_REACHED", -32000, 5


class Crowded(NoRoom):
    status = 429

    def __init__(self, limit: int, what: str = "running sessions") -> None:
        super().__init__(
            f"one client may have {limit} {what}; close one, retry later, or raise "
            "LINUXOPS_MAX_SESSIONS_PER_CLIENT",
            {"active_sessions": limit, "max_sessions": limit},
        )


class NoRealRoom(NoRoom):
    def __init__(self, limit: int) -> None:
        super().__init__(
            f"all {limit} places on the real back end are taken; end or close such an episode, "
            "retry later, or raise LINUXOPS_MAX_REAL_SESSIONS",
            {"active_sessions": limit, "max_sessions": limit},
        )


class Full(NoRoom):
    def __init__(self, limit: int) -> None:
        super().__init__(
            f"the server is full: all {limit} sessions are live; close one, retry later, "
            "or raise LINUXOPS_MAX_SESSIONS",
            {"active_sessions": limit, "max_sessions": limit},
        )


class NoMemory(NoRoom):
    def __init__(self) -> None:
        super().__init__(
            "the server's memory budget is spent; close an episode, retry later, or raise "
            "LINUXOPS_MAX_MEMORY_BYTES",
            {"retry_after": self.retry_seconds},
        )


class InternalError(Refusal):
    status, code, rpc_code = 500, "EXECUTION_ERROR", -32603


def refusal_for(error: Exception) -> Refusal:
    """What to tell the client. A fault of ours is logged, and its text stays on the server."""
    if isinstance(error, Refusal):
        refusal = error
    elif isinstance(error, EpisodeError):
        refusal = NotRunning(str(error))
    else:
        logger.error("a request failed", exc_info=error)
        refusal = InternalError("the environment failed; the server's log has the cause")
    if isinstance(refusal, StoreDown | Unreplayable):
        logger.warning("a stored session failed", extra={"cause": str(error.__cause__ or error)})
    metrics.REFUSALS.labels(refusal.code).inc()
    return refusal
