"""Running users' Python files, for the faults and tasks that they define."""

import importlib
import importlib.util
import re
import sys
import traceback
import types
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Any, Final

from linuxops_env.tasks.base import Task
from linuxops_env.tasks.faults import Fault, fault_task
from linuxops_env.tasks.shell.definition import TaskDefinitionError
from linuxops_env.tasks.triage import custom_loading as incidents

NOTHING_DEFINED: Final = (
    "defines no Fault, Task, catalog or subclass of BaseTask with a task_id at its top level"
)
_IMPORTS_THE_TOOLS: Final = re.compile(
    rb"(?m)^(\xef\xbb\xbf)?(from|import) +linuxops_env\.tasks(\.| +import +)(faults|base)\b"
)
_NEVER_RUN: Final = re.compile(r"_|test_|conftest\.py$|.*_test\.py$")

_loading: ContextVar[bool] = ContextVar("loading", default=False)


def is_task_module(path: Path) -> bool:
    """Loading a file runs it, so this is told from its text: no fault can be made without these."""
    if path.suffix != ".py" or _NEVER_RUN.match(path.name) or "site-packages" in path.parts:
        return False
    try:
        return _IMPORTS_THE_TOOLS.search(path.read_bytes()) is not None
    except OSError as error:
        raise TaskDefinitionError(f"{path}: {error.strerror}") from None


def is_loading() -> bool:
    return _loading.get()


def tasks_in(files: Sequence[Path], known: Collection[Task]) -> list[tuple[Task, Path]]:
    """Each fault and task once, however many of the files hold it."""
    # A file that loads its own directory would be run without end.
    if is_loading():
        return []
    held: dict[int, tuple[Task | Fault[Any], Path]] = {}
    for directory in dict.fromkeys(file.parent for file in files):
        with _importing_from(directory.resolve()):
            for file in (file for file in files if file.parent == directory):
                for value in _values(_run(file), file):
                    held.setdefault(id(value), (value, file))
    ours, taken = {*map(id, known)}, {task.info.task_id for task in known}
    tasks = [(v, file) for v, file in held.values() if isinstance(v, Task) and id(v) not in ours]
    made = {task.info.task_id for task, _ in tasks}
    for fault, file in held.values():
        if isinstance(fault, Fault):
            with _blamed_on(file):
                task = fault_task(fault)
            is_imported = task.info.task_id in taken and _is_built_in(fault)
            tasks += [(task, file)] * (task.info.task_id not in made and not is_imported)
    return tasks


def _is_built_in(fault: Fault[Any]) -> bool:
    inject = getattr(fault.inject, "func", fault.inject)
    return str(getattr(inject, "__module__", "")).startswith("linuxops_env.")


@contextmanager
def _importing_from(directory: Path) -> Iterator[None]:
    """A file may import its neighbours. They are then forgotten, so that names cannot clash."""
    before, token = {*sys.modules}, _loading.set(True)
    # Last, so that a file called `queue.py` hides nothing.
    sys.path.append(str(directory))
    importlib.invalidate_caches()
    try:
        yield
    finally:
        _loading.reset(token)
        with suppress(ValueError):
            del sys.path[len(sys.path) - 1 - sys.path[::-1].index(str(directory))]
        for name in {*sys.modules} - before:
            top = directory / name.partition(".")[0]
            file = Path(getattr(sys.modules[name], "__file__", None) or "/")
            if file == top.with_suffix(".py") or top in file.parents:
                del sys.modules[name]


@contextmanager
def _blamed_on(file: Path) -> Iterator[None]:
    try:
        yield
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == str(file.resolve())]
        where = f"{file}: line {lines[-1]}" if lines else file
        raise TaskDefinitionError(f"{where}: {type(error).__name__}: {error}") from error


def _run(file: Path) -> types.ModuleType:
    """Under the name by which its neighbours import it, if it has one, so that it runs once."""
    real, name = str(file.resolve()), f"linuxops_tasks:{file.resolve()}"
    with suppress(ImportError, ValueError):
        spec = importlib.util.find_spec(file.stem) if file.stem.isidentifier() else None
        if spec is not None and spec.origin == real:
            name = file.stem
    if name == file.stem and name in sys.modules:
        return sys.modules[name]
    module = sys.modules[name] = types.ModuleType(name)
    module.__file__ = real
    with _blamed_on(file):
        exec(compile(file.read_bytes(), real, "exec"), vars(module))
    return module


def _values(module: types.ModuleType, file: Path) -> Iterator[Task | Fault[Any]]:
    # The catalog is made of what this module finds.
    from linuxops_env.tasks.catalog import Catalog

    for name, value in vars(module).items():
        items = value.values() if isinstance(value, dict) else value
        for item in items if isinstance(value, list | tuple | dict | Catalog) else [value]:
            if isinstance(item, Task | Fault) and not name.startswith("_"):
                yield item
    yield from incidents.defined_in(module, file)
