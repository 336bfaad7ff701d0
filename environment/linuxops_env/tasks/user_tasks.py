"""Finding users' tasks: in YAML and TOML files, in Python modules, and behind entry points."""

import codecs
import os
import re
import tomllib
from collections.abc import Collection, Hashable, Iterator, Mapping
from functools import cache, partial
from pathlib import Path
from typing import Any, Final, NamedTuple

import yaml

from linuxops_env.tasks import script_lines, user_modules
from linuxops_env.tasks.base import Task
from linuxops_env.tasks.faults import Fault, fault_task
from linuxops_env.tasks.repair_files import definition as repair_file
from linuxops_env.tasks.repair_files.task import repair_task
from linuxops_env.tasks.shell import definition as shell_file
from linuxops_env.tasks.shell.definition import Locator, TaskDefinitionError
from linuxops_env.tasks.triage import custom_loading as incidents

ENTRY_POINT_GROUP: Final = "linuxops_env.tasks"
_SUFFIXES: Final = (".yaml", ".yml", ".toml")
# tomllib takes time and memory by the square of a dotted key's length.
_ENDLESS_KEY: Final = re.compile(r"""^[ \t[]*+(?:[\w"'-]++[ \t]*+\.[ \t]*+){500}""", re.MULTILINE)


class FoundTask(NamedTuple):
    task: Task
    source: str


class _TextLoader(yaml.SafeLoader):
    """Keeps `true` and `007` as the text that was typed, and refuses a key given twice."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        keys = [key for key, _ in node.value if isinstance(key, yaml.ScalarNode)]
        seen: set[str] = set()
        for key in keys:
            if key.value in seen:
                problem = f"field {key.value!r} is given twice"
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
            seen.add(key.value)
        return super().construct_mapping(node, deep)

    def compose_node(self, parent: yaml.Node | None, index: yaml.Node | int | None) -> yaml.Node:
        # YAML would read the script `! grep -q x f` as a tag and a text, and drop the negation.
        event = self.peek_event()  # type: ignore[no-untyped-call]
        if getattr(event, "tag", None) == "!":
            problem = "a script that starts with '!' must be quoted, or written as a '|' block"
            raise yaml.MarkedYAMLError(problem=problem, problem_mark=event.start_mark)
        return super().compose_node(parent, index)


def _as_text(loader: _TextLoader, node: yaml.Node) -> str:
    return str(node.value)


for _tag in ("bool", "int", "float", "timestamp"):
    _TextLoader.add_constructor(f"tag:yaml.org,2002:{_tag}", _as_text)


def _decode(path: Path) -> str:
    try:
        content = path.read_bytes()
    except OSError as error:
        raise TaskDefinitionError(f"{path}: {error.strerror}") from None
    is_utf16 = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = content.decode("utf-16" if is_utf16 else "utf-8-sig")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise TaskDefinitionError(f"{path}: line {line} is not UTF-8; save it as UTF-8") from None
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _pasting_slip(text: str) -> str:
    """Text from a web page or a chat fails in ways that the parser's message does not explain."""
    if text.lstrip().startswith("```"):
        return "; remove the ``` lines around the task"
    if "\xa0" in text:
        line = text.count("\n", 0, text.index("\xa0")) + 1
        return f"; line {line} has a non-breaking space, which does not count as a space"
    return ""


def _is_toml(path: Path) -> bool:
    return path.suffix.lower() == ".toml"


def _parse(path: Path, text: str) -> object:
    try:
        if _is_toml(path):
            if _ENDLESS_KEY.search(text):
                raise ValueError("a key has more than 500 parts")
            return tomllib.loads(text)
        return yaml.load(text, _TextLoader)
    except yaml.MarkedYAMLError as error:
        line = f"line {error.problem_mark.line + 1}: " if error.problem_mark else ""
        problem = ", ".join(filter(None, [error.context, error.problem]))
        raise TaskDefinitionError(f"{path}: {line}{problem}{_pasting_slip(text)}") from None
    # Both parsers let out Python's own errors for a number or an escape that is out of range.
    except (yaml.YAMLError, ValueError, OverflowError, RecursionError) as error:
        problem = " ".join(str(error).split())
        raise TaskDefinitionError(f"{path}: {problem}{_pasting_slip(text)}") from None


def _define(fields: object, source: str, locate: Locator | None = None) -> Task:
    """The version says which kind of task it is."""
    given = fields if isinstance(fields, Mapping) else {}
    version = str(given.get("version") or shell_file.FORMAT_VERSION).strip().removesuffix(".0")
    if version == str(repair_file.FORMAT_VERSION):
        if "verify" in given:
            raise TaskDefinitionError(
                f"{source}: field 'verify': a repair task (version 2) has `goals` in its place"
            )
        definition = shell_file.validated(repair_file.RepairDefinition, fields, source, locate)
        return repair_task(definition, source)
    misplaced = (name for name in given if name in repair_file.OWN_FIELDS)
    if version == str(shell_file.FORMAT_VERSION) and (name := next(misplaced, None)):
        raise TaskDefinitionError(
            f"{source}: field {name!r}: belongs to a repair task, which has `version: 2`"
        )
    return shell_file.define_task(fields, source, locate)


def _holds_tasks(file: Path) -> bool:
    return not file.is_dir() and (
        file.suffix.lower() in _SUFFIXES
        or incidents.is_incident_file(file)
        or user_modules.is_task_module(file)
    )


def in_path(path: Path, known: Collection[Task] = ()) -> Iterator[FoundTask]:
    """One task file, or all those in a directory and below it. Hidden names are passed over.

    So are the `known` tasks, which a module holds if it makes a catalog.
    """
    if not path.exists():
        raise TaskDefinitionError(f"{path}: no such file or directory")
    files = [path]
    if path.is_dir():
        files = [
            file
            for file in sorted(path.rglob("*"))
            if not any(part.startswith(".") for part in file.relative_to(path).parts)
            and _holds_tasks(file)
        ]
    if not files:
        raise TaskDefinitionError(
            f"{path}: holds no task file ({', '.join(_SUFFIXES)}, incident.py, or a .py file "
            "that imports linuxops_env.tasks.faults)"
        )
    modules = [f for f in files if f.suffix == ".py" and not incidents.is_incident_file(f)]
    found = user_modules.tasks_in(modules, known)
    if len(modules) == len(files) and not found and not user_modules.is_loading():
        raise TaskDefinitionError(f"{files[0]}: {user_modules.NOTHING_DEFINED}")
    yield from (FoundTask(task, str(file)) for task, file in found)
    for file in (file for file in files if file not in modules):
        if file.suffix == ".py":
            yield from (FoundTask(task, str(file)) for task in incidents.in_module(file))
        else:
            text = _decode(file)
            locate = partial(script_lines.in_toml if _is_toml(file) else script_lines.in_yaml, text)
            yield FoundTask(_define(_parse(file, text), str(file), locate), str(file))


def in_value(value: object, source: str) -> Iterator[FoundTask]:
    """A task's fields, a fault, an incident, a path, or a list of those."""
    if isinstance(value, Task):
        yield FoundTask(value, source)
    elif isinstance(value, Fault):
        yield FoundTask(fault_task(value), source)
    elif incidents.is_incident(value):
        yield FoundTask(incidents.define_incident(value, source), source)
    elif isinstance(value, os.PathLike):
        yield from in_path(Path(value))
    elif isinstance(value, list | tuple):
        for index, item in enumerate(value):
            yield from in_value(item, f"{source}[{index}]")
    else:
        yield FoundTask(_define(value, source), source)


@cache
def installed() -> tuple[FoundTask, ...]:
    from importlib.metadata import entry_points  # Slow to import, and seldom needed.

    found: list[FoundTask] = []
    for entry in sorted(entry_points(group=ENTRY_POINT_GROUP), key=lambda entry: entry.name):
        source = f"entry point {entry.name} ({entry.value})"
        try:
            value = entry.load()
            value = value() if callable(value) else value
        except Exception as error:
            raise TaskDefinitionError(f"{source}: {type(error).__name__}: {error}") from error
        found += in_value(value, source)
    return tuple(found)
