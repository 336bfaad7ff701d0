"""What a model is told: the commands as tools, and observations as text."""

import inspect
import json
from functools import cache
from typing import Any, Final

from linuxops_env.actions import Command, CommandSet
from linuxops_env.models import Observation

ROLE: Final = """\
You are an operations engineer working on a ticket. Act one command at a time; each command is \
one step, and steps are limited. Look before you change anything, do no more than the ticket \
asks, and use `submit` when the work is done."""
ONLY_TOOLS: Final = "Only a tool call runs anything. Call one, or submit if the work is done."
CUT_OFF: Final = "Your reply reached its limit in tokens, and was cut off."
ENDED: Final = "The episode has ended."
_WITH_TOOLS: Final = "Act by calling a tool. If you cannot call tools, reply"
_JSON_FORM: Final = 'with one JSON object: {"command": NAME, "args": {ARGUMENT: VALUE}}'


@cache
def _schema(command: type[Command]) -> dict[str, Any]:
    return command.model_json_schema()


def arguments_schema(command: type[Command]) -> dict[str, Any]:
    """Self-contained, since many endpoints do not follow `$ref`."""
    schema = dict(_schema(command))
    definitions = schema.pop("$defs", {})
    schema.pop("description", None)

    def inline(node: Any) -> Any:
        if isinstance(node, list):
            return [inline(item) for item in node]
        if not isinstance(node, dict):
            return node
        if "$ref" in node:
            node = {**definitions[node["$ref"].rpartition("/")[2]], **node}
        return {
            key: inline(value)
            for key, value in node.items()
            if not (key in ("$ref", "title") and isinstance(value, str))
        }

    inlined: dict[str, Any] = inline(schema)
    return inlined


def tools(commands: CommandSet) -> list[dict[str, Any]]:
    return [
        {
            "type": "function",
            "function": {
                "name": name,
                "description": inspect.getdoc(command),
                "parameters": arguments_schema(command),
            },
        }
        for name, command in commands.items()
    ]


def describe_argument(schema: dict[str, Any]) -> str:
    """Its description, with its choices or its shape where that is more than a text."""
    notes = [schema.get("description", "")]
    for variant in schema.get("anyOf", [schema]):
        if "enum" in variant:
            notes.append(f"One of: {', '.join(map(str, variant['enum']))}.")
        elif variant.get("items", {}).get("type") == "string" and "enum" not in variant["items"]:
            notes.append("A list.")
        elif variant.get("type") in ("array", "object"):
            notes.append(f"JSON schema: {json.dumps(variant)}")
    return " ".join(filter(None, notes))


def command_reference(commands: CommandSet) -> str:
    lines = []
    for name, command in commands.items():
        schema = arguments_schema(command)
        arguments, required = schema["properties"], schema.get("required", ())
        signature = ", ".join(key if key in required else f"{key}?" for key in arguments)
        lines.append(f"{name}({signature}): {' '.join((command.__doc__ or '').split())}")
        notes = {key: describe_argument(argument) for key, argument in arguments.items()}
        lines += [f"    {key}: {note}" for key, note in notes.items() if note]
    return "\n".join(lines)


def how_to_act(*, with_tools: bool) -> str:
    return f"{_WITH_TOOLS if with_tools else 'Reply'} {_JSON_FORM}"


def system_prompt(commands: CommandSet, *, with_tools: bool, own: str | None = None) -> str:
    """Ours lists the commands even beside tools, which some chat templates drop silently.

    A user's `own` is added to only in text, where nothing else tells the model how to act.
    """
    if own is not None and with_tools:
        return own
    reference = f"Commands (? marks an optional argument):\n{command_reference(commands)}"
    return "\n\n".join([own or ROLE, reference, how_to_act(with_tools=with_tools)])


def briefing(first: Observation) -> str:
    parts = [f"Ticket for {first.host}:\n{first.message}"]
    if first.logs:
        parts.append("\n".join(["Logs:", *first.logs]))
    return "\n\n".join([*parts, *_situation(first)])


def feedback(seen: Observation) -> str:
    parts = [seen.stdout.removesuffix("\n")]
    if seen.stderr and seen.stderr.strip() != seen.error:
        parts.append(f"stderr: {seen.stderr.rstrip()}")
    if seen.error is not None:
        parts.append(f"error: {seen.error}")
    parts += [f"warning: {warning}" for warning in seen.warnings]
    if seen.unsupported:
        parts.append(f"not available on this host: {', '.join(seen.unsupported)}")
    if seen.exit_code is not None:
        parts.append(f"exit code: {seen.exit_code}")
    return "\n".join([*filter(None, parts), *_situation(seen)])


def _situation(seen: Observation) -> list[str]:
    parts = []
    if seen.files:
        rows = (f"{f.path} {f.permissions} {f.owner}:{f.group} {f.status}" for f in seen.files)
        parts.append("\n".join(["Files:", *rows]))
    if seen.services:
        rows = (f"{s.name} {s.state} {'active' if s.active else 'inactive'}" for s in seen.services)
        parts.append("\n".join(["Services:", *rows]))
    return [*parts, f"Steps left: {seen.steps_remaining}"]
