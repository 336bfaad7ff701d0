"""Choosing the model endpoint, and the key that is meant for it."""

import os
from typing import Final, NamedTuple

import httpx

from linuxops_env.agents.addresses import http_url, is_loopback
from linuxops_env.cli import common

DEFAULT_API_BASE_URL: Final = "https://router.huggingface.co/v1"
DEFAULT_MODEL_NAME: Final = "openai/gpt-oss-120b"
# Not hf.space: a Space is anybody's code.
_HUGGING_FACE: Final = (".huggingface.co", ".endpoints.huggingface.cloud")
_TOKEN: Final = "HF_TOKEN"


class Endpoint(NamedTuple):
    base_url: str
    model: str
    key: str | None


def variable(name: str) -> str | None:
    return os.environ.get(name, "").strip() or None


def choose(
    base_url: str | None = None,
    model: str | None = None,
    key_variable: str | None = None,
    *,
    token_follows_url: bool = False,
) -> Endpoint:
    """What is not given comes from API_BASE_URL, MODEL_NAME, and API_KEY or HF_TOKEN.

    HF_TOKEN is often set for downloads, so it goes only to Hugging Face. `token_follows_url` is
    OpenEnv's convention, in which it is the key of whichever endpoint is named.
    """
    named = base_url or variable("API_BASE_URL")
    text = named or DEFAULT_API_BASE_URL
    url = http_url(text, "--base-url" if base_url else "API_BASE_URL")
    if key_variable is not None and variable(key_variable) is None:
        # Not quoted, in case it is the key itself.
        raise ValueError("--api-key-var must name a variable that is set")
    sources = [key_variable] if key_variable else [*filter(variable, ["API_KEY", _TOKEN])]
    if named is None:
        source = _for_the_default(sources)
    else:
        takes_token = token_follows_url or key_variable is not None or _is_hugging_face(url)
        source = _for_a_named_endpoint(sources, url, takes_token=takes_token)
    key = variable(source) if source else None
    if key is None and text == DEFAULT_API_BASE_URL:
        raise ValueError(
            "Hugging Face's inference router needs a key: set HF_TOKEN, "
            "or set API_BASE_URL to another endpoint"
        )
    if key is not None and not (key.isascii() and key.isprintable()):
        raise ValueError(f"{source} holds a character that no key has; copy it again")
    return Endpoint(text, model or variable("MODEL_NAME") or DEFAULT_MODEL_NAME, key)


def _is_hugging_face(url: httpx.URL) -> bool:
    return f".{url.host}".endswith(_HUGGING_FACE)


def _for_the_default(sources: list[str]) -> str | None:
    """Nobody chose this endpoint, so it gets only a key that is plainly Hugging Face's."""
    fitting = [name for name in sources if name == _TOKEN or str(variable(name)).startswith("hf_")]
    if sources and not fitting:
        raise ValueError(
            f"{sources[0]} is set, but no endpoint is named, and it is not sent to Hugging Face's "
            "router by default. Set API_BASE_URL to the endpoint that the key is for, "
            "or set HF_TOKEN to use the router"
        )
    return next(iter(fitting), None)


def _for_a_named_endpoint(sources: list[str], url: httpx.URL, *, takes_token: bool) -> str | None:
    if sources[:1] != [_TOKEN]:
        return next(iter(sources), None)
    if takes_token and (url.scheme == "https" or is_loopback(url)):
        return _TOKEN
    why = "the connection is plain http" if takes_token else "it is not Hugging Face"
    common.write_lines(
        f"HF_TOKEN is not sent to {url.host}, since {why}. If it needs a key, set API_KEY.",
        stderr=True,
    )
    return None
