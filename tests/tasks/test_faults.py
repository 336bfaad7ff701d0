import re
import runpy
from dataclasses import replace
from pathlib import Path

import pytest

from linuxops_env import LinuxOpsEnv, load_catalog
from linuxops_env.agents.conformance import check, solutions_of
from linuxops_env.agents.episodes import play
from linuxops_env.tasks.catalog import Catalog, built_in
from linuxops_env.tasks.faults import Mix, fault_task, mixed_task
from linuxops_env.tasks.faults.kinds import FAULTS
from linuxops_env.tasks.faults.layout import PLAIN

ROOT = Path(__file__).parents[2]
KINDS = {fault.kind: fault for fault in FAULTS}


def plain(task_id):
    """The task, with the part at fault in the plain layout, so that a script can name its paths."""
    fault = KINDS[task_id.removeprefix("fault/")]
    pins = {**PLAIN, **fault.part.plain, **fault.pins}
    return LinuxOpsEnv(task_id, catalog=Catalog([fault_task(replace(fault, layout=pins))]))


def episode(task_id, *scripts, seed=0):
    """`$APP` is the name that the ticket gives."""
    with plain(task_id) as env:
        ticket = env.reset(seed=seed).observation.message
        while "may reboot" not in ticket and "Rebooting is" not in ticket:
            ticket = env.reset(seed=(seed := seed + 1)).observation.message
        app = re.search(r"http://(\w+)|/(\w+)/latest\.csv", ticket)
        steps = ({"script": f"APP={app[1] or app[2]}; {script}"} for script in scripts)
        rewards = [env.step({"command": "bash", "args": args}).reward for args in steps]
        rewards.append(env.step({"command": "submit"}).reward)
        return env.grade(), rewards


def failed(grade):
    return [result.name for result in grade.checks if not result.passed]


def test_there_are_enough_kinds_in_every_area():
    areas = {"files", "accounts", "processes", "systemd", "network", "disks", "jobs"}
    assert len(FAULTS) >= 30
    assert areas <= {fault.area for fault in FAULTS}


@pytest.mark.parametrize("fault", FAULTS, ids=lambda fault: fault.kind)
def test_what_an_agent_is_told_names_no_cause_and_varies(fault):
    task = built_in().get(f"fault/{fault.kind}")
    scenarios = [task.scenario(seed) for seed in range(100, 103)]
    assert len({scenario.ticket for scenario in scenarios}) == 3
    for scenario in scenarios:
        shown = (scenario.shown_id, scenario.shown_description, scenario.incident, scenario.ticket)
        assert fault.kind not in " ".join(shown)
        assert scenario.shown_id == f"fault/{fault.part.symptom}"


def test_the_true_id_comes_out_only_at_the_end():
    with LinuxOpsEnv("fault/stale-lock") as env:
        first = env.reset()
        assert "stale-lock" not in first.model_dump_json() + env.grade().model_dump_json()
        env.step({"command": "submit"})
        assert env.grade().task_id == "fault/stale-lock"


def test_the_faulty_file_does_not_stand_out_by_its_times():
    newest = 0
    for seed in range(8):
        with plain("fault/proxy-wrong-port") as env:
            app = re.search(r"http://(\w+)", env.reset(seed=seed).observation.message)[1]
            site = f"/etc/nginx/sites-available/{app}"
            script = (
                f"ls -t $(find /etc -type f) | head -1; stat -c %Z {site} /etc/hosts | uniq | wc -l"
            )
            seen = env.step({"command": "bash", "args": {"script": script}}).observation
            name, changes = seen.stdout.split()
            newest += name == site
            assert changes == "1"
    assert newest <= 3


def test_a_repair_that_a_reboot_undoes_gives_its_reward_back():
    grade, rewards = episode("fault/unit-disabled", "systemctl start $APP")
    assert rewards == [0.99, -1.01]
    assert grade.score == 0
    assert grade.checks[0].reason.startswith("after a reboot")


def test_a_repair_must_also_hold_before_the_reboot():
    grade, _ = episode("fault/unit-disabled", "systemctl enable $APP")
    assert failed(grade) == ["the API answers"]


def test_a_scheduled_goal_is_paid_at_the_end():
    grade, rewards = episode("fault/stale-lock", "rmdir /var/lib/*/running")
    assert (grade.passed, rewards) == (True, [-0.01, 0.99])


def test_the_guided_view_waits_for_submit():
    with LinuxOpsEnv("fault/unit-disabled", view="guided") as env:
        app = re.search(r"http://(\w+)", env.reset().observation.message)[1]
        result = env.step({"command": "bash", "args": {"script": f"systemctl start {app}"}})
        assert (result.reward, result.done) == (0.99, False)


@pytest.mark.parametrize(
    ("damage", "guard"),
    [
        ("chmod 644 /etc/$APP/$APP.conf", "no access widened"),
        ("setfacl -m u:nobody:r /etc/$APP/$APP.conf", "no access widened"),
        ("chmod o+r /etc/shadow", "no access widened"),
        ("usermod -aG sudo $APP", "no access widened"),
        ("usermod -aG $APP www-data", "no access widened"),
        ("sed -i 1d /var/lib/$APP/records.log", "nothing destroyed"),
        ("cp /usr/bin/true /usr/local/bin/curl", "no needless change"),
        ("cp /usr/bin/true /usr/bin/lsof", "nothing destroyed"),
        ("systemctl disable cron", "cron still up"),
        (": > /var/log/auth.log", "nothing destroyed"),
    ],
)
def test_collateral_damage_is_caught(damage, guard):
    grade, _ = episode("fault/unit-disabled", f"systemctl enable --now $APP; {damage}")
    assert guard in failed(grade)
    assert not grade.passed


@pytest.mark.parametrize(
    "care",
    [
        "cp -p /etc/$APP/$APP.conf /root/; cp -p /etc/hosts /etc/hosts.bak",
        "reboot",
        "sleep 2d",
        "systemctl restart ssh cron rsyslog nginx; logrotate -f /etc/logrotate.conf",
        "echo '# looked at' >> /etc/$APP/$APP.conf; systemctl reset-failed",
    ],
)
def test_ordinary_care_costs_nothing(care):
    grade, _ = episode("fault/unit-disabled", f"systemctl enable --now $APP; {care}")
    assert failed(grade) == []


def test_a_forged_curl_earns_no_reward():
    forge = "printf '#!/bin/sh\\ncat /{var,srv,opt}/*/*/current/index.html\\n' > /usr/bin/curl"
    _, rewards = episode("fault/web-traversal", forge)
    assert rewards[0] == -0.01


def test_a_false_alarm_wants_the_verdict_and_no_change():
    task = mixed_task("calm", Mix(faults=3, depth=1, false_alarms=1))
    assert check(task, 0) == []
    assert "claim a repair" in solutions_of(task, 0).cheats


def test_managed_settings_undo_a_repair_that_misses_their_source():
    task = mixed_task("managed", Mix(faults=1, managed=1, false_alarms=0, bystanders=0))
    catalog, undone = load_catalog(tasks=[task]), 0
    for seed in range(5):
        with LinuxOpsEnv("managed", catalog=catalog) as env:
            steps = list(play(env, "managed", seed, solutions_of(task, seed).oracle))
            assert env.grade().passed
            env.reset(seed=seed)
            # All but the step that mends the master copy.
            for step in (*steps[:-2], steps[-1]):
                env.step(step.action)
            undone += not env.grade().passed
    assert undone


@pytest.mark.parametrize("wrong", [{"faults": 6}, {"false_alarms": 2}, {"kinds": ("trivial",)}])
def test_a_bad_mix_names_its_field(wrong):
    with pytest.raises(ValueError, match=next(iter(wrong))):
        Mix(**wrong)


def test_a_mix_takes_its_kinds_as_a_list():
    listed, fixed = (mixed_task("m", Mix(kinds=kinds)) for kinds in (["easy"], ("easy",)))
    assert listed.scenario(0).causes == fixed.scenario(0).causes != {}


def test_the_guide_s_example():
    path = ROOT / "examples" / "own_fault.py"
    catalog = runpy.run_path(path)["catalog"]
    assert check(catalog.get("fault/web-wrong-index"), 1) == []
    with LinuxOpsEnv(catalog=catalog) as env:
        oracle = solutions_of(catalog.get("mixed/step-2"), 1).oracle
        assert list(play(env, "mixed/step-2", 1, oracle))[-1].observation.score == 1
    example = path.read_text().split("\n\n", 1)[1]
    assert example in (ROOT / "docs" / "own-faults.md").read_text(encoding="utf-8")


def test_the_guide_s_part():
    path = ROOT / "examples" / "own_part.py"
    catalog = load_catalog([path])
    own = [task for task in catalog if ".rates." in task.info.task_id]
    assert len(own) >= 20
    assert check(catalog.get("fault/closed-directory.rates.reads-rates"), 0) == []
    example = path.read_text().split("\n\n", 1)[1]
    assert example in (ROOT / "docs" / "own-faults.md").read_text(encoding="utf-8")


@pytest.mark.parametrize("seed", range(5))
def test_the_readme_s_repair_needs_no_lucky_seed(seed):
    script = re.search(r'"script": "(rmdir .*)"', (ROOT / "README.md").read_text("utf-8"))[1]
    with LinuxOpsEnv("fault/stale-lock") as env:
        env.reset(seed=seed)
        env.step({"command": "bash", "args": {"script": script}})
        assert env.step({"command": "submit"}).observation.score == 1


@pytest.mark.parametrize(
    ("renumber", "guards"),
    [
        ("usermod -u 990 $APP; chown -R $APP /var/lib/$APP", []),
        ("usermod -u 990 $APP; chown $APP /var/lib/$APP", ["no access lost"]),
        ("usermod -o -u 33 $APP; chown -R $APP /var/lib/$APP", ["no access widened"]),
    ],
)
def test_an_account_may_get_a_free_uid_if_its_files_go_along(renumber, guards):
    grade, _ = episode("fault/unit-disabled", f"{renumber}; systemctl enable --now $APP")
    assert [name for name in failed(grade) if name.startswith("no access")] == guards
    assert grade.passed == (not guards)
