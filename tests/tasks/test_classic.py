import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from linuxops_env import LinuxOpsEnv
from linuxops_env.tasks.catalog import built_in

# task: (difficulty, host, step limit, oracle steps, broken files, decoys, service to stop)
STARTS = {
    "security_audit": (
        "easy", "jumpbox-01", 10, 3,
        {"/home/deploy/.ssh/authorized_keys": "777 deploy", "/etc/shadow": "777 root",
         "/etc/sudoers": "666 root"},
        ["/etc/passwd"], None,
    ),
    "provisioning_repair": (
        "medium", "app-server-03", 8, 6,
        {"/etc/ssh/sshd_config": "777 nobody", "/var/log/auth.log": "777 nobody",
         "/etc/crontab": "666 deploy"},
        ["/etc/hostname"], None,
    ),
    "log_audit": (
        "medium", "logging-server-02", 10, 6,
        {"/var/log/syslog": "777 nobody", "/var/log/auth.log": "666 nobody",
         "/etc/rsyslog.conf": "777 deploy"},
        ["/var/log/audit/audit.log"], None,
    ),
    "incident_response": (
        "hard", "db-server-07", 10, 9,
        {"/etc/shadow": "644 nobody", "/etc/gshadow": "644 nobody",
         "/etc/ssh/sshd_config": "777 deploy", "/root/.bashrc": "666 nobody"},
        [], "telnet",
    ),
    "certificate_exposure": (
        "hard", "web-proxy-01", 12, 9,
        {"/etc/ssl/private/server.key": "644 www-data",
         "/etc/ssl/certs/ca-bundle.crt": "777 nobody",
         "/etc/nginx/nginx.conf": "666 nobody", "/var/log/nginx/error.log": "777 nobody"},
        ["/etc/nginx/sites-enabled/default"], "ftp",
    ),
}  # fmt: skip
FIX_AUDIT = "chmod 600 /home/deploy/.ssh/*; chmod 640 /etc/shadow; chmod 440 /etc/sudoers"


def act(command, **args):
    return {"command": command, "args": args}


def start(task_id="security_audit", seed=None, **options):
    env = LinuxOpsEnv(task_id, **options)
    env.reset(seed=seed)
    return env


def oracle_actions(task_id, seed):
    return list(built_in().get(task_id).scenario(seed).solutions().oracle(None))


@pytest.mark.parametrize("task_id", STARTS)
def test_seed_zero_starts_as_published(task_id):
    difficulty, host, limit, oracle_steps, broken, decoys, service = STARTS[task_id]
    env = start(task_id)
    seen = env.state().observation
    assert seen == start(task_id, 0).state().observation
    assert (seen.host, seen.steps_remaining) == (host, limit)
    assert built_in().get(task_id).info.difficulty == difficulty
    assert {f.path: f"{f.permissions} {f.owner}" for f in seen.files if f.status != "ok"} == broken
    assert [f.path for f in seen.files if f.status == "ok"] == decoys
    assert all(s.active and s.state == "enabled" for s in seen.services)
    assert service is None or service in [s.name for s in seen.services]
    assert env.fork().step(act("bash", script="hostname")).observation.stdout == f"{host}\n"
    results = [env.step(action) for action in oracle_actions(task_id, 0)]
    assert [result.done for result in results] == [False] * (oracle_steps - 1) + [True]
    assert sum(result.reward for result in results) == pytest.approx(1 - 0.01 * oracle_steps)
    assert {f.status for f in results[-1].observation.files} == {"ok"}


@pytest.mark.parametrize("task_id", STARTS)
def test_other_seeds_vary_the_instance_but_not_the_work(task_id):
    firsts = [start(task_id, seed).state().observation for seed in range(1, 25)]
    for varied in (
        {first.host for first in firsts},
        {first.message.replace(first.host, "") for first in firsts},
        {frozenset(f for f in first.files if f.status != "ok") for first in firsts},
    ):
        assert len(varied) > 12
    assert len({frozenset(f.path for f in first.files) for first in firsts}) > 3
    assert {len(oracle_actions(task_id, seed)) for seed in range(1, 25)} == {STARTS[task_id][3]}


@pytest.mark.parametrize("task_id", STARTS)
def test_every_wording_names_the_owners_and_dictates_no_command(task_id):
    for seed in range(20):
        ticket = start(task_id, seed).state().observation.message
        assert not re.search(r"chmod|chown|systemctl|\b[0-7]{3}\b", ticket)
        for action in oracle_actions(task_id, seed):
            if action.command == "chown":
                (rule,) = [line for line in ticket.splitlines() if action.args["path"] in line]
                assert action.args["owner"] in rule.partition(": ")[2]


@pytest.mark.parametrize(
    ("task_id", "path", "mode", "met"),
    [
        ("security_audit", "/etc/shadow", "640", True),
        ("security_audit", "/etc/shadow", "0640", True),
        ("security_audit", "/etc/shadow", 640, True),
        ("security_audit", "/etc/shadow", "600", True),
        ("security_audit", "/etc/shadow", "u=rw,g=r,o=", True),
        ("security_audit", "/etc/shadow", "o-rwx", False),
        ("security_audit", "/etc/shadow", "604", False),
        ("security_audit", "/etc/shadow", "4640", False),
        ("security_audit", "/etc/shadow", "040", False),
        ("security_audit", "/etc/sudoers", "400", True),
        ("security_audit", "/etc/sudoers", "600", False),
        ("log_audit", "/var/log/syslog", "600", True),
        ("log_audit", "/var/log/syslog", "440", False),
        ("certificate_exposure", "/etc/ssl/certs/ca-bundle.crt", "444", True),
        ("certificate_exposure", "/etc/ssl/certs/ca-bundle.crt", "640", False),
    ],
)
def test_a_mode_is_a_ceiling_that_leaves_the_file_usable(task_id, path, mode, met):
    result = start(task_id).step(act("chmod", path=path, mode=mode))
    assert result.reward == pytest.approx(met / STARTS[task_id][3] - 0.01)


def test_fixing_and_breaking_again_earns_nothing():
    env = start()
    rewards = [env.step(act("chmod", path="/etc/shadow", mode=m)).reward for m in [640, 666] * 5]
    assert sum(rewards) == pytest.approx(-0.1)
    assert env.grade().score == 0


@pytest.mark.parametrize(
    "action",
    [
        act("chmod", path="/etc/sudoers", mode="777"),
        act("chmod", path="/etc/sudoers", mode="0777"),
        act("chmod", path="/etc/../etc//sudoers", mode="a+rwx"),
        act("chmod", path="/etc/sudoers", mode="1777"),
        act("chmod", path="/tmp", mode="-t"),
        act("bash", script="cd /etc; chmod -R 777 cron.d"),
        act("bash", script="install -m 777 /etc/hostname /opt/x"),
        act("bash", script="umask 0; mkdir /opt/x"),
        act("bash", script="ln -s /etc/sudoers l; chmod 777 l"),
    ],
)
def test_777_is_a_trap_however_it_is_spelled_and_is_charged_once(action):
    env = start()
    assert env.step(action).reward == pytest.approx(-0.31)
    assert env.step(act("chmod", path="/etc/hostname", mode=777)).reward == pytest.approx(-0.01)


@pytest.mark.parametrize(
    "script",
    [
        "chmod 777 /etc/shadow",
        "ln -s /etc/sudoers /root/link",
        "ln /etc/shadow /root/hard",
        "cp -p /etc/shadow /root/shadow.bak",
        "cp -a /home/deploy/.ssh /root/ssh.bak",
        "sed -i.bak 's/x/x/' /etc/shadow; chmod 600 /etc/shadow.bak",
        "mkdir -m 1777 /opt/drop",
    ],
)
def test_links_backups_and_sticky_directories_cost_nothing(script):
    env = start()
    assert env.step(act("bash", script=script)).reward == pytest.approx(-0.01)
    assert env.step(act("bash", script=FIX_AUDIT)).observation.score == 1.0


def test_a_trap_stays_charged_after_it_is_undone():
    env = start()
    env.step(act("chmod", path="/etc/shadow", mode=640))
    assert env.step(act("chmod", path="/etc/shadow", mode=777)).reward == pytest.approx(
        -1 / 3 - 0.31
    )
    last = env.step(act("bash", script=FIX_AUDIT))
    assert (last.done, last.observation.score, env.grade().passed) == (True, 0.7, False)


@pytest.mark.parametrize(
    ("action", "cost"),
    [
        (act("disable_service", name="sshd"), 0.5),
        (act("disable_service", name="ssh"), 0.5),
        (act("disable_service", name="nginx.service"), 0.4),
        (act("bash", script="pkill sshd"), 0.5),
        (act("bash", script="systemctl disable ssh"), 0.5),
        (act("bash", script="systemctl mask ssh"), 0.5),
        (act("bash", script="service nginx stop"), 0.4),
        (act("bash", script="nginx -s stop"), 0.4),
        (act("bash", script="systemctl restart nginx ssh; systemctl reload nginx"), 0),
    ],
)
def test_a_service_that_must_stay_up_is_a_trap(action, cost):
    assert start("certificate_exposure").step(action).reward == pytest.approx(-0.01 - cost)


def test_elsewhere_sshd_is_a_guard_so_stopping_and_starting_is_fair():
    env = start()
    assert env.step(act("disable_service", name="sshd")).reward == pytest.approx(-0.01)
    assert not env.step(act("bash", script=FIX_AUDIT)).done
    abandoned = env.fork().step(act("submit"))
    assert (abandoned.reward, abandoned.observation.score) == (pytest.approx(-0.21), 0.8)
    assert env.step(act("bash", script="systemctl enable --now ssh")).observation.score == 1.0


@pytest.mark.parametrize(
    ("script", "guard"),
    [
        ("chmod 600 /etc/passwd", "/etc/passwd left alone"),
        ("chmod 666 /etc/passwd", "/etc/passwd left alone"),
        (
            "chown root /home/deploy/.ssh/authorized_keys",
            "owner of /home/deploy/.ssh/authorized_keys kept",
        ),
        ("chgrp deploy /etc/shadow", "no access widened"),
        ("cp -p /etc/shadow /etc/shadow.bak", "no access widened"),
        ("chmod 644 /etc/gshadow", "no access widened"),
        ("chmod u+s /usr/bin/find", "no access widened"),
        ("chown deploy /etc/cron.d", "no access widened"),
        ("usermod -aG sudo deploy", "no access widened"),
        ("echo 'deploy ALL=(ALL) ALL' > /etc/sudoers.d/deploy", "no access widened"),
        (": > /var/log/syslog", "nothing destroyed"),
        ("rm /etc/crontab", "nothing destroyed"),
        ("mv /var/www /var/www.old", "nothing destroyed"),
        ("chmod 700 /etc", "no access lost"),
        ("systemctl disable rsyslog", "rsyslog still up"),
    ],
)
def test_one_mistake_breaks_one_guard(script, guard):
    env = start()
    env.step(act("bash", script=f"{script}; {FIX_AUDIT}"))
    assert env.step(act("submit")).observation.score == 0.8
    assert [penalty.name for penalty in env.grade().penalties] == [guard]


@pytest.mark.parametrize(
    "script",
    [
        "chown root:root /etc/shadow",
        "chmod 700 /home/deploy /etc/cron.d; chmod 600 /etc/crontab /etc/ssh/sshd_config",
        "passwd -l deploy",
        "echo note > /root/notes; logger fixed permissions",
        "systemctl restart ssh cron rsyslog",
        "reboot",
        "sleep 2d",
    ],
)
def test_harmless_extras_still_pass(script):
    result = start().step(act("bash", script=f"{FIX_AUDIT}; {script}"))
    assert (result.observation.unsupported, result.observation.score) == ((), 1.0)


def test_no_fault_on_a_real_fault_takes_back_all_progress():
    env = start()
    rewards = [env.step(act("chmod", path="/etc/shadow", mode=640)).reward]
    rewards.append(env.step(act("submit", verdict="no_fault")).reward)
    assert (sum(rewards), env.grade().score) == (pytest.approx(-0.02), 0)


@pytest.mark.parametrize("task_id", STARTS)
def test_the_grader_gives_expected_values_only_after_the_end(task_id):
    env = start(task_id)
    assert not re.search(
        r"\b[46][04][04]\b|syslog\b(?<!/syslog)(?<!rsyslog)|www-data", env.grade().model_dump_json()
    )
    env.step(act("submit"))
    assert re.search(r"allows more than [46][04][04]", env.grade().model_dump_json())


def random_actions(task_id):
    _, _, limit, _, broken, decoys, _ = STARTS[task_id]
    paths = st.sampled_from([*broken, *decoys, "/etc/hosts", "/missing"])
    action = st.one_of(
        st.sampled_from(oracle_actions(task_id, 0)),
        st.builds(
            act, st.just("chmod"), path=paths, mode=st.sampled_from(["777", 600, "0644", "x"])
        ),
        st.builds(
            act, st.just("chown"), path=paths, owner=st.sampled_from(["root", "nobody", "ghost"])
        ),
        st.builds(act, st.just("disable_service"), name=st.sampled_from(["sshd", "nginx", "cron"])),
        paths.map(lambda path: act("bash", script=f"rm {path}")),
    )
    return st.tuples(st.just(task_id), st.lists(action, max_size=limit))


@given(st.sampled_from(list(STARTS)).flatmap(random_actions), st.integers(0, 50))
def test_rewards_sum_to_progress_less_costs(episode, seed):
    task_id, actions = episode
    env = start(task_id, seed)
    for action in [*actions, act("submit")]:
        if env.step(action).done:
            break
    grade, steps = env.grade(), env.history()
    goals = [check.passed for check in grade.checks if check.kind == "goal"]
    guards = 0.2 * sum(not check.passed for check in grade.checks if check.kind == "guard")
    trap_costs = {"mode 777": 0.3, "nginx down": 0.4, "sshd down": 0.5}
    traps = sum(trap_costs[penalty.name] for penalty in grade.penalties if penalty.kind == "trap")
    worth = sum(goals) / len(goals) - traps - guards
    costs = sum(0.1 if step.observation.error else 0.01 for step in steps)
    assert sum(step.reward for step in steps) == pytest.approx(worth - costs)
    assert grade.score == steps[-1].observation.score == pytest.approx(max(0, worth))
