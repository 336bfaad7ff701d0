"""The server's settings, read from LINUXOPS_* variables."""

import os
import re
from pathlib import Path
from typing import Annotated, Any, Final, Literal

from limits import parse_many
from pydantic import (
    AfterValidator,
    BeforeValidator,
    ByteSize,
    Field,
    IPvAnyNetwork,
    SecretStr,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WrapValidator,
)
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from linuxops_env.models import Backend

PREFIX = "LINUXOPS_"
MEMORY: Final = "memory"
SQLITE: Final = "sqlite:///"
_STORE_SCHEMES: Final = (SQLITE, "redis://", "rediss://", "valkey://", "valkeys://", "unix://")
_SECRETS: Final = ("store", "token")
_PRIVATE_NETWORKS: Final = "10.0.0.0/8,172.16.0.0/12,192.168.0.0/16,100.64.0.0/10,fc00::/7"


def _split_on(separator: str) -> BeforeValidator:
    def split(value: object) -> object:
        if not isinstance(value, str):
            return value
        return [part.strip() for part in value.split(separator) if part.strip()]

    return BeforeValidator(split)


def _existing(path: Path) -> Path:
    if not path.exists():
        raise ValueError("no such file or directory")
    return path


def _store(url: SecretStr) -> SecretStr:
    text = url.get_secret_value()
    if text != MEMORY and (not text.startswith(_STORE_SCHEMES) or text in _STORE_SCHEMES):
        raise ValueError("must be memory, sqlite:///FILE or redis://HOST:PORT/DB")
    return url


def _token(token: SecretStr) -> SecretStr:
    if not re.fullmatch("[!-~]+", token.get_secret_value()):
        raise ValueError("must be printable ASCII with no spaces, so that a header can carry it")
    return token


def _rate(text: str) -> str:
    try:
        [rate] = parse_many(text)
    except ValueError:
        rate = None
    if rate is None or rate.amount < 1:
        raise ValueError("must be one rate, such as 100/second or 5000/10 minutes")
    return text


def _oracle(value: object, validate: ValidatorFunctionWrapHandler) -> object:
    try:
        return validate(value.lower() if isinstance(value, str) else value)
    except ValidationError:
        raise ValueError("must be training, on or off") from None


def _origin(text: str) -> str:
    if not re.fullmatch(r"[a-z][a-z0-9+.-]*://[^/*\s]+/?", text.lower()):
        raise ValueError("must be an origin, such as https://example.org or http://localhost:5173")
    return text.lower().removesuffix("/")


def _host_name(text: str) -> str:
    if not re.fullmatch(r"\*|(\*\.)?[\w-]+(\.[\w-]+)*", text):
        raise ValueError("must be a name with no scheme or port, such as example.org or *.corp.org")
    return text.lower()


def _space_hosts() -> Any:
    """Hugging Face lists a Space's custom domain here too."""
    return os.environ.get("SPACE_HOST", "")


def _space_proxies() -> Any:
    """Only Hugging Face's proxies reach a Space, from private addresses that vary."""
    on_a_space = os.environ.get("SPACE_ID") or os.environ.get("SPACE_HOST")
    return f"{_PRIVATE_NETWORKS},127.0.0.0/8,::1" if on_a_space else ""


HostName = Annotated[str, AfterValidator(_host_name)]
Origin = Annotated[str, AfterValidator(_origin)]
ExistingPath = Annotated[Path, AfterValidator(_existing)]
Port = Annotated[int, Field(ge=0, le=65535)]
Seconds = Annotated[float, Field(gt=0, allow_inf_nan=False)]


class Settings(BaseSettings):
    """docs/server.md describes each field."""

    model_config = SettingsConfigDict(env_prefix=PREFIX, env_ignore_empty=True, frozen=True)

    host: str = Field(default="127.0.0.1", min_length=1)
    port: Port = 7860
    extra_ports: Annotated[tuple[Port, ...], NoDecode, _split_on(",")] = ()
    backends: Annotated[tuple[Backend, ...], NoDecode, _split_on(",")] = ("sim",)
    task_dirs: Annotated[tuple[ExistingPath, ...], NoDecode, _split_on(os.pathsep)] = ()
    oracle: Annotated[bool | Literal["training"], WrapValidator(_oracle)] = "training"
    max_sessions: int = Field(default=10_000, ge=1)
    max_sessions_per_client: int = Field(default=2500, ge=1)
    max_real_sessions: int = Field(default=16, ge=1)
    max_memory_bytes: Annotated[ByteSize, Field(gt=0)] | None = None
    max_history_bytes: int = Field(default=64 * 2**20, ge=1024)
    rate_limit: Annotated[str, AfterValidator(_rate)] = "10000/10 seconds"
    trusted_proxies: Annotated[tuple[IPvAnyNetwork, ...], NoDecode, _split_on(",")] = Field(
        default_factory=_space_proxies
    )
    allowed_hosts: Annotated[tuple[HostName, ...], NoDecode, _split_on(",")] = Field(
        default_factory=_space_hosts
    )
    allowed_origins: Annotated[tuple[Origin, ...], NoDecode, _split_on(",")] = ()
    token: Annotated[SecretStr, AfterValidator(_token)] | None = None
    # A URL may hold a password.
    store: Annotated[SecretStr, AfterValidator(_store)] = SecretStr(MEMORY)
    workers: int = Field(default=1, ge=1, le=1024)
    log_level: Annotated[Literal["info", "warning", "error"], BeforeValidator(str.lower)] = (
        "warning"
    )
    log_format: Literal["json", "text"] | None = None
    idle_seconds: Seconds = 3600
    ping_timeout_seconds: Seconds = 1800
    # Room for the largest action even if a client escapes every character of it.
    max_request_bytes: int = Field(default=4 * 2**20, ge=1024)
    threads: int = Field(default=32, ge=1, le=1024)


def load_settings(**given: Any) -> Settings:
    """What is `given` and not None wins. Raises a ValueError that names each bad variable."""
    try:
        return Settings(**{name: value for name, value in given.items() if value is not None})
    except ValidationError as error:
        problems = [
            f"{PREFIX}{str(problem['loc'][0]).upper()}: {problem['msg']}"
            + ("" if problem["loc"][0] in _SECRETS else f", got {problem['input']!r}")
            for problem in error.errors()
        ]
        raise ValueError("; ".join(problems)) from None
