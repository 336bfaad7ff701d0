"""The REST routes that act on an episode."""

from typing import Final

from fastapi import APIRouter, Request
from pydantic import Field

from linuxops_env.models import Action, Grade, Record, ResetOptions, State, Step, StepResult
from linuxops_env.server.episodes import Episodes
from linuxops_env.server.gate import client_of
from linuxops_env.server.logbook import LostStep
from linuxops_env.server.naming import COOKIE, HEADER, Retriable, named_session
from linuxops_env.server.openapi import described, errors
from linuxops_env.server.origins import is_foreign
from linuxops_env.server.refusals import Invalid, Unnamed
from linuxops_env.server.sessions import Session
from linuxops_env.server.wire import Json, JsonReply, read_object, validated

_CHMOD: Final = {"command": "chmod", "args": {"path": "/etc/shadow", "mode": "640"}}
_STEP_EXAMPLES: Final[dict[str, Json]] = {
    "structured": {"action": _CHMOD},
    "shell": {"action": {"command": "bash", "args": {"script": "ls -l /etc/shadow"}}},
    "bare": {"command": "submit"},
}
_RESET_EXAMPLES: Final[dict[str, Json]] = {
    "default": {},
    "chosen": {"task_id": "log_audit", "seed": 7, "view": "blind"},
}


class Names(Record):
    session_id: str | None = Field(default=None, description="The same as the header.")


class ResetRequest(ResetOptions, Names):
    """Every field is optional, and so is the body."""


class StepRequest(Names, Retriable):
    action: Action
    timeout_s: float | None = Field(
        default=None, gt=0, exclude=True, description="Accepted for OpenEnv clients; ignored."
    )


class BareStepRequest(Action, Names, Retriable):
    """An action without the wrapper."""


class Started(StepResult):
    session_id: str = Field(description="Names this session in later calls. Keep it secret.")


class Closed(Record):
    closed: bool = True


def _started(session: Session, result: StepResult) -> JsonReply:
    return JsonReply(Started(**dict(result), session_id=session.id), headers={HEADER: session.id})


def _on_session(*statuses: int) -> Json:
    """Describes a route that takes a session and nothing else."""
    responses = errors(*sorted((400, 404, 413, 422, 503, *statuses)))
    return {"responses": responses, "openapi_extra": described(session=True)}


def rest_routes(episodes: Episodes) -> APIRouter:
    router = APIRouter(tags=["Episode"])
    limit = episodes.settings.max_request_bytes

    async def addressed(request: Request) -> tuple[Session, Json]:
        """The session that the request means, and the rest of its body."""
        body = await read_object(request, limit)
        named = named_session(request, body.pop("session_id", None))
        # SameSite would still let a page on another port or subdomain send the cookie.
        session_id = named or (None if is_foreign(request) else request.cookies.get(COOKIE))
        if not session_id:
            raise Unnamed(
                f"no session is named: POST /reset, then send its session_id as the {HEADER} "
                "header, as a session_id query or body field, or keep the cookie that it sets"
            )
        return await episodes.find(session_id), body

    async def session_of(request: Request) -> Session:
        session, body = await addressed(request)
        validated(Names, body)
        return session

    @router.post(
        "/reset",
        response_model=Started,
        responses=errors(400, 404, 413, 422, 503),
        openapi_extra=described(
            ResetRequest, examples=_RESET_EXAMPLES, required=False, session=True
        ),
    )
    async def reset(request: Request) -> JsonReply:
        """Start an episode, in a new session unless one is named. A cookie does not name one."""
        body = await read_object(request, limit)
        session_id = named_session(request, body.pop("session_id", None))
        if misplaced := [
            name for name in ResetOptions.model_fields if name in request.query_params
        ]:
            raise Invalid(f"send {', '.join(misplaced)} in the JSON body, not in the query")
        options = validated(ResetOptions, body)
        if session_id is None:
            session, result = await episodes.start(options, client_of(request))
        else:
            session = await episodes.find(session_id)
            result = await episodes.reset(session, options, client_of(request))
        reply = _started(session, result)
        reply.set_cookie(COOKIE, session.id, httponly=True, samesite="strict")
        return reply

    @router.post(
        "/step",
        response_model=StepResult,
        responses=errors(400, 404, 409, 413, 422, 503),
        openapi_extra=described(
            StepRequest, BareStepRequest, examples=_STEP_EXAMPLES, session=True
        ),
    )
    async def step(request: Request) -> JsonReply:
        """Take one step. /schema lists the commands and their arguments.

        An unknown command or bad arguments make a failed step: 200, with `observation.error` set.
        """
        session, body = await addressed(request)
        retry = validated(Retriable, {"request_id": body.pop("request_id", None)})
        wrapped = "action" in body
        action = validated(StepRequest, body).action if wrapped else validated(Action, body)
        return JsonReply(await episodes.step(session, action, retry.request_id))

    @router.get("/state", response_model=State, **_on_session(409))
    async def state(request: Request) -> JsonReply:
        """Where the episode stands, with its latest observation. Costs no step."""
        return JsonReply(await episodes.state(await session_of(request)))

    @router.get("/grader", response_model=Grade, **_on_session(409))
    async def grader(request: Request) -> JsonReply:
        """The score with its checks and penalties.

        Before the end it holds no expected value, and in the blind view no score and no checks.
        """
        return JsonReply(await episodes.grade(await session_of(request)))

    @router.get("/history", response_model=list[Step | LostStep], **_on_session(409))
    async def history(request: Request) -> JsonReply:
        """The steps so far, oldest first."""
        return JsonReply(await episodes.history(await session_of(request)))

    @router.post("/fork", response_model=Started, **_on_session(409))
    async def fork(request: Request) -> JsonReply:
        """Copy the episode as it stands into a new session. The cookie stays with the original."""
        return _started(*await episodes.fork(await session_of(request), client_of(request)))

    @router.delete("/session", response_model=Closed, **_on_session())
    async def close_session(request: Request) -> JsonReply:
        """Free a session now, without waiting for it to expire."""
        session = await session_of(request)
        await episodes.close(session)
        reply = JsonReply(Closed())
        if request.cookies.get(COOKIE) == session.id:
            reply.delete_cookie(COOKIE)
        return reply

    return router
