"""Reading an action out of a model's reply."""

import json
import re
from collections.abc import Collection, Iterator
from typing import Any, Final

from pydantic import ValidationError

from linuxops_env.actions import CommandSet, explain
from linuxops_env.models import Action

# Models put raw line breaks inside a script's string, which strict JSON forbids.
_DECODER: Final = json.JSONDecoder(strict=False)
# A reply that was cut off may never have closed its thoughts.
_THINKING: Final = re.compile(r"\A.*</think>|\A\s*<think>.*", re.DOTALL)
_OBJECT_START: Final = re.compile(r'\{\s*"')
_FENCE: Final = re.compile(r"^```(\w*)[ \t]*\n(.*?)^```", re.DOTALL | re.MULTILINE)
_ARGUMENT_KEYS: Final = ("args", "arguments", "parameters")


class UnusableReplyError(ValueError):
    """The message is for the model, and says what was wrong."""


def from_call(name: object, arguments: object) -> Action:
    if isinstance(arguments, str):
        try:
            arguments = _DECODER.decode(arguments.strip() or "{}")
        except (ValueError, RecursionError):
            raise UnusableReplyError("the arguments are not valid JSON") from None
    try:
        return Action.model_validate({"command": name, "args": arguments or {}})
    except ValidationError as error:
        raise UnusableReplyError(explain(error)) from None


def unless_withheld(action: Action, withheld: Collection[str]) -> Action:
    if action.command in withheld:
        raise UnusableReplyError(f"{action.command!r} is not among the commands on offer")
    return action


def from_text(text: str, commands: CommandSet) -> Action:
    """The first action in a code fence, or else in the prose, or else a fenced shell script."""
    text = _THINKING.sub("", text).replace("\r\n", "\n")
    fences = _FENCE.findall(text)
    scripts = [body for language, body in fences if language in ("bash", "sh", "shell")]
    # JSON that a script merely holds, in a here-document say, is not an action.
    fenced = [body for _, body in fences if body not in scripts or body.lstrip().startswith("{")]
    for part in (*fenced, _FENCE.sub("", text)):
        for found in _objects(part):
            call = _as_call(found, commands)
            if call is not None:
                return from_call(*call)
    if scripts and "bash" in commands:
        return from_call("bash", {"script": scripts[0]})
    raise UnusableReplyError("the reply holds no command")


def _objects(text: str) -> Iterator[dict[str, Any]]:
    """Outer objects come before those inside them, so wrappers need no special care."""
    for start in _OBJECT_START.finditer(text):
        try:
            yield _DECODER.raw_decode(text, start.start())[0]
        except ValueError:
            continue
        except RecursionError:
            return


def _as_call(found: dict[str, Any], commands: CommandSet) -> tuple[str, object] | None:
    key = next((key for key in _ARGUMENT_KEYS if key in found), None)
    name = found.get("command", found.get("name") if key else None)
    if not isinstance(name, str):
        return None
    if key is not None:
        return name, found[key]
    takes = commands[name].model_fields if name in commands else ()
    return name, {field: value for field, value in found.items() if field in takes}
