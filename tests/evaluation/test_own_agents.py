"""A user's own agent, and the options that change what any agent is given."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from evaluation.support import BIN, FIXES, cli, lines_of, scored_and_errors, timeless
from linuxops_env import LinuxOpsEnv, load_catalog
from linuxops_env.server.run import running_in_background
from linuxops_env.tasks.repair.world import RepairWorld
from scripted_endpoint import calls, says

AGENTS = f"""
import asyncio, os, sys, threading

FIXES = {FIXES!r}
loops = set()

def steps(episode):
    for name, args in FIXES:
        episode.count_tokens(100, 10)
        episode.step({{"command": name, "args": args}})

async def awaits(episode):
    loops.add(asyncio.get_running_loop())
    assert len(loops) == 1
    await asyncio.to_thread(steps, episode)

class Fresh:
    def __init__(self):
        self.left = list(FIXES)

    def __call__(self, episode):
        assert "not valid JSON" in episode.call("bash", "{{")
        while not episode.done:
            episode.count_tokens(100, 10)
            shown = episode.call(*self.left.pop(0))
        assert "has ended" in shown and "Nothing ran" in episode.call("submit")

def overruns(episode):
    while True:
        episode.step({{"command": "bash", "args": {{"script": "true"}}}})

def babbles(episode):
    while not episode.done:
        episode.call("bash", "{{broken")

def makes(config):
    return steps

def stops_early(episode):
    assert threading.current_thread() is threading.main_thread()
    episode.call(*FIXES[0])

def fails(episode):
    episode.call(*FIXES[0])
    os.environ["MENDED"]
    for fix in FIXES[1:]:
        episode.call(*fix)

async def exits(episode):
    sys.exit("no key")

def returns(observation):
    return {{"command": "submit"}}

def yields(first):
    yield {{"command": "submit"}}

def swallows(episode):
    try:
        steps(episode)
    except Exception:
        pass

def tells(episode):
    names = [tool["function"]["name"] for tool in episode.tools]
    told = [episode.system_prompt, episode.model, *names, episode.call(*FIXES[0])]
    episode.call("bash", {{"script": "cat <<'END'\\n" + "|".join(told) + "\\nEND"}})
"""
AUDIT = ("--tasks", "security_audit")


@pytest.fixture
def run(tmp_path, monkeypatch):
    (tmp_path / "my_agents.py").write_text(AGENTS)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))

    def run(agent, *options, status=0, out="run"):
        result = cli("eval", "--agent", agent, *AUDIT, *options, "--out", out, status=status)
        result.scored, result.errors = scored_and_errors(Path(out))
        return result

    yield run
    for name in ("my_agents", "example", "moves"):
        sys.modules.pop(name, None)


@pytest.mark.parametrize("agent", ["my_agents:steps", "my_agents:awaits", "my_agents.py:Fresh"])
def test_a_function_a_coroutine_and_a_class_are_scored_reported_and_replayed(run, agent):
    result = run(agent, "--seeds", 2, "--concurrency", 2)
    assert [episode["score"] for episode in result.scored] == [1, 1]
    assert [reply["prompt_tokens"] for reply in result.scored[0]["replies"]] == [100] * 3
    assert "Playing 0 episodes" in run(agent, "--seeds", 2).text
    assert agent in cli("report", "run").text
    cli("replay", "run", "--concurrency", 1)
    assert len(cli("export", "chat", "run").stdout.splitlines()) == 2


def test_the_manuals_agent_solves_a_ticket(run, endpoint, monkeypatch):
    page = (Path(__file__).parents[2] / "docs/own-agent.md").read_text(encoding="utf-8")
    Path("example.py").write_text(re.findall(r"```python\n(.*?)```", page, re.DOTALL)[0])
    monkeypatch.setenv("OPENAI_BASE_URL", endpoint.url)
    monkeypatch.setenv("OPENAI_API_KEY", "any")
    endpoint.replies += map(calls, FIXES)
    assert run("example:solve", "--model", "scripted").scored[0]["score"] == 1
    sys.modules["example"].client.close()


def test_an_agent_that_stops_early_or_runs_past_the_end_is_scored(run):
    (early,) = run("my_agents:stops_early").scored
    assert (round(early["score"], 2), early["steps"][-1]["action"]["command"]) == (0.33, "submit")
    (late,) = run("my_agents:overruns", out="late").scored
    assert (late["score"], len(late["steps"])) == (0, 10)


def test_an_agent_whose_calls_are_never_readable_is_brought_to_an_end(run):
    assert run("my_agents:babbles").scored[0]["gave_up"] == "no_command"


def test_an_agent_may_change_the_working_directory(run, tmp_path):
    Path("moves.py").write_text("import os\ndef play(episode): os.chdir('run')")
    run("moves.py:play")
    assert len(lines_of(tmp_path / "run/episodes.jsonl")) == 1


def test_ctrl_c_is_no_score_even_if_the_agent_catches_it(run):
    Path("catches.py").write_text(
        "import signal\ndef play(episode):\n"
        "    try: signal.raise_signal(signal.SIGINT)\n    except BaseException: pass"
    )
    command = [BIN / "linuxops-env", "eval", "--agent", "catches:play", *AUDIT, "--out", "run"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (done.returncode, Path("run/episodes.jsonl").exists()) == (130, False)
    assert "resumes the run" in done.stderr


def test_an_agents_crash_is_no_score_and_is_tried_again(run, monkeypatch):
    (error,) = run("my_agents:fails", status=1).errors
    assert (error["status"], error["score"], len(error["steps"])) == ("agent_error", None, 1)
    assert re.fullmatch(r"KeyError: 'MENDED' \(my_agents.py, line \d+\)", error["error"])
    monkeypatch.setenv("MENDED", "yes")
    assert run("my_agents:fails").scored[0]["score"] == 1


@pytest.mark.parametrize(
    ("agent", "message"),
    [("exits", "SystemExit: no key"), ("returns", "took no step"), ("makes", "took no step")],
)
def test_an_agent_that_cannot_have_meant_its_zero_gets_none(run, agent, message):
    assert message in run(f"my_agents:{agent}", status=1).errors[0]["error"]


@pytest.mark.logs_errors
@pytest.mark.parametrize("broken", [(RepairWorld, "act"), (LinuxOpsEnv, "step")])
def test_our_fault_is_not_the_agents_even_if_it_is_caught(run, monkeypatch, broken):
    monkeypatch.setattr(*broken, lambda *_: 1 / 0)
    for agent in ("steps", "swallows"):
        result = run(f"my_agents:{agent}", status=1, out=agent)
        assert [error["status"] for error in result.errors] == ["environment_error"]


@pytest.mark.parametrize(
    ("agent", "options", "message"),
    [
        ("orcale", (), "must be llm, solver, oracle, random or MODULE:NAME"),
        ("nowhere:x", (), "No module named 'nowhere'"),
        ("my_agents:nothing", (), "has no attribute 'nothing'"),
        ("my_agents:FIXES", (), "is no agent"),
        ("my_agents:yields", (), "is no agent"),
        ("json.py:loads", (), "another module is named 'json'"),
        ("my_agents:steps", ("--temperature", 1), "calls its own model"),
        ("oracle", ("--bash-only",), "uses no model"),
        ("my_agents:steps", ("--system-prompt", "my_agents.py"), "use --system-prompt-file"),
        ("my_agents:steps", ("--system-prompt-file", "absent"), "cannot read absent"),
        ("my_agents:steps", ("--system-prompt", " "), "not empty"),
    ],
)
def test_a_mistake_is_named_before_anything_is_written(run, agent, options, message):
    assert message in run(agent, *options, status=2).text
    assert not Path("run").exists()


def test_an_own_agent_is_given_the_prompt_the_model_and_only_bash(run):
    Path("prompt.txt").write_bytes("\ufeffBe brief.\r\nThanks.\r\n".encode())
    options = ("--system-prompt-file", "prompt.txt", "--model", "m", "--bash-only")
    (episode,) = run("my_agents:tells", *options).scored
    assert episode["steps"][0]["observation"]["stdout"] == (
        "Be brief.\nThanks.|m|bash|submit|"
        "Nothing ran: 'chmod' is not among the commands on offer.\n"
    )
    row = json.loads(cli("export", "chat", "run").stdout)
    assert row["messages"][0]["content"] == "Be brief.\nThanks."
    assert [tool["function"]["name"] for tool in row["tools"]] == ["bash", "submit"]
    assert "holds another run" in run("my_agents:tells", *options[2:], status=2).text


def test_a_model_is_offered_only_bash_and_triage_is_left_out(run, endpoint):
    script = "; ".join(f"chmod {args['mode']} {args['path']}" for _, args in FIXES)
    endpoint.replies += [calls(*FIXES), calls(("bash", {"script": script}))]
    result = run("llm", *endpoint.options, "--tasks", "triage_easy", "--bash-only")
    assert "Leaving out 1 triage" in result.text
    assert [(e["score"], len(e["steps"])) for e in result.scored] == [(1, 1)]
    request = endpoint.requests[0]
    assert [tool["function"]["name"] for tool in request["tools"]] == ["bash", "submit"]
    assert "chmod" not in request["messages"][0]["content"]


def test_a_system_prompt_is_sent_as_it_is_but_text_needs_the_commands(run, endpoint):
    endpoint.replies.append(says('{"command": "submit"}'))
    for out, more in (("tools", ()), ("text", ("--text-only",))):
        run("llm", *endpoint.options, "--system-prompt", "Use {braces}.", *more, out=out)
    with_tools, in_text = (request["messages"][0]["content"] for request in endpoint.requests)
    assert with_tools == "Use {braces}."
    assert in_text.startswith("Use {braces}.\n\nCommands")


@pytest.mark.parametrize("budget", [2, 14])
def test_the_step_budget_holds_in_process_on_a_server_and_in_replay(run, budget):
    (episode,) = run("my_agents:overruns", "--max-steps", budget).scored
    assert episode["first"]["steps_remaining"] == len(episode["steps"]) == budget
    assert episode["steps"][-1]["observation"]["end_reason"] == "step_limit"
    with running_in_background(load_catalog()) as url:
        run("my_agents:overruns", "--max-steps", budget, "--url", url, out="there")
    assert timeless(Path("run")) == timeless(Path("there"))


def test_work_past_the_tasks_own_budget_counts_in_replay(run, endpoint):
    endpoint.replies.append(calls(*[("ls", {"path": "/"})] * 10, *FIXES))
    assert run("llm", *endpoint.options, "--max-steps", 13).scored[0]["score"] == 1
    cli("replay", "run", "--concurrency", 1)


def test_steps_past_a_triage_tasks_own_budget_leave_no_part_below_zero():
    with LinuxOpsEnv("triage_easy", max_steps=30) as env:
        env.reset()
        while not env.step({"command": "nothing"}).done:
            pass
        (efficiency,) = (check for check in env.grade().checks if check.name == "efficiency")
    assert "steps taken: 30" in efficiency.reason and " 0.00 times" in efficiency.reason
