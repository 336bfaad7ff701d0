"""One request to a model's endpoint, which carries nothing that was meant for another."""

import email.utils
import os
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, Final, NamedTuple

import httpx

from linuxops_env._version import __version__
from linuxops_env.agents.addresses import certificates, http_url, is_loopback

_CONNECT_SECONDS: Final = 20
_OPENAI: Final = "https://api.openai.com/v1"
_PLAIN_HEADERS: Final = {
    *("host", "connection", "user-agent", "authorization"),
    *("accept", "accept-encoding", "content-length", "content-type"),
    # The SDK reads this one back.
    "x-stainless-raw-response",
    # By this one verifiers knows a repeated request from a new turn.
    "x-stainless-retry-count",
}


class Answer(NamedTuple):
    status: int
    body: str
    retry_after: float | None = None


def drop_ambient_headers(request: Any) -> None:
    """The SDK adds OPENAI_CUSTOM_HEADERS and the organisation and project, whatever the host."""
    for name in set(request.headers) - _PLAIN_HEADERS:
        del request.headers[name]


def _is_openai(url: httpx.URL) -> bool:
    """Whether the SDK's variables were set with this address in mind."""
    with suppress(ValueError):
        meant = http_url(os.environ.get("OPENAI_BASE_URL") or _OPENAI)
        return (url.scheme, url.netloc) == (meant.scheme, meant.netloc)
    return False


def _retry_after(headers: Mapping[str, str]) -> float | None:
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        with suppress(KeyError, ValueError):
            if (seconds := float(headers[name]) * unit) >= 0:
                return seconds
    with suppress(KeyError, ValueError):
        when = email.utils.parsedate_to_datetime(headers["retry-after"])
        return max(when.timestamp() - time.time(), 0)
    return None


class Transport:
    """Safe to share among threads."""

    def __init__(self, base_url: str, key: str | None, timeout: float) -> None:
        # Only now, since it takes longer to import than the whole simulation.
        import openai

        url, self._timeout = http_url(base_url), timeout
        # With no key the client would send OPENAI_API_KEY to whichever endpoint this is.
        key = key or "none"
        self._client = openai.OpenAI(
            base_url=str(url.copy_with(query=None)),
            default_query=dict(url.params),
            api_key=key,
            default_headers={
                "Authorization": f"Bearer {key}",
                "User-Agent": f"linuxops-env/{__version__}",
            },
            max_retries=0,
            timeout=openai.Timeout(timeout, connect=_CONNECT_SECONDS),
            http_client=openai.DefaultHttpxClient(
                trust_env=not is_loopback(url),
                verify=certificates(),
                event_hooks={"request": [] if _is_openai(url) else [drop_ambient_headers]},
            ),
        )

    def close(self) -> None:
        self._client.close()

    def send(self, request: dict[str, Any], options: Mapping[str, Any]) -> Answer:
        """Raises TimeoutError or ConnectionError when there is no whole answer."""
        import openai

        deadline, body = time.monotonic() + self._timeout, bytearray()
        create = self._client.chat.completions.with_streaming_response.create
        try:
            with create(**request, extra_body=options) as response:
                # Gateways send blanks while the model thinks, so no single read takes long.
                for chunk in response.iter_bytes():
                    body += chunk
                    if time.monotonic() > deadline:
                        raise TimeoutError
        except openai.APIStatusError as error:
            refusal = error.response
            return Answer(refusal.status_code, refusal.text, _retry_after(refusal.headers))
        # A body that breaks off raises whatever this version of the SDK's HTTP library does.
        except Exception as error:
            if time.monotonic() >= deadline:
                raise TimeoutError from None
            raise ConnectionError(str(error.__cause__ or error)) from None
        text = body.decode(errors="replace")
        return Answer(response.status_code, text, _retry_after(response.headers))
