"""An episode on a server, over REST."""

from contextlib import closing, suppress
from typing import Any, Final, TypeVar

import httpx
import tenacity
from pydantic import BaseModel, ValidationError

from linuxops_env.actions import CommandSet
from linuxops_env.agents.addresses import certificates, http_url, is_loopback, public_url
from linuxops_env.models import (
    Action,
    Backend,
    Family,
    Grade,
    Observation,
    StepResult,
    TaskInfo,
    View,
)
from linuxops_env.tasks.catalog import Catalog

_TIMEOUT_SECONDS: Final = 120
_BUSY_RETRIES: Final = 6
_Reply = TypeVar("_Reply", bound=BaseModel)


class ServerError(RuntimeError):
    """The server could not be reached, refused the call, or is not one of ours."""


class _BusyError(ServerError):
    """The server has no room now, and will have when other episodes end."""


class _Tasks(BaseModel):
    tasks: list[TaskInfo]


class _Metadata(BaseModel):
    version: str


class _Opened(BaseModel):
    observation: Observation
    session_id: str


def commands_of(task_id: str, family: Family, catalog: Catalog) -> CommandSet:
    """A task that only a server or a record knows takes the commands of its family."""
    known = {task.info.task_id: task for task in catalog}
    return (known.get(task_id) or next(t for t in catalog if t.info.family == family)).commands


class RemoteEnv:
    """Holds one session at a time. Like `LinuxOpsEnv`, it can be reset again after `close`."""

    def __init__(
        self,
        url: str,
        *,
        view: View | None = None,
        backend: Backend | None = None,
        max_steps: int | None = None,
    ) -> None:
        self._url = http_url(url)
        options = {"view": view, "backend": backend, "max_steps": max_steps}
        self._options = {name: value for name, value in options.items() if value is not None}
        self._client: httpx.Client | None = None
        self._session: dict[str, str] = {}

    def tasks(self) -> list[TaskInfo]:
        return self._call(_Tasks, "GET", "/tasks").tasks

    def release(self) -> str:
        return self._call(_Metadata, "GET", "/metadata").version

    @tenacity.retry(
        retry=tenacity.retry_if_exception_type(_BusyError),
        wait=tenacity.wait_exponential_jitter(),
        stop=tenacity.stop_after_attempt(1 + _BUSY_RETRIES),
        reraise=True,
    )
    def reset(self, task_id: str, seed: int) -> StepResult:
        request = {"task_id": task_id, "seed": seed, **self._options}
        opened = self._call(_Opened, "POST", "/reset", request)
        self._session = {"X-Session-Id": opened.session_id}
        return StepResult(observation=opened.observation, reward=None, done=False)

    def step(self, action: Action) -> StepResult:
        return self._call(StepResult, "POST", "/step", {"action": action.model_dump(mode="json")})

    def grade(self) -> Grade:
        return self._call(Grade, "GET", "/grader")

    def close(self) -> None:
        client, session = self._client, self._session
        self._client, self._session = None, {}
        if client is not None:
            # A session that cannot be freed expires by itself.
            with closing(client), suppress(httpx.HTTPError):
                if session:
                    client.delete("/session", headers=session)

    def _call(
        self, reply: type[_Reply], method: str, path: str, body: dict[str, Any] | None = None
    ) -> _Reply:
        if self._client is None:
            self._client = httpx.Client(
                base_url=self._url,
                timeout=_TIMEOUT_SECONDS,
                trust_env=not is_loopback(self._url),
                verify=certificates(),
            )
        server = f"the server at {public_url(str(self._url))}"
        try:
            response = self._client.request(method, path, json=body, headers=self._session)
        except httpx.HTTPError as error:
            raise ServerError(f"cannot reach {server}: {error or type(error).__name__}") from None
        if not response.is_success:
            said = " ".join(response.text.split())[:500]
            kind = _BusyError if response.status_code in (429, 503) else ServerError
            raise kind(f"{server} answered {path} with {response.status_code}: {said}")
        try:
            return reply.model_validate_json(response.content)
        except ValidationError:
            raise ServerError(
                f"{server} did not answer {path} as this release of linuxops-env does"
            ) from None
