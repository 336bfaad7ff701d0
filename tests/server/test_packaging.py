import os
import tomllib
from importlib import resources
from pathlib import Path

import pytest
import yaml
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from linuxops_env import LinuxOpsEnv, __version__, space
from linuxops_env.grader import GUARD_COST, WIDE_OPEN_COST
from linuxops_env.reward import FAILED_STEP_COST
from linuxops_env.tasks.repair.hardening import NGINX_TRAP, SSHD_TRAP

ROOT = Path(__file__).parents[2]
MANIFEST = yaml.safe_load((ROOT / "openenv.yaml").read_text())
MACHINES = [
    {"sys_platform": system, "platform_machine": chip}
    for system, chip in [("linux", "x86_64"), ("darwin", "x86_64"), ("darwin", "arm64")]
]


def applies(requirement, machine):
    return requirement.marker is None or requirement.marker.evaluate(machine)


def test_the_packaged_manifest_is_the_root_one():
    packaged = resources.files("linuxops_env").joinpath("openenv.yaml").read_text()
    assert packaged == (ROOT / "openenv.yaml").read_text()
    assert (MANIFEST["version"], MANIFEST["port"]) == (__version__, 7860)


def test_the_reward_range_covers_the_worst_step():
    # The most that a generated incident can have: ten, and those of three bystanders and of
    # four reported parts.
    env, guards = LinuxOpsEnv(), [21]
    for task in env.tasks():
        if task.family == "repair" and not task.task_id.startswith("fault/"):
            env.reset(task.task_id)
            env.step({"command": "submit"})
            guards.append(sum(check.kind == "guard" for check in env.grade().checks))
    traps = WIDE_OPEN_COST + SSHD_TRAP.cost + NGINX_TRAP.cost
    low, high = MANIFEST["validation"]["reward"]["range"]
    assert low <= -(1 + FAILED_STEP_COST + traps + GUARD_COST * max(guards))
    assert high >= 1


def test_the_lock_pins_every_dependency_and_holds_no_address():
    lock = (ROOT / "requirements.txt").read_text()
    assert "://" not in lock
    pins = [Requirement(line) for line in lock.splitlines() if line[0].isalnum()]
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = project["optional-dependencies"]
    for wanted in map(Requirement, project["dependencies"] + extras["openenv"] + extras["dev"]):
        assert wanted.specifier, f"{wanted} has no lowest version"
        for machine in MACHINES:
            if applies(wanted, machine):
                name = canonicalize_name(wanted.name)
                (pin,) = (pin for pin in pins if pin.name == name and applies(pin, machine))
                assert next(iter(pin.specifier)).version in wanted.specifier


@pytest.fixture
def uv_that(tmp_path, monkeypatch):
    """Stands in for uv, which needs a package index. `.ci/run` uses the real one."""

    def install(script):
        uv = tmp_path / "uv"
        uv.write_text(f"#!/bin/sh\n{script}\n")
        uv.chmod(0o755)
        monkeypatch.setattr(space, "_find_uv", lambda: str(uv))

    return install


def test_a_space_has_what_openenv_asks_for(tmp_path, uv_that):
    uv_that('test "$1" = lock && touch uv.lock')
    tree = tmp_path / "new/space"
    space.write_space(tree)
    wanted = {"__init__.py", "client.py", "models.py", "openenv.yaml", "uv.lock", "Dockerfile"}
    assert wanted <= set(os.listdir(tree))
    assert (tree / "environment/linuxops_env/server/app.py").is_file()
    assert not list(tree.rglob("*.pyc"))
    project = tomllib.loads((tree / "pyproject.toml").read_text())["project"]
    assert project["scripts"]["server"].endswith(":main")
    assert project["dependencies"][-1].startswith("openenv>=")


def test_a_failed_lock_leaves_nothing(tmp_path, uv_that):
    uv_that("echo no index >&2; exit 2")
    with pytest.raises(ValueError, match="`uv lock` failed: no index"):
        space.write_space(tmp_path / "space")
    assert not (tmp_path / "space").exists()


def test_a_space_overwrites_nothing(tmp_path):
    (tmp_path / "README.md").write_text("mine")
    with pytest.raises(ValueError, match="not an empty directory"):
        space.write_space(tmp_path)
