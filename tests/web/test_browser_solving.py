"""One task of each family, solved through the page."""

import re

from web.visitor import expect


def test_a_repair_from_the_front_page_by_table_form_and_terminal(visit, url):
    you = visit(at=None)
    asked = []
    you.page.on("request", lambda request: asked.append(request.url))
    you.page.goto(url)
    you.button("security_audit").click()
    you.button(re.compile("^Start")).click()
    expect(you.region("Ticket")).to_contain_text("/etc/shadow")
    shadow = you.page.get_by_role("row").filter(has_text="/etc/shadow")
    expect(shadow).to_contain_text("critical")

    shadow.get_by_role("button", name="777").click()
    you.page.keyboard.type("640")
    you.step(lambda: you.page.keyboard.press("Enter"))
    expect(shadow).to_contain_text(re.compile("640.*ok"))
    expect(you.steps.first).to_contain_text("+0.32")
    expect(you.page.locator(".figures")).to_contain_text(re.compile(r"Steps left\s*9"))

    you.run("chmod 440 /etc/sudoers; chmod 600 ~deploy/.ssh/authorized_keys")
    you.sees_score("1.00")
    expect(you.region("What changed on the host")).to_contain_text("666 → 440")
    assert [address for address in asked if not address.startswith(url)] == []


def test_a_bad_repair_is_explained(visit):
    you = visit("#play?task=incident_response")
    you.run("systemctl stop ssh; echo '# mine' >> /etc/hosts")
    expect(you.steps.first).to_contain_text("\N{MINUS SIGN}0.51")
    you.button("Submit").click()
    you.sees_score("0.00")
    expect(you.region("Result")).to_contain_text("Trap: sshd down")
    expect(you.region("Result")).to_contain_text("mode 777 allows more than 644")
    changes = you.region("What changed on the host")
    expect(changes.locator(".added")).to_have_text("+# mine")
    expect(changes).to_contain_text("running, enabled → stopped, enabled")


def test_a_blind_fault_has_no_tables_and_takes_either_verdict(visit, api):
    steps = api.post("/oracle", json={"task_id": "fault/exec-crlf"}).json()["steps"]
    you = visit("#play?task=fault/exec-crlf")
    you.page.get_by_text("Write a script in a text box").click()
    expect(you.page.get_by_role("table")).to_have_count(0)
    for step in steps[:-1]:
        you.field("Script").fill(step["action"]["args"]["script"])
        you.step(you.button("Run").click)
    you.run("submit")
    you.sees_score("1.00")
    you.button("Start over").click()
    you.button("Nothing is wrong").click()
    expect(you.region("Result")).to_contain_text("the verdict was no_fault")


def test_a_shell_task_with_a_pasted_script(visit):
    you = visit("#play?task=csv-recover-malformed&seed=5")
    you.paste(
        "head -1 data.csv > clean.csv\n"
        "grep -E '^[0-9]+,[^,]+,[^@,]+@[^@,]+,[0-9]+\\.[0-9]{2}$' data.csv >> clean.csv\n"
    )
    expect(you.screen).to_contain_text("> grep -E")
    expect(you.steps).to_have_count(0)
    you.step(lambda: you.keyboard.press("Enter"))
    you.run("submit")
    you.sees_score("1.00")
    expect(you.region("What changed on the host")).to_contain_text("/workspace/clean.csv")


def test_a_triage_task(visit):
    you = visit("#play?task=incident/gpu_out_of_memory&seed=1")
    signals = you.region("Signals")
    you.step(you.button("List the services").click)
    you.tab("Alerts")
    you.step(you.button("List alerts").click)
    paged = signals.get_by_role("row").filter(has_text="critical").last.locator("time").inner_text()

    you.tab("Changes")
    you.step(you.button("List changes").click)
    change = signals.get_by_role("row").filter(has_text="max_batch_tokens").first
    changed, change_id = (change.locator(part).inner_text() for part in ("time", "button"))
    change.get_by_role("button").click()

    you.tab("Logs")
    you.field("Words").fill("out of memory")
    you.field("Level from").select_option("warn")
    you.step(you.button("Search").click)
    logs = signals.get_by_role("table", name="Logs")
    expect(logs.get_by_role("row").nth(1)).to_contain_text("out of memory")
    logs.get_by_role("button").first.click()

    you.tab("Services")
    you.button("model-server").click()
    expect(signals).to_contain_text("max_batch_tokens = ")
    you.step(you.button("Its metrics").click)
    chart = signals.get_by_role("figure").filter(has_text="gpu_memory")
    latest = chart.locator(".reading").inner_text()
    chart.locator(".u-over").hover(position={"x": 3, "y": 20})
    expect(chart.locator(".reading")).not_to_have_text(latest)
    chart.get_by_role("button").click()

    you.field("Faulty service").select_option("model-server")
    you.field("Cause").select_option("gpu_out_of_memory")
    you.field("Evidence").press("Enter")
    you.step(you.button("Submit the diagnosis").click)

    you.field("Action").select_option("rollback")
    you.field("Target").fill("chg-000000")
    you.step(you.button("Submit the fix").click)
    expect(you.region("Submissions").get_by_role("alert")).to_contain_text("chg-000000")
    you.field("Target").fill(change_id)
    you.step(you.button("Submit the fix").click)

    sections = {
        "Timeline": f"{changed[:5]} {change_id} reached model-server.\n{paged[:5]} It paged.",
        "Root cause": "A raised max_batch_tokens exhausted GPU memory on model-server.",
        "Impact": f"model-server lost workers from {paged[:5]}, and gpu_memory was {latest}.",
        "Remediation": f"We rolled back {change_id}.",
        "Prevention": "Load test model-server before max_batch_tokens changes.",
        "Lessons learned": "The gpu_memory metric of model-server needs its own alert.",
    }
    for label, text in sections.items():
        you.field(label).fill(text)
    you.step(you.button("Submit the postmortem").click)
    you.sees_score("1.00")
    expect(you.steps).to_have_count(9)
