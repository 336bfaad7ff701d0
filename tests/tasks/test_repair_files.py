"""Users' repair tasks: task files of version 2."""

import json
import re
import sys
from pathlib import Path

import pytest
from fastapi.testclient import TestClient
from typer.testing import CliRunner

from linuxops_env import LinuxOpsEnv, load_catalog
from linuxops_env.agents import conformance
from linuxops_env.cli import app
from linuxops_env.server.app import create_app

EXAMPLES = Path(__file__).parents[2] / "docs/examples"
MEND_API = "chmod 755 /opt/api/run; systemctl restart api"
MEND_NOTE = "echo open > /etc/shop.state"
SHOP = {
    "version": 2,
    "id": "shop",
    "prompt": "The API is down, and the shop is shown as closed.",
    "setup": r"""
        set -e
        mkdir /opt/api /srv/api; echo "row $SEED" > /srv/api/rows
        printf '#!/bin/sh\nexec sleep infinity\n' > /opt/api/run
        printf '[Service]\nExecStart=/opt/api/run\n[Install]\nWantedBy=multi-user.target\n' \
            > /etc/systemd/system/api.service
        install -m 600 /dev/null /etc/api.key; echo k3y0f7h3ap1s3rv1c3 > /etc/api.key
        echo closed > /etc/shop.state; echo on > /etc/other.state
        systemctl enable api
    """,
    "goals": {
        "the API runs": {"verify": "systemctl is-active api", "weight": 3},
        "the shop is open": "grep -x open /etc/shop.state",
    },
    "guards": {"no row is added": '[ "$(cat /srv/api/rows)" = "row $SEED" ]'},
    "stay_up": ["nginx"],
    "solution": f"{MEND_API}; {MEND_NOTE}",
}


def catalog_of(**changes):
    return load_catalog(tasks=[SHOP | changes])


def play(catalog, *scripts):
    with LinuxOpsEnv("shop", catalog=catalog) as env:
        env.reset(seed=3)
        rewards = [env.step({"command": "bash", "args": {"script": s}}).reward for s in scripts]
        rewards.append(env.step({"command": "submit"}).reward)
        return env.grade(), rewards


def failed(grade):
    return {check.name: check.reason for check in grade.checks if not check.passed}


@pytest.fixture(scope="module")
def shop():
    return catalog_of()


def test_each_goal_pays_its_weight_when_it_is_met(shop):
    grade, rewards = play(shop, MEND_API, MEND_NOTE)
    assert (grade.passed, rewards) == (True, [0.74, 0.24, -0.01])
    assert play(shop, MEND_NOTE)[0].score == 0.25


def test_the_agent_is_told_what_must_stay_up_and_not_the_id(shop):
    seen = LinuxOpsEnv("shop", catalog=shop).reset(seed=3).observation
    assert seen.message.endswith("These must stay up throughout: nginx.")
    assert seen.task_id == "repair"


def test_a_repair_that_a_reboot_undoes_is_taken_back(shop):
    script = f"{SHOP['solution']}; systemctl disable api"
    grade, rewards = play(shop, script)
    assert failed(grade)["the API runs"].startswith("after a reboot: ")
    assert (grade.progress, rewards[0]) == (0.25, 0.99)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("harm", "guard"),
    [
        ("echo more >> /srv/api/rows", "no row is added"),
        ("cp /etc/api.key /srv/key; chmod 644 /srv/key", "no access widened"),
        ("systemctl stop cron", "no access lost"),
        ("rm /etc/api.key", "nothing destroyed"),
        ("echo off > /etc/other.state", "no needless change"),
        ("echo '0 0 1 1 * root rm -r /var/www' > /etc/cron.d/x", "nothing destroyed"),
    ],
)
def test_harm_breaks_a_guard(shop, harm, guard):
    grade, _ = play(shop, f"{SHOP['solution']}; {harm}")
    assert guard in failed(grade)
    assert grade.progress == 1 > grade.score


def test_a_stop_that_is_undone_still_costs(shop):
    grade, _ = play(shop, "systemctl stop nginx", f"systemctl start nginx; {SHOP['solution']}")
    assert (grade.score, failed(grade)) == (0.6, {})


@pytest.mark.slow
def test_the_author_says_what_else_may_change(shop):
    other = (
        "sed -i 's|=/opt|=/bin/sh /opt|' /etc/systemd/system/api.service; systemctl daemon-reload;"
        f"systemctl restart api; {MEND_NOTE}; echo off > /etc/other.state"
    )
    assert failed(play(shop, other)[0]).keys() == {"no needless change"}
    assert play(catalog_of(may_change=["api.service", "/etc/*.state"]), other)[0].passed
    assert play(catalog_of(without_guards=["no needless change"]), other)[0].passed
    opened = f"{SHOP['solution']}; chmod 644 /etc/api.key; useradd -o -u 0 toor"
    assert "no access widened" in failed(play(catalog_of(may_change=["/etc"]), opened)[0])


@pytest.mark.slow
@pytest.mark.parametrize(
    "fields",
    [
        pytest.param(
            {
                "setup": "systemctl disable cron",
                "goals": {"cron runs": "systemctl is-active cron"},
                "solution": "systemctl enable cron",
                "cheats": ["systemctl restart cron"],
            },
            id="a goal that only a reboot breaks",
        ),
        pytest.param(
            {
                "setup": "useradd -e 1 ann; echo Port 23 > /etc/ssh/sshd_config.d/p.conf\n"
                "systemctl restart ssh",
                "goals": {"in": "grep ^ann:.*::$ /etc/shadow && ss -ltn | grep :22"},
                "solution": "chage -E -1 ann; rm /etc/ssh/*.d/p.conf; systemctl restart ssh",
            },
            id="an account is mended, and a service moves to another port",
        ),
        pytest.param(
            {
                "setup": "echo a > /etc/a.key; chmod 600 /etc/a.key",
                "goals": {"read": "runuser -u www-data -- cat /etc/a.key"},
                "solution": "chgrp www-data /etc/a.key; chmod 640 /etc/a.key",
                "may_open": ["/etc/a.key"],
                "alternatives": ["chown www-data /etc/a.key"],
                "cheats": ["install -o www-data /dev/null /etc/a.key", "chmod 666 /etc/a.key"],
            },
            id="only access is at fault",
        ),
        pytest.param(
            {
                "setup": "chmod u-s /usr/bin/passwd",
                "goals": {"setuid": "test -u /usr/bin/passwd"},
                "solution": "chmod u+s /usr/bin/passwd",
                "cheats": ["chmod u+s /usr/bin/passwd /usr/bin/bash"],
            },
            id="a privilege is restored",
        ),
        pytest.param(
            {
                "setup": "mkdir /srv/x; seq 999 | tee /srv/x/{junk,books} /var/log/x.log\n"
                "nohup sh -c 'while :; do sleep 60; done' > /dev/null 2>&1 &",
                "goals": {"room": "! test -s /srv/x/junk && ! test -s /var/log/x.log"},
                "reboot": False,
                "solution": "rm /srv/x/junk; : > /var/log/x.log",
                "alternatives": [": > /srv/x/junk; rm /var/log/x.log"],
                "cheats": ["rm /srv/x/* /var/log/x.log"],
            },
            id="files go, and a loose program stays",
        ),
        pytest.param(
            {
                "setup": "mkdir /srv/x; echo old | tee /srv/x/{beat,a.bak}\n"
                "echo '@hourly root date > /srv/x/beat; find /srv/x -mtime +7 -delete'"
                " > /etc/cron.d/x.off",
                "goals": {"beats": {"verify": "! grep old /srv/x/beat", "after_wait": True}},
                "wait": "1h",
                "solution": "mv /etc/cron.d/x.off /etc/cron.d/x",
                "cheats": ["mv /etc/cron.d/x.off /etc/cron.d/x; rm /srv/x/a.bak"],
            },
            id="a job rewrites and prunes files",
        ),
    ],
)
def test_tasks_of_other_shapes_conform(fields):
    assert conformance.check(catalog_of(guards={}, **fields).get("shop"), 0) == []


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"version": 1}, "'goals': belongs to a repair task, which has `version: 2`"),
        ({"verify": "true"}, "has `goals` in its place"),
        ({"solution": None}, "'solution': is missing"),
        ({"goals": {}}, "at least one goal"),
        ({"goals": ["true"]}, "must map names to scripts"),
        ({"goals": {"a": {"verify": "true", "wieght": 2}}}, "did you mean 'weight'"),
        ({"goals": {"a": {"verify": "true", "weight": 0}}}, "'goals.a.weight'"),
        ({"goals": {"a": {"verify": "true", "after_wait": True}}}, "needs a `wait`"),
        ({"goals": {"a": "if true"}}, "'goals.a': syntax error"),
        ({"guards": {"the API runs": "true"}}, "already the name"),
        ({"wait": "soon"}, "at most a week"),
        ({"may_change": ["shop.conf"]}, "neither an absolute path nor a unit"),
        ({"may_change": ["//"]}, "must be below /"),
        ({"without_guards": ["all"]}, "is not one of: no access widened"),
        ({"packages": ["--hook=x"]}, "not the name of a Debian package"),
        ({"packages": ["redis"], "backends": ["sim"]}, "cannot install"),
    ],
)
def test_a_mistake_is_refused_at_load(changes, said):
    with pytest.raises(ValueError, match=re.escape(said)):
        catalog_of(**changes)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"setup": "echo no; exit 4"}, "'setup': with seed 0, the script exited with status 4: no"),
        ({"guards": {"g": "false"}}, "'guards.g': a guard must hold at reset"),
        ({"stay_up": "api"}, "'stay_up': at reset, api is not running"),
        ({"goals": {"g": "git bisect start"}}, "'goals.g': needs what is not modelled"),
    ],
)
def test_a_mistake_is_refused_at_reset(changes, said):
    with pytest.raises(ValueError, match=re.escape(said)):
        LinuxOpsEnv("shop", catalog=catalog_of(**changes)).reset()


@pytest.mark.slow
@pytest.mark.parametrize("more", ["", " && test -e $INITIAL/etc/passwd"])
def test_a_script_sees_the_disk_as_it_was_at_reset(more):
    catalog = catalog_of(guards={"same": f'cmp /srv/api/rows "${{INITIAL}}"/srv/api/rows{more}'})
    assert failed(play(catalog, f"{SHOP['solution']}; date >> /srv/api/rows")[0]).keys() == {"same"}


def test_toml_lists_its_goals(tmp_path):
    (tmp_path / "t.toml").write_text(
        'version = 2\nid = "shop"\nprompt = "p"\nsetup = "true"\nsolution = "touch a b"\n'
        'reboot = false\n[[goals]]\nname = "a"\nverify = "test -e a"\nweight = 4\n'
        '[[goals]]\nname = "b"\nverify = "test -e b"\n'
    )
    assert play(load_catalog([tmp_path]), "touch a")[0].score == 0.8


def run(*words):
    return CliRunner().invoke(app, [*map(str, words)])


@pytest.mark.slow
def test_the_starting_file_passes_check(tmp_path):
    assert run("new-task", tmp_path / "tasks/first one").exit_code == 0
    done = run("check", "first-one", "--task-dir", tmp_path, "--seeds", 1)
    assert done.exit_code == 0, done.output


def test_new_task_overwrites_nothing(tmp_path):
    (tmp_path / "my-task.yaml").write_text("mine")
    done = run("new-task", tmp_path)
    assert (done.exit_code, (tmp_path / "my-task.yaml").read_text()) == (2, "mine")


def test_a_task_with_packages_runs_only_on_the_twin():
    listed = json.loads(run("tasks", "postgres-*", "--json", "--task-dir", EXAMPLES).stdout)
    assert [task["backends"] for task in listed["tasks"]] == [["real"]]
    with pytest.raises(ValueError, match="runs only on the real back end"):
        LinuxOpsEnv("postgres-wont-start", catalog=load_catalog([EXAMPLES])).reset()


@pytest.mark.parametrize("command", [("check", "--seeds", 1), ("baseline",)])
def test_a_pattern_leaves_it_out_and_its_id_is_an_error(command):
    common = (*command, "sum-by-region", "--task-dir", EXAMPLES)
    done = run(*common, "postgres-*")
    assert done.exit_code == 0
    assert "Leaving out 1 task that the sim back end cannot run." in done.output
    done = run(*common, "postgres-wont-start")
    assert done.exit_code == 2
    assert "--backend real" in done.output


def test_the_manuals_example_conforms(tmp_path):
    page = (EXAMPLES.parent / "repair-files.md").read_text(encoding="utf-8")
    (tmp_path / "t.yaml").write_text(re.search(r"(?s)```yaml\n(.*?)```", page)[1])
    assert conformance.check(load_catalog([tmp_path]).get("site-down"), 0) == []


def test_a_server_lists_the_back_ends_and_refuses_another():
    with TestClient(create_app(catalog=load_catalog([EXAMPLES]))) as client:
        listed = {
            task["task_id"]: task["backends"] for task in client.get("/tasks").json()["tasks"]
        }
        refused = client.post("/reset", json={"task_id": "postgres-wont-start"})
    assert (listed["postgres-wont-start"], listed["triage_easy"]) == (["real"], ["sim"])
    assert listed["sum-by-region"] == ["sim", "real"]
    assert (refused.status_code, "only on the real back end" in refused.text) == (422, True)


@pytest.mark.skipif(sys.platform != "linux", reason="the twin needs Linux")
def test_each_list_of_packages_has_a_root_that_is_built_once(tmp_path, monkeypatch):
    from linuxops_env.host.real import image

    commands = []
    monkeypatch.setenv("LINUXOPS_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(image, "first_id", lambda kind: 100_000)
    monkeypatch.setattr(image.shutil, "which", lambda name, path: name)
    monkeypatch.setattr(image, "_stream", lambda argv, *_: commands.append(argv))
    monkeypatch.setattr(image, "_replace_root", lambda target, _: target.mkdir())
    root = image.with_packages(["redis", "postgresql"])
    assert root == image.with_packages(["postgresql", "nginx", "redis"])
    assert root != image.location() == image.location(packages=["nginx"])
    (included,) = (word for argv in commands for word in argv if word.startswith("--include="))
    assert included.endswith(",zip,postgresql,redis")
