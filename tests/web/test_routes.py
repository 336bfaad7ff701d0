"""The console's files, and the oracle's route."""

import re

import httpx
import pytest

from linuxops_env import LinuxOpsEnv, load_suite
from linuxops_env.server.console import ROOT
from linuxops_env.server.settings import load_settings


def test_the_page_forbids_inline_script_and_other_hosts_but_not_frames(api):
    page = api.get("/web")
    rules = page.headers["content-security-policy"].split("; ")
    policy = dict(rule.split(" ", 1) for rule in rules)
    assert (policy["default-src"], policy["script-src"]) == ("'none'", "'self'")
    assert policy["connect-src"] == "'self'"
    assert "frame-ancestors" not in policy
    assert "x-frame-options" not in page.headers


def test_every_file_is_served_as_it_is(api):
    for path in ROOT.rglob("*.*"):
        reply = api.get(f"/web/{path.relative_to(ROOT).as_posix()}", follow_redirects=True)
        assert reply.content == path.read_bytes(), path


def test_each_library_has_its_licence():
    libraries = [path for path in (ROOT / "vendor").iterdir() if path.is_dir()]
    assert libraries
    for library in libraries:
        assert "Permission is hereby granted" in (library / "LICENSE.txt").read_text()


def test_our_scripts_never_write_html():
    for path in (ROOT / "js").rglob("*.js"):
        assert not re.search("innerHTML|outerHTML|AdjacentHTML", path.read_text("utf-8")), path


def test_a_file_is_compressed_and_not_sent_twice(api):
    first = api.get("/web/vendor/xterm/xterm.js")
    assert first.headers["content-type"].startswith("text/javascript")
    assert first.num_bytes_downloaded < len(first.content) / 2
    again = api.get(first.url, headers={"If-None-Match": first.headers["etag"]})
    assert (again.status_code, again.content) == (304, b"")


@pytest.mark.parametrize("name", ["js", "nope.js", "%2e%2e/console.py"])
def test_nothing_else_is_served(api, name):
    assert api.get(f"/web/{name}").status_code == 404


def test_the_files_need_no_token_and_the_oracle_does(serve):
    with httpx.Client(base_url=serve(token="sesame"), trust_env=False) as api:
        assert api.get("/web").status_code == api.get("/web/js/main.js").status_code == 200
        assert api.post("/oracle").status_code == api.get("/website").status_code == 401


@pytest.mark.parametrize("task_id", ["log_audit", "config-edit", "triage_easy", "mixed/medium"])
def test_the_oracle_s_play_passes_and_replays_exactly(api, task_id):
    shown = api.post("/oracle", json={"task_id": task_id, "seed": 4, "view": "blind"}).json()
    assert shown["grade"]["passed"]
    with LinuxOpsEnv(task_id, view="blind") as env:
        assert env.reset(seed=4).observation.model_dump(mode="json") == shown["first"]
        for step in shown["steps"]:
            env.step(step["action"])
        assert [step.model_dump(mode="json") for step in env.history()] == shown["steps"]
        assert env.grade().model_dump(mode="json") == shown["grade"]


def test_the_oracle_knows_nothing_of_a_session(api):
    alone = api.post("/oracle").json()
    session = api.post("/reset", json={"task_id": "mixed/easy", "seed": 9}).json()["session_id"]
    named = {"X-Session-Id": session}
    before = api.get("/state", headers=named).json()
    assert api.post("/oracle", headers=named, params={"session_id": session}).json() == alone
    assert api.post("/oracle", json={"session_id": session}).status_code == 422
    assert api.get("/state", headers=named).json() == before


@pytest.mark.parametrize(
    ("body", "status"),
    [({"task_id": "scratch"}, 404), ({"task_id": "nope"}, 422), ({"seed": -1}, 422)],
)
def test_the_oracle_refuses(api, body, status):
    assert api.post("/oracle", json=body).status_code == status


def test_the_oracle_can_be_switched_off(serve):
    with httpx.Client(base_url=serve(oracle="off"), trust_env=False) as closed:
        assert closed.get("/oracle").json() == {"enabled": False}
        refusal = closed.post("/oracle")
        assert (refusal.status_code, "LINUXOPS_ORACLE" in refusal.text) == (403, True)


def test_by_default_the_oracle_answers_only_for_training_seeds(api):
    assert api.get("/oracle").json() == {"enabled": True, "seeds_below": 1_000_000}
    for body in ({"seed": 999_999}, {"task_id": "fault/acl-mask", "seed": 1}):
        assert api.post("/oracle", json=body).json()["grade"]["passed"]
    suites = [
        *map(load_suite, ("validation", "test", "test-unseen")),
        load_suite("classic", salt="s"),
    ]
    for suite in suites:
        lowest = min(suite.instances, key=lambda instance: instance.seed)
        refusal = api.post("/oracle", json=lowest.model_dump())
        assert refusal.status_code == 403
        assert "below 1,000,000" in refusal.text and "LINUXOPS_ORACLE=on" in refusal.text


def test_the_oracle_can_be_opened_for_every_seed(serve, monkeypatch):
    monkeypatch.setenv("LINUXOPS_ORACLE", "on")
    with httpx.Client(base_url=serve(), trust_env=False) as api:
        assert api.get("/oracle").json() == {"enabled": True}
        assert api.post("/oracle", json={"seed": 2_000_000}).json()["grade"]["passed"]


def test_the_oracle_s_setting_is_read_however_it_is_spelled(monkeypatch):
    for text, value in {"": "training", "Training": "training", "true": True, "OFF": False}.items():
        monkeypatch.setenv("LINUXOPS_ORACLE", text)
        assert load_settings().oracle == value
    monkeypatch.setenv("LINUXOPS_ORACLE", "some")
    with pytest.raises(ValueError, match=r"^LINUXOPS_ORACLE: [^;]*must be training, on or off"):
        load_settings()
