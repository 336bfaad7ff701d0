"""Bytes to checked values and back, the same way on every transport."""

import asyncio
import json
from typing import Any, Final, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import PydanticSerializationError, from_json, to_json
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from linuxops_env.actions import explain
from linuxops_env.server.refusals import Invalid, NotJson, Refusal, TooLarge, TooSlow, Unauthorized

# Validation costs by the value and runs on the event loop, so bytes alone are too loose a bound.
MAX_JSON_VALUES: Final = 20_000
BODY_SECONDS: Final = 60

Json = dict[str, Any]
ModelT = TypeVar("ModelT", bound=BaseModel)


def _check_size(size: int, limit: int) -> None:
    if size > limit:
        raise TooLarge(f"the request is larger than the limit of {limit} bytes")


def _check_value_count(document: object) -> None:
    values = [document]
    for value in values:
        if isinstance(value, dict | list):
            if len(values) + len(value) > MAX_JSON_VALUES:
                raise TooLarge(f"the request holds more than {MAX_JSON_VALUES} JSON values")
            values.extend(value.values() if isinstance(value, dict) else value)


def decode(raw: bytes, limit: int) -> Any:
    """Strict JSON: NaN, lone surrogates and deep nesting are refused here."""
    _check_size(len(raw), limit)
    try:
        document = from_json(raw, allow_inf_nan=False)
    except ValueError as error:
        raise NotJson(f"the request is not valid JSON: {error}") from None
    if len(raw) > MAX_JSON_VALUES:
        _check_value_count(document)
    return document


async def read_body(request: Request, limit: int) -> bytes:
    body, declared = bytearray(), request.headers.get("content-length", "")
    if declared.isdecimal() and len(declared) < 20:
        _check_size(int(declared), limit)
    try:
        async with asyncio.timeout(BODY_SECONDS):
            async for chunk in request.stream():
                body += chunk
                _check_size(len(body), limit)
    except TimeoutError:
        raise TooSlow(f"the body did not arrive within {BODY_SECONDS} seconds") from None
    except ClientDisconnect:
        raise NotJson("the client left before the request was complete") from None
    return bytes(body)


async def read_object(request: Request, limit: int) -> Json:
    """The body, whatever its content type says. No body, or null, is an empty object."""
    body = await read_body(request, limit)
    document = decode(body, limit) if body.strip() else None
    if not isinstance(document, dict | None):
        raise Invalid("the body must be a JSON object")
    return document or {}


def validated(model: type[ModelT], value: object) -> ModelT:
    try:
        return model.model_validate(value)
    except ValidationError as error:
        fields = ", ".join(name for name, field in model.model_fields.items() if not field.exclude)
        raise Invalid(f"{explain(error)} (expected an object with {fields})") from None


def encode(value: object) -> bytes:
    try:
        return to_json(value)
    except PydanticSerializationError:
        # A name on the host need not be UTF-8, and the step that showed it has been taken.
        text = json.dumps(value, ensure_ascii=False, default=BaseModel.model_dump)
        return text.encode(errors="replace")


class JsonReply(Response):
    """A JSON response from records, or from plain values that hold records."""

    media_type = "application/json"

    def render(self, content: object) -> bytes:
        return encode(content)


def refused(refusal: Refusal, body: Json | None = None) -> JsonReply:
    reply = JsonReply(body or {"detail": str(refusal), "code": refusal.code}, refusal.status)
    if isinstance(refusal, TooSlow):
        reply.headers["Connection"] = "close"
    if refusal.retry_seconds is not None:
        reply.headers["Retry-After"] = str(refusal.retry_seconds)
    if isinstance(refusal, Unauthorized):
        for scheme in ("Bearer", "Basic"):
            reply.headers.append("WWW-Authenticate", f'{scheme} realm="linuxops-env"')
    return reply
