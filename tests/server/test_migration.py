"""What release 0.1.0 stored opens under today's rules, and a real mismatch is still refused."""

import json
import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest

from linuxops_env import LinuxOpsEnv, load_catalog
from linuxops_env.server.sessions import key_of
from linuxops_env.shell.host import SimHost
from linuxops_env.tasks.catalog import Catalog

SAMPLE = Path(__file__).with_name("stored") / "release-0.1.0.sql"
EXAMPLES = Path(__file__).parents[2] / "examples"
AUDIT, COUNT = "c8752da037ec4589bd11d9574606e942", "3c7d20e8f70799e647363b7cfaeded30"
LOCK, TRIAGE = "89aa8d0c9fe167684af52adf5edfceb8", "8ab11e9a52db44a1a9ea85af716266f5"
# examples/disk_full, as 0.1.0 logged it.
DISK_FULL = [
    {
        "format": 1,
        "release": "0.1.0",
        "options": {"task_id": "disk-full", "episode_id": "sample"},
        "digest": "769a51ff53f13c90",
    },
    {"request_id": "a", "command": "list_alerts", "args": {}, "digest": "49855ac38914f3b4"},
    {
        "request_id": "b",
        "command": "submit_diagnosis",
        "args": {"text": "Something odd happened."},
        "digest": "1ac778e07cad6283",
    },
    {"request_id": "c", "command": "query_logs", "args": {}, "digest": "97fcf8ed4ceb211a"},
]


class Stored:
    """The released store, whose logs a test may change."""

    def __init__(self, file):
        self.file, self.url = file, f"sqlite:///{file}"
        with closing(sqlite3.connect(file)) as db:
            db.executescript(SAMPLE.read_text())

    def read(self, session):
        query = "SELECT line FROM lines WHERE key = ? ORDER BY position"
        with closing(sqlite3.connect(self.file)) as db:
            return [json.loads(line) for (line,) in db.execute(query, [key_of(session)])]

    def write(self, session, log):
        key = key_of(session)
        with closing(sqlite3.connect(self.file)) as db, db:
            db.execute("DELETE FROM lines WHERE key = ?", [key])
            rows = [(key, position, json.dumps(line)) for position, line in enumerate(log)]
            db.executemany("INSERT INTO lines VALUES (?, ?, ?)", rows)
            db.execute("UPDATE sessions SET length = ? WHERE key = ?", [len(log), key])

    def spoil(self, session, *positions):
        """As if other rules had made these lines. By default, all of them."""
        log = self.read(session)
        for position in positions or range(len(log)):
            log[position]["digest"] = "0" * 16
        self.write(session, log)


@pytest.fixture
def stored(tmp_path):
    return Stored(tmp_path / "sessions.db")


def entry(action):
    return action | {"request_id": json.dumps(action), "digest": "0" * 16}


def history(api, session):
    reply = api.on(session, "GET", "/history")
    assert reply.status_code == 200, reply.text
    return reply.json()


def refusal(api, session):
    reply = api.state(session)
    assert reply.status_code == 409
    return reply.json()["detail"]


@pytest.mark.parametrize("rules_differ", [False, True])
def test_every_released_episode_opens_whole_and_is_graded_as_today(
    server_with, stored, rules_differ
):
    for session in (AUDIT, LOCK, TRIAGE) * rules_differ:
        stored.spoil(session)
    api = server_with(store=stored.url)
    for session, steps in {AUDIT: 2, COUNT: 1, LOCK: 3, TRIAGE: 2}.items():
        opening, *entries = log = stored.read(session)
        with LinuxOpsEnv() as env:
            env.reset(**opening["options"])
            for each in entries:
                env.step({"command": each["command"], "args": each["args"]})
            today = [step.model_dump(mode="json") for step in env.history()]
        assert (history(api, session), len(today)) == (today, steps)
        assert stored.read(session) == log
    assert api.on(LOCK, "GET", "/grader").json()["passed"]


def test_steps_after_today_s_end_are_left_out_of_it_and_of_its_fork(server_with, stored, repair):
    log = [stored.read(AUDIT)[0], *map(entry, [*repair, {"command": "submit", "args": {}}])]
    stored.write(AUDIT, log)
    one, other = (server_with(store=stored.url) for _ in range(2))
    twin = one.on(AUDIT, "POST", "/fork").json()["session_id"]
    for session in AUDIT, twin:
        assert [step["done"] for step in history(other, session)] == [False, False, True]
        assert other.step(session, "submit").status_code == 409
    assert stored.read(AUDIT) == log


def test_an_episode_that_had_ended_and_now_has_not_goes_on(server_with, stored):
    stored.write(LOCK, stored.read(LOCK)[:-1])
    one, other = (server_with(store=stored.url) for _ in range(2))
    assert not one.state(LOCK).json()["done"]
    assert one.step(LOCK, "submit").json()["done"]
    assert other.state(LOCK).json()["observation"]["score"] == 1


def test_later_steps_and_forks_open_and_are_held_to_their_digests(server_with, stored):
    stored.spoil(AUDIT)
    one, other, third = (server_with(store=stored.url) for _ in range(3))
    one.step(AUDIT, "bash", script="y=later")
    twin = other.on(AUDIT, "POST", "/fork").json()["session_id"]
    for session in AUDIT, twin:
        reply = other.step(session, "bash", script="echo $x $y")
        assert reply.json()["observation"]["stdout"] == "kept later\n"
        assert history(one, session) == history(other, session)
        stored.spoil(session, 3)
        assert "step 3 comes out differently" in refusal(third, session)


@pytest.mark.parametrize(("position", "what"), [(0, "its ticket"), (1, "step 1")])
def test_a_shell_task_and_the_present_release_are_held_to_theirs(
    server_with, stored, position, what
):
    one, other = (server_with(store=stored.url) for _ in range(2))
    present = [one.reset(task_id=task_id) for task_id in ("security_audit", "triage_easy")]
    for session in present:
        one.step(session, "submit")
    for session in (COUNT, *present):
        stored.spoil(session, position)
        assert f"{what} comes out differently" in refusal(other, session)


@pytest.mark.logs_errors
def test_a_fault_or_a_slow_machine_is_not_put_down_to_the_rules(server_with, stored, monkeypatch):
    api = server_with(store=stored.url)
    with monkeypatch.context() as patch:
        patch.setattr("linuxops_env.shell.host.BACKSTOP_SECONDS", 1e-9)
        assert api.state(AUDIT).status_code == 503
    with monkeypatch.context() as patch:
        patch.setattr(SimHost, "bash", lambda *_: 1 / 0)
        assert "step 2" in refusal(api, AUDIT)
    assert len(history(api, AUDIT)) == 2


def incident(directory):
    """With instructions that are not those of 0.1.0, whatever today's are."""
    task = load_catalog([directory]).get("disk-full")
    scenario = task.scenario(0)
    reworded = replace(scenario, ticket=f"{scenario.ticket}\n\nMore to know.")
    return Catalog([replace(task, build=lambda _: reworded)])


def test_a_user_s_incident_opens_although_the_instructions_and_replies_differ(server_with, stored):
    stored.write(TRIAGE, DISK_FULL)
    stored.spoil(TRIAGE, 2)
    api = server_with(incident(EXAMPLES / "disk_full"), store=stored.url)
    assert len(history(api, TRIAGE)) == 3


@pytest.mark.parametrize(
    ("file", "old", "what"),
    [("incident.py", "cannot place", "its ticket"), ("signals/fleet.json", "errno 28", "step 3")],
)
def test_a_user_s_incident_that_was_edited_does_not(server_with, stored, tmp_path, file, old, what):
    edited = shutil.copytree(EXAMPLES / "disk_full", tmp_path / "edited")
    (edited / file).write_text((edited / file).read_text().replace(old, "Other words"))
    stored.write(TRIAGE, DISK_FULL)
    assert f"{what} comes out" in refusal(server_with(incident(edited), store=stored.url), TRIAGE)
