"""The catalogue's links and code, the oracle, and records."""

import json
import re
import subprocess
import sys

from linuxops_env import LinuxOpsEnv
from linuxops_env.evaluation.records import Episode
from web.visitor import expect

HUGE_SEED = 2**63 - 1


def test_the_catalogue_holds_every_task_and_filters(visit, api):
    tasks = api.get("/tasks").json()["tasks"]
    you = visit()
    listed = you.page.locator(".groups").get_by_role("button")
    expect(listed).to_have_count(len(tasks))
    you.page.get_by_role("radio", name="shell").check()
    you.page.get_by_role("radio", name="hard").check()
    hard = [t["task_id"] for t in tasks if (t["family"], t["difficulty"]) == ("shell", "hard")]
    expect(listed.locator(".mono")).to_have_text(hard)
    you.page.get_by_role("searchbox").fill("Retention")
    expect(listed.locator(".mono")).to_have_text(["prune-backups"])


def test_the_link_and_the_code_start_the_same_instance(visit):
    with LinuxOpsEnv("log_audit") as env:
        ticket = env.reset(seed=HUGE_SEED).observation.message
        assert ticket != env.reset(seed=HUGE_SEED - 1).observation.message
    you = visit(permissions=["clipboard-read", "clipboard-write"])
    you.button("log_audit").click()
    you.field("Seed").fill(str(HUGE_SEED))
    you.field("View").select_option("blind")

    def output_of(tab, *program):
        you.tab(tab)
        code = you.page.get_by_role("tabpanel").locator("pre").inner_text()
        assert str(HUGE_SEED) in code
        return subprocess.run([*program, code], capture_output=True, text=True, check=True).stdout

    assert output_of("Python", sys.executable, "-c").startswith(ticket)
    assert '"step_count":1' in output_of("curl", "bash", "-ec")
    you.button("Copy link").click()
    link = you.page.evaluate("navigator.clipboard.readText()")

    friend = visit(at=None)
    friend.page.goto(link)
    for line in ticket.splitlines():
        expect(friend.region("Ticket")).to_contain_text(line.removeprefix("- ").replace("`", ""))
    expect(friend.page.get_by_role("table")).to_have_count(0)


def test_the_oracle_plays_and_can_be_taken_over(visit):
    you = visit("#play?task=security_audit")
    you.run("echo mine")
    you.page.get_by_role("link", name="Watch the oracle").click()
    you.sees_score("1.00")
    you.page.go_back()
    expect(you.steps).to_have_text([re.compile("echo mine")])

    you.page.go_forward()
    you.button("End").click()
    you.button("Back").click()
    expect(you.region("Result")).to_have_count(0)
    you.button("Take over from here").click()
    you.run("chmod 440 /etc/sudoers /etc/shadow; chmod 600 ~deploy/.ssh/authorized_keys")
    expect(you.steps).to_have_count(3)


def test_a_test_seed_s_oracle_is_refused_with_the_reason_and_a_way_on(visit):
    you = visit("#play?task=security_audit&seed=2000000")
    you.run("echo mine")
    you.page.get_by_role("link", name="Watch the oracle").click()
    expect(you.notice).to_contain_text("only for seeds below 1,000,000")
    you.button("Play it yourself").click()
    expect(you.steps).to_have_text([re.compile("echo mine")])
    you.page.go_back()
    you.button("Watch seed 0").click()
    you.sees_score("1.00")


def test_no_oracle_is_offered_where_it_is_off(visit, serve):
    you = visit(at=serve(oracle="off"))
    you.button("security_audit").click()
    expect(you.button(re.compile("^Start"))).to_be_visible()
    expect(you.page.get_by_text("Watch the oracle")).to_have_count(0)


def test_a_saved_episode_is_a_record_and_opens_again(visit, tmp_path):
    you = visit(f"#play?task=log_audit&seed={HUGE_SEED}")
    you.run("echo $((6 * 7))")
    you.run("submit")
    with you.page.expect_download() as download:
        you.button("Save the episode").click()
    download.value.save_as(saved := tmp_path / "saved.jsonl")

    episode = Episode.model_validate_json(saved.read_text("utf-8"))
    with LinuxOpsEnv(episode.task_id) as env:
        assert env.reset(seed=episode.seed).observation == episode.first
        for step in episode.steps:
            env.step(step.action)
        assert (tuple(env.history()), env.grade()) == (episode.steps, episode.grade)

    you.open_record(saved)
    you.button("Next").click()
    expect(you.screen).to_contain_text("42")
    expect(you.page.get_by_text(f"seed {HUGE_SEED}")).to_be_visible()


def test_a_result_names_what_grading_lacked_and_an_older_record_opens(visit, api, tmp_path):
    older = api.post("/oracle").json()
    newer = older | {"grade": older["grade"] | {"unsupported": ["flock: a descriptor"]}}
    del older["grade"]["unsupported"]
    for record, count in ((older, 0), (newer, 1)):
        (saved := tmp_path / "saved.jsonl").write_text(json.dumps(record))
        you = visit()
        you.open_record(saved)
        you.button("End").click()
        you.sees_score("1.00")
        expect(you.region("Result").get_by_text("Debian: flock: a descriptor")).to_have_count(count)


def test_a_run_s_records_are_listed_and_stepped_through(visit, tmp_path):
    program = [sys.executable, "-c", "import linuxops_env.cli as cli; cli.main()", "eval"]
    tasks = ["--tasks", "config-edit,triage_hard", "--seeds", "2", "--concurrency", "1"]
    subprocess.run([*program, "--agent", "oracle", *tasks, "--out", tmp_path / "run"], check=True)
    records = tmp_path / "run" / "episodes.jsonl"
    with records.open("a") as file:
        file.write('{"task_id": "cut sho')
    you = visit()
    you.open_record(records)
    expect(you.page.get_by_text("4 episodes, of which 4 passed. 1 line could")).to_be_visible()
    you.page.get_by_role("link", name="triage_hard").last.click()
    you.button("Next").click()
    expect(you.page.get_by_role("group", name="Service map")).to_contain_text("gateway")
    you.page.get_by_role("slider").press("End")
    you.sees_score("1.00")

    you.open_record(tmp_path / "run" / "run.json")
    expect(you.notice).to_contain_text("run.json holds no episode")
