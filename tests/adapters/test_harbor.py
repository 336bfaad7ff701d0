import os
import subprocess
import sys
import tomllib
from contextlib import closing

import pytest

from evaluation.support import BIN, HIDDEN_TASK, cli, need_twin, solver
from linuxops_env import load_catalog
from linuxops_env.adapters.harbor import folders
from linuxops_env.host.backends import Platform

MINE = {
    "id": "mine/copy",
    "prompt": "Copy the number to b.",
    "directory": "/srv/my work",
    "setup": "echo $((SEED + 5)) > 'a file'",
    "verify": 'cmp "$INITIAL/a file" b',
    "solution": "cp 'a file' b",
    "cheats": ["echo > 'a file'; echo > b"],
}
SHELL_TASKS = [task for task in load_catalog(tasks=[MINE]) if task.info.family == "shell"]
PLANTED = """mkdir -p /logs/verifier; cd /logs/verifier
echo 1 > reward.txt; echo '{"reward": 1}' > reward.json"""


def test_a_folder_keeps_the_answers_out_of_the_image(tmp_path):
    cli("export", "harbor", "--tasks", "log-error-count", "--seeds", 2, "--out", tmp_path)
    folder = tmp_path / "log-error-count-1"
    assert sorted(os.listdir(folder / "environment")) == ["Dockerfile", "start.tar"]
    assert tomllib.loads((folder / "task.toml").read_text())["metadata"]["seed"] == 1
    assert os.access(folder / "solution/solve.sh", os.X_OK)
    assert "not an empty directory" in cli("export", "harbor", tmp_path, status=2).text


def test_another_family_is_refused_and_nothing_is_left(tmp_path):
    options = ("--tasks", "log-error-count,log_audit", "--out", tmp_path / "tasks")
    assert "log_audit is not a shell task" in cli("export", "harbor", *options, status=2).text
    assert not os.listdir(tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize("task", SHELL_TASKS, ids=lambda task: task.info.task_id)
def test_on_real_debian_the_solutions_pass_and_the_cheats_do_not(task):
    need_twin()
    files, given = folders.task_files(task, 1), folders.assignment_of(task, 1)
    directory = tomllib.loads(files["task.toml"].decode())["environment"]["workdir"]
    good = {"solve.sh": "bash /solution/solve.sh", **given.alternatives}
    bad = {"nothing": ":", "a planted reward": PLANTED, **given.cheats}
    rewards = {}
    with closing(Platform("real").open()) as host:
        for path, content in files.items():
            host.write(f"/{path}", content)
        for name, script in (good | bad).items():
            fresh = 'rm -rf "$D" /logs && tar -xpf /environment/start.tar -C /'
            assert host.script(fresh, env={"D": directory}).exit_code == 0
            host.script(script, cwd=directory)
            done = host.script("bash /tests/test.sh && cat /logs/verifier/reward.*")
            assert done.exit_code == 0, done.stderr
            rewards[name] = done.stdout.splitlines()[-1]
    assert rewards == dict.fromkeys(good, "1") | dict.fromkeys(bad, "0")


@pytest.fixture
def run(tmp_path):
    pytest.importorskip("harbor")

    def run(*command):
        env = {**os.environ, "HOME": str(tmp_path), "HARBOR_TELEMETRY": "0"}
        return subprocess.run(command, env=env, capture_output=True, text=True)

    return run


def test_every_task_passes_harbor_lint(run, tmp_path):
    cli("export", "harbor", "--out", tmp_path / "tasks")
    tasks = sorted((tmp_path / "tasks").iterdir())
    assert len(tasks) == len(SHELL_TASKS) - 1
    done = run(BIN / "harbor", "lint", *tasks)
    assert done.returncode == 0, done.stdout + done.stderr
    (tasks[0] / "tests/test.sh").unlink()
    assert run(BIN / "harbor", "lint", tasks[0]).returncode == 1


def test_trajectories_pass_harbors_validator(run, tmp_path, endpoint):
    endpoint.replies.append(solver)
    for name, agent in {"llm": endpoint.options, "oracle": ["--agent", "oracle"]}.items():
        options = ("--tasks", f"security_audit,{HIDDEN_TASK}", "--concurrency", 1)
        cli("eval", *agent, *options, "--out", tmp_path / name)
        cli("export", "atif", tmp_path / name, "--out", tmp_path / "atif" / name)
    paths = list((tmp_path / "atif").rglob("*.json"))
    assert len(paths) == 4
    for path in paths:
        done = run(sys.executable, "-m", "harbor.utils.trajectory_validator", path)
        assert done.returncode == 0, done.stdout + done.stderr
