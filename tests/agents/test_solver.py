"""The solver works from what it observes, and its runs export as demonstrations."""

import json
import re

import pytest

from evaluation.support import cli, lines_of, timeless
from linuxops_env import LinuxOpsEnv, load_catalog
from linuxops_env.agents.episodes import play
from linuxops_env.agents.solver import Solver
from linuxops_env.agents.solver.outputs import paths, trails
from linuxops_env.agents.solver.ticket import read_ticket
from linuxops_env.server.run import running_in_background
from linuxops_env.tasks.catalog import Catalog
from linuxops_env.tasks.faults import Mix, mixed_task
from linuxops_env.tasks.faults.parts import PARTS

WORD = r"[A-Za-z]+|\d\d+"
# All that it may type in a path without having seen it.
DEBIANS_WORDS = {*re.findall(WORD, """
    /bin/bash /dev/null /etc/cron.daily /etc/fstab /etc/hosts /etc/logrotate.d /etc/motd /etc/passwd
    /etc/nginx/sites-enabled /etc/profile.d /etc/rsyslog.d /etc/shells /etc/ssh/sshd_config
    /etc/sudoers /etc/systemd/journald.conf /etc/systemd/system/.service /etc/tmpfiles.d /opt
    /proc/fd /srv /usr/local/share/doc /var/lib /var/log/auth.log /var/spool/cron/crontabs /var/www
    .ssh/authorized_keys
    """)}  # fmt: skip
EVAL = ("eval", "--agent", "solver", "--concurrency", 1)


def solved(task_id, seed, **options):
    solver, firsts = Solver(), []

    def watched(first):
        firsts.append(first)
        return solver(first)

    with LinuxOpsEnv(task_id, **options) as env:
        steps = list(play(env, task_id, seed, watched))
        return firsts[0].message, steps, solver.remarks, env.grade()


def assert_solved_from_evidence(task_id, seed):
    seen, steps, remarks, grade = solved(task_id, seed)
    assert grade.passed, remarks
    assert len(remarks) == len(steps) and all(each[-1] in ".?" for each in remarks)
    for step in steps[:-1]:
        script = step.action.args["script"]
        names = {name for path in paths(script) for name in re.findall(WORD, path)}
        ports = {*re.findall(r":(\d{4})\b", script)}
        unseen = {each for each in names | ports if each not in seen} - DEBIANS_WORDS
        assert not unseen, script
        assert not step.observation.unsupported and len(script.splitlines()) <= 8
        seen += step.observation.stdout + step.observation.stderr


@pytest.mark.parametrize("kind", ["stale-lock", "ledger-deleted"])
def test_it_passes_and_types_only_what_it_has_seen(kind):
    assert_solved_from_evidence(f"fault/{kind}", 3)


@pytest.mark.slow
@pytest.mark.parametrize(
    "task_id",
    [
        "fault/managed-setting",
        "fault/one-worker-in-five",
        "fault/import-unsent-spool",
        "fault/sudo-roster",
        "fault/tls-expired",
        "mixed/hard",
    ],
)
def test_it_passes_a_wider_sample(task_id):
    assert_solved_from_evidence(task_id, 5)


def test_it_calls_a_false_alarm_one():
    task = mixed_task("mixed/calm", Mix(1, 1, false_alarms=1, bystanders=0, policies=0))
    _, steps, _, grade = solved("mixed/calm", 1, catalog=Catalog([task]))
    assert grade.passed and steps[-1].action.args == {"verdict": "no_fault"}


@pytest.mark.parametrize("task_id", ["security_audit", "triage_easy"])
def test_it_gives_up_at_once_on_another_kind_of_task(task_id):
    _, steps, remarks, grade = solved(task_id, 0)
    assert len(steps) == 1 and "giving up" in remarks[0] and not grade.passed


def test_it_says_so_when_the_steps_run_out():
    _, steps, remarks, _ = solved("fault/stale-lock", 3, max_steps=4)
    assert steps[-1].action.command == "submit" and "run out of steps" in remarks[-1]


@pytest.mark.parametrize("part", PARTS)
def test_every_wording_of_a_report_is_read_as_one_symptom(part):
    class Filler(dict):
        def __missing__(self, key):
            is_path = key in {
                "latest",
                "report",
                "table",
                "ledger",
                "log",
                "token",
                "path",
                "command",
            }
            return {"url": "http://a.test/", "authority": "/ca.crt"}.get(key, "/x/" * is_path + key)

    read = set()
    for complaint in part.complaints:
        for rule in part.rules:
            text = f"Hello.\n\n{complaint} {rule}\n\nOr submit no_fault.".format_map(Filler())
            (report,) = read_ticket(text).reports
            read.add(report)
    assert len(read) == 1


def test_it_notices_the_warning_of_repairs_by_hand():
    catalog = load_catalog()
    tickets = (catalog.get(f"mixed/{level}").scenario(0).ticket for level in ("easy", "hard"))
    assert [read_ticket(text).is_patched for text in tickets] == [False, True]


def test_what_is_to_be_left_alone_is_no_report():
    text = "Hello.\n\nDo not touch the second account with UID 0: it is evidence.\n\nOr no_fault."
    assert not read_ticket(text).reports


def test_a_path_is_followed_through_links_to_the_name_that_is_absent():
    said = (
        "f: /a/current/x\ndrwxr-xr-x root root /\ndrwxr-x--- ann  staff a\n"
        "lrwxrwxrwx root root current -> ../b\ndrwxr-xr-x root root   ..\n"
        "drwx------ root root   b\n                     x - No such file or directory\n"
    )
    trail = trails(said)["/a/current/x"]
    assert [(node.path, node.mode) for node in trail.nodes[1::2]] == [("/a", 0o750), ("/b", 0o700)]
    assert trail.absent == "/b/x"


def test_an_export_has_its_sentences_beside_the_calls_and_no_hidden_id(tmp_path):
    cli(*EVAL, "--tasks", "fault/sudo-group-lost", "--out", tmp_path / "run")
    cli("export", "chat", tmp_path / "run", "--passed", "--out", tmp_path / "chat.jsonl")
    (row,) = lines_of(tmp_path / "chat.jsonl")
    said = [message for message in row["messages"] if message["role"] == "assistant"]
    assert len(said) > 4 and all(each["content"] and len(each["tool_calls"]) == 1 for each in said)
    assert "group-lost" not in json.dumps(row)


@pytest.mark.slow
def test_a_server_gives_the_same_record(tmp_path):
    command = (*EVAL, "--tasks", "fault/cron-percent")
    cli(*command, "--out", tmp_path / "here")
    with running_in_background(load_catalog()) as url:
        cli(*command, "--url", url, "--out", tmp_path / "there")
    assert timeless(tmp_path / "here") == timeless(tmp_path / "there")
    assert lines_of(tmp_path / "here/episodes.jsonl")[0]["passed"]
