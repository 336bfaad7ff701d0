"""The report says who answered, how the replies ended, and how each run was set up."""

import json

import pytest

from evaluation.runs import a_record, oracle_run, reported, rewrite, write_run
from evaluation.support import cli

ERROR = {"status": "agent_error", "score": None, "passed": False, "error": "KeyError: 'x'"}
REPLIES = (
    "Replies 9 Replies cut off 3 Replies filtered 1 Episodes with a reply cut off 2 "
    "Episodes with a reply filtered 1 Episodes played in text 1"
)


def ending(*reasons, **names):
    return [{"finish_reason": reason, **names} for reason in reasons]


@pytest.fixture
def records():
    refused = {"with_tools": False, "tools_refused": "=no <tools> here"}
    return [
        a_record(seed=0, replies=ending("length", "MAX_TOKENS", "stop", model="a", provider="P")),
        a_record(seed=1, replies=ending("length", "content_filter", "stop", model="a"), **refused),
        a_record(seed=2, replies=ending("stop", "stop", "stop", model="a", provider="P")),
    ]


def test_replies_are_counted_in_the_terminal_the_page_and_the_csv(tmp_path, records):
    run = write_run(tmp_path / "run", [*records, a_record(seed=3, replies=[], **ERROR)])
    shown, page, rows = reported(run)
    for text in (shown, page):
        assert REPLIES in text and "Environment errors 0 Agent errors 1" in text
        assert "a P 6 a - 3" in text and "Tools refused: =no <tools> here 1" in text
    assert page.count("This reply was cut off") == 3 and "filtered (content_filter)" in page
    columns = ("replies_cut_off", "replies_filtered", "models", "providers", "played_in_text")
    assert [[row[name] for name in (*columns, "tools_refused", "error")] for row in rows] == [
        ["2", "0", "a (3)", "P (3)", "0", "", ""],
        ["1", "1", "a (3)", "", "1", "'=no <tools> here", ""],
        ["0", "0", "a (3)", "P (3)", "0", "", ""],
        ["", "", "", "", "0", "", "KeyError: 'x'"],
    ]


def test_eval_ends_with_them_too(tmp_path, records):
    rewrite(oracle_run(tmp_path), lambda stored: stored.__setitem__(slice(None), records))
    options = ("--tasks", "security_audit", "--seeds", 3, "--out", tmp_path)
    shown = cli("eval", "--agent", "oracle", *options).text
    assert REPLIES in shown and "a P 6" in shown and "Tools refused: =no" in shown


def test_replies_that_do_not_say_how_they_ended_are_not_taken_for_whole(tmp_path):
    shown = cli("report", write_run(tmp_path / "run", [a_record()])).text
    assert "Replies 3 Replies cut off - Replies filtered -" in shown


def test_settings_are_shown_where_they_are_set_and_unlike_runs_get_a_warning(tmp_path):
    prompt = "You are a careful administrator. <b>Never</b> "
    plain = write_run(tmp_path / "plain", [a_record()])
    unusual = {"max_steps": 7, "bash_only": True, "text_only": True}
    one, other = (
        write_run(
            tmp_path / end, [a_record(with_tools=False)], system_prompt=prompt + end, **unusual
        )
        for end in ("guess", "reboot")
    )
    assert "Step budget" not in reported(plain)[0] and "differ" not in reported(one, one)[1]
    assert "differ in their settings (system prompt)," in reported(one, other)[0]
    shown, page, rows = reported(plain, one, other)
    for text in (shown, page):
        assert "Step budget - 7 7 Bash only - yes yes Text only - yes yes" in text
        assert "(system prompt, step budget, bash only, text only)" in text
        assert "Asked for 0 1 1" in text
    assert f"{prompt}reboot" in page
    assert len({row["system_prompt"] for row in rows}) == 3
    assert [rows[1][name] for name in unusual] == ["7", "1", "1"]


def test_a_call_that_was_cut_short_is_shown_as_it_came(tmp_path):
    record = a_record()
    record["messages"][2]["tool_calls"][0]["function"]["arguments"] = '{"path": "/et'
    assert 'chmod {"path": "/et ' in reported(write_run(tmp_path / "run", [record]))[1]


def test_exports_offer_only_the_tools_that_were_offered(tmp_path):
    run = write_run(tmp_path / "run", [a_record(offered=["bash", "submit"])])
    cli("export", "atif", run, "--out", tmp_path / "atif")
    trajectory = json.loads((tmp_path / "atif/security_audit-0-0.json").read_text())
    row = json.loads(cli("export", "chat", run).stdout)
    for tools in (row["tools"], trajectory["agent"]["tool_definitions"]):
        assert [tool["function"]["name"] for tool in tools] == ["bash", "submit"]
