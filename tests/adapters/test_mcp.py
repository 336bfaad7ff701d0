import asyncio

import httpx
import pytest

from evaluation.support import BIN, FIXES, HIDDEN_TASK, cli, lines_of
from linuxops_env.server.run import running_in_background

mcp = pytest.importorskip("mcp")


def session(tmp_path, options, *commands):
    """What the server said at the start, its tools, and each call's text and error flag."""

    async def talk(errors):
        server = mcp.StdioServerParameters(command=str(BIN / "linuxops-env"), args=arguments)
        async with mcp.stdio_client(server, errors) as ends, mcp.ClientSession(*ends) as client:
            opening = [await client.initialize(), await client.list_tools()]
            return opening + [await client.call_tool(*command) for command in commands]

    arguments = ["mcp", *options, "--out", str(tmp_path / "run")]
    with (tmp_path / "stderr").open("w") as errors:
        opening, listed, *results = (r.model_dump(by_alias=True) for r in asyncio.run(talk(errors)))
    return opening, listed["tools"], [(r["content"][0]["text"], r["isError"]) for r in results]


def test_a_client_takes_a_ticket_and_the_episode_is_recorded(tmp_path):
    commands = [("read_ticket", {}), ("chmod", {"path": 1}), *FIXES, ("ls", {"path": "/"})]
    _, tools, (ticket, bad, *fixes, late) = session(tmp_path, ["security_audit"], *commands)
    assert {"read_ticket", "bash", "chmod", "submit"} <= {tool["name"] for tool in tools}
    assert "authorized_keys" in ticket[0] and ticket[0].endswith("Steps left: 10")
    assert bad[1] and "bad arguments" in bad[0]
    assert ["Score" in text for text, _ in fixes] == [False, False, True]
    assert late == ("Nothing ran. The episode has ended.", True)
    assert "Episodes scored 1" in cli("report", tmp_path / "run").text
    cli("replay", tmp_path / "run", "--concurrency", 1)


@pytest.mark.slow
def test_a_blind_task_keeps_its_id_and_unfinished_work_is_graded(tmp_path):
    said = session(tmp_path, [HIDDEN_TASK], ("read_ticket", {}), ("list_alerts", {}))
    assert HIDDEN_TASK.partition("/")[2] not in str(said)
    (record,) = lines_of(tmp_path / "run/episodes.jsonl")
    assert (record["task_id"], record["score"], len(record["steps"])) == (HIDDEN_TASK, 0, 2)


@pytest.mark.skipif(not hasattr(mcp, "Client"), reason="version 1 of the SDK is in tests/server")
@pytest.mark.parametrize(("named", "version"), [(True, "2026-07-28"), (False, "2025-11-25")])
def test_the_newer_sdk_finds_a_version_and_plays_over_http(named, version):
    async def play(url):
        async with mcp.Client(url) as client:
            tools = (await client.list_tools()).tools
            results = [await client.call_tool(*fix) for fix in FIXES]
            return client.protocol_version, client.instructions, tools[0].name, results[-1]

    with running_in_background() as url:
        session_id = httpx.post(f"{url}/reset", trust_env=False).json()["session_id"]
        query = f"session_id={session_id}" if named else "task_id=security_audit"
        spoken, ticket, tool, last = asyncio.run(play(f"{url}/mcp?{query}"))
    assert (spoken, tool, last.structured_content["score"]) == (version, "chmod", 1)
    assert ticket.startswith(last.structured_content["message"])
