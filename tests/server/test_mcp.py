import json

import pytest

from linuxops_env.actions import HOST_COMMANDS

STAT = {"name": "stat", "arguments": {"path": "/etc/shadow"}}


def test_tools_are_the_commands_of_the_task(api):
    tools = api.rpc("tools/list", session_id=api.reset())["result"]["tools"]
    assert [tool["name"] for tool in tools] == list(HOST_COMMANDS)
    assert tools[0]["description"] == "Change a file's permissions."
    assert tools[0]["inputSchema"]["required"] == ["path", "mode"]


def test_a_tool_call_is_a_step_whose_result_has_no_reward(api, repair):
    session = api.rpc("openenv/session/create", task_id="security_audit")["result"]["session_id"]
    for action in repair:
        call = {"name": action["command"], "arguments": action["args"]}
        result = api.rpc("tools/call", session_id=session, **call)["result"]
        assert "reward" not in json.dumps(result)
    seen = api.state(session).json()["observation"]
    assert result["structuredContent"] == json.loads(result["content"][0]["text"]) == seen
    assert (seen["score"], result["isError"]) == (1, False)
    assert api.rpc("openenv/session/close", session_id=session)["result"]["closed"]
    assert api.state(session).status_code == 404


def test_a_failed_step_is_a_tool_error(api):
    result = api.rpc("tools/call", session_id=api.reset(), name="chmod")["result"]
    assert (result["isError"], result["data"]["step_count"]) == (True, 1)


def test_a_call_never_starts_an_episode(api):
    assert "no session is named" in api.rpc("tools/call", **STAT)["error"]["message"]
    blank = api.rpc("openenv/session/create")["result"]["session_id"]
    assert "reset first" in api.rpc("tools/call", session_id=blank, **STAT)["error"]["message"]


@pytest.mark.parametrize(
    ("body", "code"),
    [
        ("{", -32700),
        ("{}", -32600),
        ("[]", -32600),
        ('{"jsonrpc": "2.0", "id": 1, "method": "dance"}', -32601),
        ('{"jsonrpc": "2.0", "id": 1, "method": "tools/call"}', -32602),
    ],
)
def test_error_codes(api, body, code):
    reply = api.post("/mcp", content=body)
    assert (reply.status_code, reply.json()["error"]["code"]) == (200, code)
    assert api.socket("/mcp").raw(body)["error"]["code"] == code


def test_a_lost_standard_session_is_a_404(api):
    ping = {"jsonrpc": "2.0", "id": 1, "method": "ping"}
    assert api.post("/mcp", json=ping, headers={"Mcp-Session-Id": "gone"}).status_code == 404


def test_the_mcp_socket_is_one_session(api):
    socket = api.socket("/mcp?task_id=log_audit&seed=3&max_steps=7")
    ticket = api.state(api.reset(task_id="log_audit", seed=3)).json()["observation"]["message"]
    assert socket.rpc("initialize")["result"]["instructions"].startswith(ticket)
    socket.connection.send('{"jsonrpc": "2.0", "method": "notifications/initialized"}')
    counts = [socket.rpc("tools/call", **STAT)["result"]["data"]["step_count"] for _ in range(2)]
    assert counts == [1, 2]
    other = socket.rpc("tools/call", session_id=api.reset(), **STAT)
    assert "more than one session" in other["error"]["message"]


def test_mcp_frames_on_the_openenv_socket(api):
    socket = api.socket()
    socket.ask("reset")
    reply = socket.ask("mcp", {"jsonrpc": "2.0", "id": "a", "method": "tools/call", "params": STAT})
    assert (reply["type"], reply["data"]["id"]) == ("mcp", "a")
    assert socket.ask("state")["data"]["step_count"] == 1


ACCEPT = {"Accept": "application/json, text/event-stream"}
VERSION, CURRENT, OLDER = "MCP-Protocol-Version", "2026-07-28", ["2025-11-25", "2025-06-18"]
META = {
    "io.modelcontextprotocol/protocolVersion": CURRENT,
    "io.modelcontextprotocol/clientCapabilities": {},
}


def message(method, **params):
    return {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}


def outcome(reply):
    return reply.status_code, reply.json().get("error", {}).get("code")


@pytest.mark.parametrize("version", ["1900-01-01", "2025-03-26", "2099-01-01", "soon", ""])
def test_a_version_that_is_not_offered_is_a_400_that_lists_those_that_are(api, version):
    session = api.reset()
    headers = {VERSION: version, "Mcp-Session-Id": session}
    reply = api.post("/mcp", json=message("tools/call", **STAT), headers=headers)
    assert (outcome(reply), reply.json()["id"]) == ((400, -32022), 1)
    said = reply.json()["error"]["data"]
    assert (said["supported"], said["requested"]) == ([CURRENT, *OLDER], version)
    assert api.delete("/mcp", headers=headers).status_code == 400
    assert api.state(session).json()["step_count"] == 0


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("{", (400, -32700)),
        ("{}", (400, -32600)),
        ([message("ping")], (400, -32600)),
        (message("ping") | {"id": None}, (400, -32600)),
        ({"jsonrpc": "2.0", "method": "tools/list"}, (400, -32600)),
        (message("tools/call", **STAT), (400, -32602)),
        (message("dance"), (200, -32601)),
        (message("ping"), (200, None)),
    ],
)
def test_a_standard_client_gets_the_statuses_of_the_specification(api, body, expected):
    content = body if isinstance(body, str) else json.dumps(body)
    for headers in ACCEPT, {VERSION: OLDER[0]}:
        assert outcome(api.post("/mcp", content=content, headers=headers)) == expected


def test_what_gets_no_answer_is_accepted_or_refused_by_status(api):
    note = {"jsonrpc": "2.0", "method": "notifications/initialized"}
    accepted = api.post("/mcp", json=note, headers=ACCEPT)
    assert (accepted.status_code, accepted.content) == (202, b"")
    for refused in note | {"params": 1}, {"jsonrpc": "2.0", "id": 1, "result": {}}:
        assert api.post("/mcp", json=refused).status_code == 400
    assert api.get("/mcp", headers=ACCEPT).status_code == 405


def test_a_full_server_tells_a_standard_client_to_wait(server_with):
    api = server_with(max_sessions=1)
    api.reset()
    reply = api.post("/mcp", json=message("initialize"), headers=ACCEPT)
    assert (outcome(reply), reply.headers["Retry-After"]) == ((503, -32000), "5")


def current(api, session, method, headers=(), meta=META, **params):
    mirrors = {VERSION: CURRENT, "Mcp-Method": method, "Mcp-Name": params.get("name")}
    sent = {name: value for name, value in (mirrors | dict(headers)).items() if value}
    body = message(method, _meta=meta, **params)
    return api.post("/mcp", params={"session_id": session}, json=body, headers=sent)


def test_the_current_version_plays_a_named_session_without_a_handshake(api):
    session = api.reset()
    found = current(api, session, "server/discover").json()["result"]
    assert found["supportedVersions"] == [CURRENT, *OLDER]
    assert found["instructions"].startswith(api.state(session).json()["observation"]["message"])
    listed = current(api, session, "tools/list").json()["result"]
    assert (listed["tools"][0]["name"], listed["ttlMs"]) == ("chmod", 0)
    reply = current(api, session, "tools/call", {"Mcp-Name": "=?base64?c3RhdA==?="}, **STAT)
    result = reply.json()["result"]
    assert (result["resultType"], result["structuredContent"]["step_count"]) == ("complete", 1)
    assert "Mcp-Session-Id" not in reply.headers
    assert outcome(current(api, session, "ping")) == (404, -32601)


def test_without_a_session_the_current_version_points_to_the_handshake(api):
    reply = current(api, "", "server/discover")
    assert (outcome(reply), reply.json()["error"]["data"]["supported"]) == ((400, -32022), OLDER)


def test_the_current_version_s_headers_and_meta_are_checked(api):
    session = api.reset()
    for name, wrong in {VERSION: OLDER[0], "Mcp-Method": "tools/list", "Mcp-Name": "ls"}.items():
        for value in wrong, None:
            reply = current(api, session, "tools/call", {name: value}, **STAT)
            assert outcome(reply) == (400, -32020), (name, value)
    for meta in None, *({key: value} for key, value in META.items()):
        assert outcome(current(api, session, "tools/call", meta=meta, **STAT)) == (400, -32602)
    assert api.state(session).json()["step_count"] == 0
