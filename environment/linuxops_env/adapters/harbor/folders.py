"""The files of one Harbor task."""

import re
import shlex
from contextlib import closing
from typing import Final

import tomli_w

from linuxops_env._version import __version__
from linuxops_env.adapters.harbor.in_container import FAILED
from linuxops_env.adapters.harbor.verifier import verifier_of
from linuxops_env.host.backends import Platform
from linuxops_env.linux_env import LinuxOpsEnv
from linuxops_env.tasks.base import Task
from linuxops_env.tasks.catalog import Catalog
from linuxops_env.tasks.shell.assignment import Assignment

_ARCHIVE: Final = "/dev/shm/start.tar"
_DOCKERFILE: Final = """\
FROM debian:12-slim
RUN apt-get update \\
    && apt-get install -y --no-install-recommends bc bsdextrautils bzip2 file gawk git jq less \\
        procps python3 unzip xxd xz-utils zip \\
    && rm -rf /var/lib/apt/lists/*
ENV LANG=C.UTF-8
ADD start.tar /
WORKDIR {directory}
"""
_TEST: Final = """\
#!/bin/bash
# A verifier that breaks leaves no reward, which Harbor counts as an error and not as 0.
export PATH=/usr/bin:/usr/sbin:/bin:/sbin LANG=C.UTF-8
tests=$(cd "$(dirname "$0")" && pwd)
mkdir -p /logs/verifier
rm -rf /logs/verifier/reward.txt /logs/verifier/reward.json
initial=$(mktemp -d) && tar -xpf "$tests/initial.tar" -C "$initial" || exit 1
{command}
case $? in
    0) echo 1 > /logs/verifier/reward.txt ;;
    {failed}) echo 0 > /logs/verifier/reward.txt ;;
    *) exit 1 ;;
esac
"""


def folder_name(task: Task, seed: int) -> str:
    return f"{re.sub(r'[^A-Za-z0-9_.-]', '-', task.info.task_id)}-{seed}"


def assignment_of(task: Task, seed: int) -> Assignment:
    given = getattr(task.scenario(seed).solutions, "__self__", None)
    if not isinstance(given, Assignment):
        raise ValueError(f"{task.info.task_id} is not a shell task, and only those can be exported")
    return given


def task_files(task: Task, seed: int) -> dict[str, bytes]:
    """Contents by path within the task's folder."""
    given = assignment_of(task, seed)
    with LinuxOpsEnv(task.info.task_id, catalog=Catalog([task])) as env:
        ticket = env.reset(seed=seed).observation.message
        directory = env.step({"command": "bash", "args": {"script": "pwd"}}).observation.stdout[:-1]
    verifier, start = verifier_of(task, seed, given, directory), _start(task, given, directory)
    texts = {
        "instruction.md": f"{ticket}\n",
        "task.toml": _settings(task, seed, directory),
        "environment/Dockerfile": _DOCKERFILE.format(directory=directory),
        "tests/test.sh": _TEST.format(command=verifier.command, failed=FAILED),
        **{f"tests/{path}": text for path, text in verifier.files.items()},
    }
    if given.oracle is not None:
        texts["solution/solve.sh"] = f"#!/bin/bash\ncd {shlex.quote(directory)}\n{given.oracle}\n"
    encoded = {path: text.encode() for path, text in texts.items()}
    return {**encoded, "environment/start.tar": start, "tests/initial.tar": start}


def _start(task: Task, given: Assignment, directory: str) -> bytes:
    """What the setup leaves, as an archive: the setup itself may hold the answer."""
    with closing(Platform().open()) as host:
        host.checkpoint()
        if host.stat(directory) is None:
            host.mkdir(directory)
        given.prepare(host)
        changed = sorted({directory, *(c.path for c in host.changes() if c.after is not None)})
        names = [path.removeprefix("/") for path in changed if path != "/"]
        done = host.run(["tar", "-cf", _ARCHIVE, "-C", "/", "--no-recursion", "--", *names])
        archive = host.read(_ARCHIVE)
    if done.exit_code or archive is None:
        raise ValueError(f"{task.info.task_id} cannot be exported: {done.stderr.strip()}")
    return archive


def _settings(task: Task, seed: int, directory: str) -> str:
    info = task.info
    return tomli_w.dumps(
        {
            "schema_version": "1.4",
            "task": {
                "name": f"linuxops/{folder_name(task, seed)}",
                "version": __version__,
                "description": info.description,
                "keywords": ["linux", "shell"],
            },
            "metadata": {
                "task_id": info.task_id,
                "seed": seed,
                "difficulty": info.difficulty,
                # The verifier judges files in the agent's own container.
                "harbor": {"lint": {"ignore": ["shared-verifier"]}},
            },
            "agent": {"timeout_sec": 900.0},
            "verifier": {"timeout_sec": 120.0},
            "environment": {"cpus": 1, "memory_mb": 1024, "workdir": directory},
        }
    )
