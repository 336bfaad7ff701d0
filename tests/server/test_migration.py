"""What any release stored opens, and only an episode that still replays goes on."""

import asyncio
import json
import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest
from pydantic_core import to_json

from linuxops_env import LinuxOpsEnv, load_catalog
from linuxops_env.host.sim.host import SimHost
from linuxops_env.server.sessions import key_of
from linuxops_env.server.settings import Settings
from linuxops_env.server.stores import store_for
from linuxops_env.tasks.catalog import Catalog, built_in
from linuxops_env.tasks.repair.examination import ClassicExaminer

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


def logs_in(sample):
    logs = {}
    with closing(sqlite3.connect(":memory:")) as db:
        db.executescript(sample.read_text())
        query = "SELECT key, line, ended FROM lines JOIN sessions USING (key) ORDER BY position"
        for key, line, ended in db.execute(query):
            logs.setdefault((key, bool(ended)), []).append(line)
    return logs


class Stored:
    """The released logs, which a test may change, in either kind of store."""

    def __init__(self, url):
        self.url = url
        self.load(SAMPLE)

    def _do(self, work):
        async def session():
            store = store_for(Settings(store=self.url))
            await store.open()
            try:
                return await work(store)
            finally:
                await store.close()

        return asyncio.run(session())

    def load(self, sample):
        async def work(store):
            for (key, ended), lines in logs_in(sample).items():
                await store.put(key, lines, None, ended=ended, new=True)

        self._do(work)

    def read(self, session):
        found = self._do(lambda store: store.read(key_of(session), "", 0))
        return [*map(json.loads, found.lines)]

    def write(self, session, log, ended=False):
        lines = [*map(json.dumps, log)]
        self._do(lambda store: store.put(key_of(session), lines, None, ended=ended, new=False))

    def spoil(self, session, *positions):
        """As if other rules had made these lines. By default, all of them."""
        log = self.read(session)
        for position in positions or range(len(log)):
            log[position]["digest"] = "0" * 16
        self.write(session, log)


@pytest.fixture
def stored(store):
    return Stored(store)


def entry(action):
    return action | {"request_id": json.dumps(action), "digest": "0" * 16}


def history(api, session):
    reply = api.on(session, "GET", "/history")
    assert reply.status_code == 200, reply.text
    return reply.json()


def refusal(api, session):
    reply = api.step(session, "submit")
    assert reply.status_code == 409
    return reply.json()["detail"]


@pytest.mark.parametrize("rules_differ", [False, True])
def test_a_released_episode_whose_host_is_unchanged_opens_whole_and_is_graded_as_today(
    server_with, stored, rules_differ, redrawn
):
    for session in (AUDIT, TRIAGE) * rules_differ:
        stored.spoil(session)
    api = server_with(store=stored.url)
    for session, steps in {AUDIT: 2, COUNT: 1, TRIAGE: 2}.items():
        opening, *entries = log = stored.read(session)
        with LinuxOpsEnv() as env:
            env.reset(**opening["options"])
            for each in entries:
                env.step({"command": each["command"], "args": each["args"]})
            today = [step.model_dump(mode="json") for step in env.history()]
        assert (history(api, session), len(today)) == (today, steps)
        assert stored.read(session) == log


def test_a_released_episode_is_not_replayed_on_another_host(server_with, stored, redrawn):
    api, log = server_with(store=stored.url), stored.read(LOCK)
    state, grade, steps = shown(api, LOCK)
    assert [step["action"]["args"] for step in steps] == [line["args"] for line in log[1:]]
    assert [step["reward"] for step in steps] == [None] * 3
    assert (state["done"], grade["score"]) == (True, None)
    for reason in state["observation"]["error"], grade["checks"][0]["reason"], refusal(api, LOCK):
        assert "its host is from another version" in reason
    assert stored.read(LOCK) == log


@pytest.mark.parametrize(("task_id", "goes_on"), [("fault/stale-lock", False), ("log_audit", True)])
def test_format_2_of_earlier_suites_goes_on_only_if_its_host_is_unchanged(
    server_with, stored, redrawn, task_id, goes_on
):
    one, other, later = (server_with(store=stored.url) for _ in range(3))
    session = one.reset(task_id=task_id)
    one.step(session, "bash", script="x=kept")
    assert other.step(session, "bash", script="echo $x").json()["observation"]["stdout"] == "kept\n"
    before, log = shown(other, session), stored.read(session)
    del log[0]["hosts_version"]
    stored.write(session, log)
    assert shown(later, session) == before
    if goes_on:
        assert later.step(session, "submit").json()["done"]
    else:
        assert "its host is from another version" in refusal(later, session)


def test_steps_after_today_s_end_are_left_out_of_it_and_of_its_fork(server_with, stored, repair):
    log = [stored.read(AUDIT)[0], *map(entry, [*repair, {"command": "submit", "args": {}}])]
    stored.write(AUDIT, log)
    one, other = (server_with(store=stored.url) for _ in range(2))
    clone = one.on(AUDIT, "POST", "/fork").json()["session_id"]
    for session in AUDIT, clone:
        assert [step["done"] for step in history(other, session)] == [False, False, True]
        assert other.step(session, "submit").status_code == 409
    assert stored.read(AUDIT) == log


def test_an_episode_that_had_ended_and_now_has_not_goes_on(server_with, stored, repair):
    stored.write(AUDIT, [stored.read(AUDIT)[0], *map(entry, repair[:-1])], ended=True)
    one, other = (server_with(store=stored.url) for _ in range(2))
    assert not one.state(AUDIT).json()["done"]
    assert one.step(AUDIT, repair[-1]["command"], **repair[-1]["args"]).json()["done"]
    assert other.state(AUDIT).json()["observation"]["score"] == 1


def without_tasks():
    """A later release, in which no stored episode replays."""
    return Catalog([built_in().get("scratch")])


def shown(api, session):
    replies = [api.on(session, "GET", path) for path in ("/state", "/grader", "/history")]
    assert [reply.status_code for reply in replies] == [200] * 3
    return [reply.json() for reply in replies]


def test_a_step_or_a_fork_rewrites_format_1_with_its_results(server_with, stored):
    stored.spoil(AUDIT)
    one, other = (server_with(store=stored.url) for _ in range(2))
    later = server_with(without_tasks(), store=stored.url)
    before = history(other, AUDIT)
    early = other.on(AUDIT, "POST", "/fork").json()["session_id"]
    assert history(later, early) == before
    one.step(AUDIT, "bash", script="y=later")
    assert stored.read(AUDIT)[0]["format"] == 2
    clone = other.on(AUDIT, "POST", "/fork").json()["session_id"]
    for session in AUDIT, clone:
        reply = other.step(session, "bash", script="echo $x $y")
        assert reply.json()["observation"]["stdout"] == "kept later\n"
        assert history(one, session)[:2] == before
        assert shown(one, session) == shown(other, session) == shown(later, session)


@pytest.mark.parametrize(("position", "what"), [(0, "its ticket"), (2, "step 2"), (3, "its task")])
def test_format_1_that_no_longer_replays_opens_with_its_actions_and_says_why(
    server_with, stored, position, what
):
    # As a release that shares today's rules wrote it, so that every digest counts.
    opening, *entries = stored.read(AUDIT)
    log = [opening | {"release": "0.2.0"}, *entries, entry({"command": "submit", "args": {}})]
    log[position]["digest"] = "0" * 16
    stored.write(AUDIT, log, ended=True)
    api = server_with(without_tasks() if what == "its task" else None, store=stored.url)
    state, grade, steps = shown(api, AUDIT)
    assert [step["action"] for step in steps] == [
        {"command": line["command"], "args": line["args"]} for line in log[1:]
    ]
    assert [step["reward"] is None for step in steps] == [what != "step 2", True, True]
    assert (state["step_count"], state["done"], grade["score"]) == (3, True, None)
    reasons = [state["observation"]["error"], grade["checks"][0]["reason"], refusal(api, AUDIT)]
    assert [what in reason and "cannot go on" in reason for reason in reasons] == [True] * 3
    assert api.on(AUDIT, "POST", "/fork").status_code == 409
    assert stored.read(AUDIT) == log
    assert api.reset(session_id=AUDIT, task_id="scratch") == AUDIT


def test_a_shell_task_of_0_1_0_is_held_to_its_digests(server_with, stored):
    stored.spoil(COUNT, 1)
    assert "step 1 comes out differently" in refusal(server_with(store=stored.url), COUNT)


def test_a_hidden_id_stays_hidden_when_its_episode_cannot_go_on(server_with, stored):
    running = stored.read(LOCK)[:-1]
    stored.write(LOCK, [running[0] | {"release": "0.2.0", "digest": ""}, *running[1:]])
    for catalog in None, without_tasks():
        api = server_with(catalog, store=stored.url)
        assert "stale-lock" not in str([shown(api, LOCK), refusal(api, LOCK)])


@pytest.mark.parametrize("ends", [False, True])
@pytest.mark.parametrize("task_id", ["security_audit", "fault/stale-lock", "triage_easy"])
def test_format_2_shows_history_and_grade_with_no_task_to_replay(server_with, store, task_id, ends):
    api, later = server_with(store=store), server_with(without_tasks(), store=store)
    actions = [{"command": "bash", "args": {"script": "chmod 640 /etc/shadow; echo é"}}]
    actions += [{"command": "list_alerts"}, *[{"command": "submit"}] * ends]
    with LinuxOpsEnv() as env:
        env.reset(task_id, episode_id="mine")
        session = api.reset(task_id=task_id, episode_id="mine")
        for action in [None, *actions]:
            if action:
                env.step(action)
                api.on(session, "POST", "/step", json={"action": action})
            truth = json.loads(to_json([env.state(), env.grade(), env.history()]))
            assert shown(later, session) == truth
        ticket = json.dumps(env.state().observation.message)
    assert json.dumps(Stored(store).read(session)).count(ticket) == 1
    assert ("has ended" if ends else "does not have its task") in refusal(later, session)


def test_a_large_file_is_searched_for_secrets_when_asked_and_not_at_each_step(
    server_with, store, monkeypatch
):
    api, later = server_with(store=store), server_with(without_tasks(), store=store)
    session, surveys, survey = api.reset(), [], ClassicExaminer.survey
    monkeypatch.setattr(ClassicExaminer, "survey", lambda *a: surveys.append(1) or survey(*a))
    api.step(session, "bash", script="cat /etc/shadow > /tmp/a; truncate -s 70000 /tmp/a")
    api.step(session, "chmod", path="/etc/shadow", mode="640")
    assert surveys == []
    asked, kept = (shown(server, session)[1] for server in (api, later))
    assert (len(surveys), asked["progress"]) == (1, kept["progress"])
    assert len(asked["checks"]) > len(kept["checks"])


def test_the_sample_of_format_2_opens_as_it_was_shown(server_with, stored):
    stored.load(SAMPLE.with_name("format-2.sql"))
    session = "0123456789abcdef0123456789abcdef"
    state, grade, steps = shown(server_with(without_tasks(), store=stored.url), session)
    assert [step["observation"]["stdout"] for step in steps] == ["", "kept\n"]
    assert [step["observation"]["files"][1]["permissions"] for step in steps] == ["640", "640"]
    assert (state["max_steps"], round(grade["progress"], 2)) == (10, 0.33)


def test_format_2_that_comes_out_otherwise_keeps_what_it_showed(server_with, stored):
    one, other = (server_with(store=stored.url) for _ in range(2))
    session = one.reset(task_id="scratch")
    body = {"command": "bash", "args": {"script": "echo now"}, "request_id": "a"}
    one.on(session, "POST", "/step", json=body)
    log = stored.read(session)
    log[1]["seen"] |= {"stdout": "then\n", "withdrawn_since": 1}
    stored.write(session, log)
    assert "step 1 comes out differently" in refusal(other, session)
    assert history(other, session)[0]["observation"]["stdout"] == "then\n"
    assert other.on(session, "POST", "/step", json=body).json()["observation"]["stdout"] == "then\n"


@pytest.mark.logs_errors
def test_a_fault_is_not_put_down_to_the_rules(server_with, stored, monkeypatch):
    api = server_with(store=stored.url)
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
