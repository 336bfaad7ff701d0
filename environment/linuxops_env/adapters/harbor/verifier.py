"""A task's verifier as files that run on a bare Debian, offline."""

import ast
import inspect
import shlex
import sys
from collections.abc import Iterator
from typing import Any, Final, NamedTuple, cast

from linuxops_env.adapters.harbor import in_container
from linuxops_env.host.protocol import Completed, Host
from linuxops_env.tasks.base import Task, TaskRandom
from linuxops_env.tasks.shell import assignment
from linuxops_env.tasks.shell.assignment import WORKSPACE, Assignment

# These two modules would bring the whole simulation along, so their copies hold only this.
_STAND_INS: Final = {
    TaskRandom.__module__: lambda: f"import random\n\n\n{inspect.getsource(TaskRandom)}",
    assignment.__name__: lambda: (
        "from __future__ import annotations\n\nfrom dataclasses import dataclass, field\n\n"
        f"WORKSPACE = {WORKSPACE!r}\nVerifier = object\n\n\n{inspect.getsource(Assignment)}\n\n"
        "def shell_task(task_id, difficulty, description, generate, **settings):\n"
        "    return generate\n"
    ),
}
# The task's own verifier reads the repository through the simulation's git. This asks the real one.
_SCRIPTS: Final = {
    "git-restore-deleted": r"""set -e
export GIT_NO_REPLACE_OBJECTS=1 GIT_GRAFT_FILE=/dev/null
export GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1
was() { git -C "$INITIAL" "$@"; }
path=$(was ls-files '*.example')
path=${path%.example}
test -f "$path"
test "$(tr -d '\r' < "$path")" = "$(was show "$(was rev-list -1 HEAD -- "$path")^:$path")"
for file in $(was ls-files); do
    test -f "$file"
    test ! -L "$file"
    cmp "$INITIAL/$file" "$file"
done
test "$(git symbolic-ref HEAD)" = refs/heads/main
git -c core.commitGraph=false merge-base --is-ancestor "$(was rev-parse HEAD)" HEAD
"""
}


class Verifier(NamedTuple):
    """`command` runs with $tests and $initial set, and exits as `in_container` does."""

    command: str
    files: dict[str, str]


def verifier_of(task: Task, seed: int, given: Assignment, directory: str) -> Verifier:
    task_id = task.info.task_id
    module = next((name for name, found in _task_modules() if found is task), None)
    if module is None or task_id in _SCRIPTS:
        script = _SCRIPTS[task_id] if module else _script_of(given)
        where = shlex.quote(directory)
        run = f'(cd {where} && INITIAL="$initial"{where} bash "$tests/verify.sh")'
        return Verifier(f"{run} || (exit {in_container.FAILED})", {"verify.sh": script})
    files = {"verify.py": inspect.getsource(in_container)}
    _add_module(module, files, task_id)
    run = f'/usr/bin/python3 -I -S -B "$tests/verify.py" {module} {task_id} {seed} "$initial"'
    return Verifier(run, files)


def _task_modules() -> Iterator[tuple[str, object]]:
    for name, module in list(sys.modules.items()):
        if name.startswith(f"{assignment.__package__}."):
            yield name, getattr(module, "TASK", None)


def _script_of(given: Assignment) -> str:
    """A user's verifier does one thing: it hands its script to the host."""
    scripts = []

    class Listener:
        def verify(self, script: str, **_where: Any) -> Completed:
            scripts.append(script)
            return Completed(0)

    given.verify(cast(Host, Listener()))
    return scripts[0]


def _add_module(name: str, files: dict[str, str], task_id: str) -> None:
    """Add its source, and that of every module of ours that it imports."""
    parts = name.split(".")
    path = f"{'/'.join(parts)}.py"
    if parts[0] in sys.stdlib_module_names or path in files:
        return
    if parts[0] != "linuxops_env" or name not in sys.modules:
        raise ValueError(f"{task_id} cannot be exported: its verifier needs {name}")
    files.update({f"{'/'.join(parts[:n])}/__init__.py": "" for n in range(1, len(parts))})
    files[path] = _STAND_INS[name]() if name in _STAND_INS else inspect.getsource(sys.modules[name])
    for node in ast.walk(ast.parse(files[path])):
        if isinstance(node, ast.ImportFrom):
            _add_module(node.module or "", files, task_id)
        elif isinstance(node, ast.Import):
            for alias in node.names:
                _add_module(alias.name, files, task_id)
