"""Describing routes that read their own bodies, which FastAPI cannot see into."""

from collections.abc import Mapping
from typing import Any, Final

from fastapi import FastAPI
from pydantic import BaseModel, Field

from linuxops_env.models import Record
from linuxops_env.server.gate import OPEN_PATHS
from linuxops_env.server.wire import Json

_REF: Final = "#/components/schemas/{model}"
_MODELS: Final = "x-models"
_MEANINGS: Final = {
    400: "The body is not JSON, no session is named, or an index is out of range.",
    404: "No such session, environment or split.",
    409: "No episode is running, it cannot be rebuilt, or the `request_id` was another action's.",
    413: "The request is past a size limit.",
    422: "A field is missing, unknown or invalid. No step was taken.",
    503: "The server is full, or the store is away. `Retry-After` says when to try again.",
}
_AT_THE_GATE: Final = {
    "401": "The server has a token, and the request does not carry it.",
    "403": "A browser sent the request for another origin's page, or to an unknown name.",
    "429": "The client is past its rate or its sessions. `Retry-After` says when to try again.",
}
SESSION_PARAMETERS: Final = [
    {"name": name, "in": place, "schema": {"type": "string"}, "description": description}
    for name, place, description in [
        ("X-Session-Id", "header", "The `session_id` that /reset or /fork gave."),
        ("session_id", "query", "The same as the header."),
    ]
]


class Error(Record):
    detail: str = Field(description="What was wrong, and what to do about it.")
    code: str = Field(description="The code that the same error has on /ws.")


def errors(*statuses: int) -> dict[int | str, dict[str, Any]]:
    return {status: {"model": Error, "description": _MEANINGS[status]} for status in statuses}


def described(
    *bodies: type[BaseModel],
    examples: Mapping[str, Json] | None = None,
    required: bool = True,
    session: bool = False,
) -> Json:
    """The `openapi_extra` of a route that takes any one of `bodies`."""
    extra: Json = {"parameters": SESSION_PARAMETERS} if session else {}
    if bodies:
        refs = [{"$ref": _REF.format(model=body.__name__)} for body in bodies]
        refs += [] if required else [{"type": "null"}]
        content: Json = {"schema": {"anyOf": refs} if len(refs) > 1 else refs[0]}
        if examples:
            content["examples"] = {name: {"value": value} for name, value in examples.items()}
        extra["requestBody"] = {"required": required, "content": {"application/json": content}}
        extra[_MODELS] = {}
        for body in bodies:
            schema = body.model_json_schema(ref_template=_REF)
            extra[_MODELS] |= schema.pop("$defs", {}) | {body.__name__: schema}
    return extra


class DescribedApp(FastAPI):
    def openapi(self) -> Json:
        """Moves the schemas that `described` left on each operation to where its refs point."""
        document = super().openapi()
        schemas = document["components"]["schemas"]
        error = {"application/json": {"schema": {"$ref": _REF.format(model=Error.__name__)}}}
        for route, path in document["paths"].items():
            for operation in path.values():
                for status, meaning in () if route in OPEN_PATHS else _AT_THE_GATE.items():
                    answer = {"description": meaning, "content": error}
                    operation["responses"].setdefault(status, answer)
                for name, schema in operation.pop(_MODELS, {}).items():
                    schemas.setdefault(name, schema)
        return document
