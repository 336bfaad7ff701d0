"""Whatever a visitor, a host or a record says stays text."""

import json

import pytest

from web.visitor import expect

MARKUP = "<img src=x id=made onerror=alert(1)>"


def has_no_markup(you):
    expect(you.page.locator("#made")).to_have_count(0)


def test_markup_in_a_file_s_name_and_content(visit):
    you = visit("#play?task=security_audit")
    you.run(f"cd /root; echo '{MARKUP}' > '{MARKUP}'; chmod 777 '{MARKUP}'; ls")
    you.steps.first.click()
    expect(you.steps.first.locator("pre").last).to_contain_text(MARKUP)
    expect(you.screen.get_by_text(MARKUP, exact=True)).to_be_visible()
    you.run("submit")
    expect(you.region("Result")).to_contain_text(f"/root/{MARKUP} was set to 777")
    changes = you.region("What changed on the host")
    expect(changes.locator("code")).to_have_text(f"/root/{MARKUP}")
    expect(changes.locator(".added")).to_have_text(f"+{MARKUP}")
    has_no_markup(you)


def test_markup_in_a_postmortem(visit):
    you = visit("#play?task=triage_easy")
    you.tab("Postmortem")
    text = f"</textarea>{MARKUP}<script>alert(2)</script>"
    you.field("Timeline").fill(text)
    you.field("Root cause").fill("retry_storm")
    you.step(you.button("Submit the postmortem").click)
    you.tab("Postmortem")
    expect(you.region("Submissions").get_by_role("definition").first).to_have_text(text)
    has_no_markup(you)
    you.button("Correct the postmortem").click()
    you.field("Root cause").fill("cpu_fallback")
    you.step(you.button("Submit the postmortem").click)
    you.tab("Postmortem")
    expect(you.region("Submissions")).to_contain_text("root cause cpu_fallback")


def test_markup_in_a_link_and_in_a_record(visit, api, tmp_path):
    you = visit(f"#play?task={MARKUP}")
    expect(you.notice).to_contain_text(f"no task named “{MARKUP}”")
    record = api.post("/oracle").json() | {"family": MARKUP, "task_id": MARKUP}
    record["first"] |= {"message": MARKUP, "host": MARKUP, "logs": [MARKUP]}
    record["grade"]["checks"][0]["name"] = MARKUP
    record["messages"] = [{"role": "assistant", "content": MARKUP}]
    (tmp_path / "a.jsonl").write_text(json.dumps(record))
    you.open_record(tmp_path / "a.jsonl")
    you.button("End").click()
    for name in ("Ticket", "Clues", "Result"):
        expect(you.region(name)).to_contain_text(MARKUP)
    expect(you.page.locator(".conversation")).to_contain_text(MARKUP)
    has_no_markup(you)


def test_the_policy_would_stop_a_slip(visit):
    with pytest.raises(Exception, match="TrustedHTML"):
        visit().page.evaluate("document.body.innerHTML = '<b>slip</b>'")


def test_escapes_are_shown_and_only_colours_act(visit):
    you = visit("#play?task=scratch")
    you.run("echo earlier")
    you.run(r"printf '\e]0;title\a \e]52;c;aGk=\a \e[2J\e[6n\n\e[31mred\e[0m\n'")
    expect(you.screen).to_contain_text("^[]0;title^G ^[]52;c;aGk=^G ^[[2J^[[6n")
    expect(you.screen.locator(".xterm-fg-1")).to_have_text("red")
    expect(you.screen).to_contain_text("earlier")
