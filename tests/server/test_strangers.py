"""Pages that DNS rebinding brings here, a Space's visitors, and connections that ask nothing."""

import socket
import threading
import time
from contextlib import ExitStack

import pytest
import uvicorn
from starlette.requests import HTTPConnection
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from linuxops_env import LinuxOpsEnv
from linuxops_env.server import create_app
from linuxops_env.server.clients import Clients
from linuxops_env.server.settings import Settings, load_settings

BROWSER = {"User-Agent": "Mozilla/5.0 (X11; Linux x86_64) Gecko/20100101 Firefox/140.0"}
FORWARDED = {"X-Forwarded-For": "192.0.2.1"}
HEAD = b"GET /health HTTP/1.1\r\nHost: x\r\n"


def page(host, scheme="http"):
    return BROWSER | {"Host": host, "Origin": f"{scheme}://{host}"}


def opens(api, headers):
    return api.post("/reset", headers=headers).status_code == 200


@pytest.mark.parametrize(
    "forged", [{}, FORWARDED | {"X-Forwarded-Proto": "https", "X-Forwarded-Host": "localhost"}]
)
def test_a_rebound_page_is_refused_on_every_transport(api, forged):
    rebound = page("evil.example:7860") | forged
    for method, path in [("POST", "/reset"), ("POST", "/mcp"), ("DELETE", "/mcp")]:
        reply = api.request(method, path, headers=rebound)
        assert (reply.status_code, "LINUXOPS_ALLOWED_HOSTS" in reply.text) == (403, True)
    for path in ("/web", "/tasks", "/metrics"):
        looks = BROWSER | forged | {"Host": "evil.example:7860"}
        assert api.get(path, headers=looks).status_code == 403
    for path in ("/ws", "/mcp"):
        with (
            socket.create_connection((api.base_url.host, api.base_url.port)) as local,
            pytest.raises(InvalidStatus, match="403"),
            connect(
                f"ws://evil.example:7860{path}",
                sock=local,
                origin=rebound["Origin"],
                additional_headers=forged,
            ),
        ):
            pass


def test_a_name_that_only_looks_local_is_refused(api):
    names = ["localhost.evil.example", "127.0.0.1.evil.example", "EVIL.example.", "x.notlocal:1"]
    assert [name for name in names if opens(api, page(name))] == []


def test_names_that_no_stranger_controls_and_other_clients_are_let_in(api):
    names = ["localhost:1", "10.1.2.3", "[::1]:7860", "[::ffff:10.0.0.1]", "linuxops:7860"]
    names += ["env.ns.svc.cluster.local", "env.ns.svc", "host.docker.internal", "a.localhost"]
    assert [name for name in names if not opens(api, page(name))] == []
    assert opens(api, {"Host": "gpu7.corp.example"})
    shell = {"Host": "env.ns", "User-Agent": "Mozilla/5.0 (Windows NT 10.0) PowerShell/7.5"}
    assert opens(api, shell)


def test_a_proxy_that_ends_tls_needs_no_setting(api):
    assert opens(api, page("env.example", "https") | FORWARDED)
    visit = BROWSER | FORWARDED | {"Host": "env.example", "Sec-Fetch-Site": "none"}
    assert api.get("/web", headers=visit).status_code == 200
    assert not opens(api, page("env.example") | FORWARDED)


def test_a_named_proxy_vouches_on_port_80_and_not_on_a_local_port(server_with):
    api = server_with(trusted_proxies="127.0.0.1")
    assert opens(api, page("env.example") | FORWARDED)
    assert not opens(api, page("evil.example:7860") | FORWARDED)


def test_listed_names_and_the_token_let_a_page_in(server_with):
    api = server_with(allowed_hosts="Env.example, *.corp.example", trusted_proxies="127.0.0.1")
    names = ["env.example:1", "a.b.corp.example", "evilcorp.example", "x.env.example"]
    assert [opens(api, page(name) | FORWARDED) for name in names] == [True, True, False, False]
    locked = server_with(token="sesame")
    assert opens(locked, page("env.example") | {"Authorization": "Bearer sesame"})
    assert not opens(locked, page("env.example"))
    with pytest.raises(ValueError, match=r"^LINUXOPS_ALLOWED_HOSTS: .*no scheme"):
        load_settings(allowed_hosts="https://env.example")


def test_a_space_knows_its_names_and_tells_its_visitors_apart(server_with, monkeypatch):
    monkeypatch.setenv("SPACE_HOST", "me-env.hf.space,env.example")
    api = server_with(max_sessions_per_client=1)
    names = ["me-env.hf.space", "env.example", "evil.example"]
    assert [opens(api, page(name, "https")) for name in names] == [True, True, False]
    visitors = ["192.0.2.1", "192.0.2.2", "198.51.100.9, 192.0.2.1", "10.0.0.9, 192.0.2.1"]
    statuses = [api.post("/reset", headers={"X-Forwarded-For": v}).status_code for v in visitors]
    assert statuses == [200, 200, 429, 429]


@pytest.mark.parametrize(("space", "client"), [("me/env", "192.0.2.1"), ("", "10.16.3.80")])
def test_private_proxies_are_believed_only_on_a_space(monkeypatch, space, client):
    monkeypatch.setenv("SPACE_ID", space)
    headers = [(b"x-forwarded-for", b"198.51.100.9, 192.0.2.1, 10.20.0.4")]
    connection = HTTPConnection({"type": "http", "client": ("10.16.3.80", 1), "headers": headers})
    assert Clients(Settings()).identify(connection) == client


@pytest.fixture(scope="module")
def plain_uvicorn():
    server = uvicorn.Server(uvicorn.Config(create_app(), log_config=None, timeout_keep_alive=600))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        yield listener.getsockname()
        server.should_exit = True
        thread.join()


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr("linuxops_env.server.connections.HEAD_SECONDS", 0.2)
    monkeypatch.setattr("linuxops_env.server.wire.BODY_SECONDS", 0.2)


def is_closed(peer, drip):
    """Reads whatever comes, and sends `drip` whenever nothing does."""
    peer.settimeout(0.02)
    for _ in range(500):
        try:
            if not peer.recv(65536):
                return True
        except TimeoutError:
            peer.send(drip)
        except ConnectionError:
            return True
    return False


@pytest.mark.parametrize("plain", [False, True])
def test_a_connection_that_never_finishes_a_request_is_closed(api, plain_uvicorn, impatient, plain):
    late_body = b"POST %s HTTP/1.1\r\nHost: x\r\nContent-Length: 9999\r\n\r\n"
    cases = {
        "silent": (b"", b""),
        "half a head": (HEAD, b""),
        "a dripped head": (HEAD + b"X: ", b"x"),
        "a dripped second head": (HEAD + b"\r\n" + HEAD + b"X: ", b"x"),
        "no body": (late_body % b"/reset", b""),
        "a dripped body": (late_body % b"/mcp", b" "),
        "a dripped body that nobody reads": (late_body % b"/nowhere", b" "),
    }
    address = plain_uvicorn if plain else (api.base_url.host, api.base_url.port)
    with ExitStack() as stack:
        for name, (start, drip) in cases.items():
            peer = stack.enter_context(socket.create_connection(address))
            peer.sendall(start)
            assert is_closed(peer, drip), name


def test_a_long_step_a_quiet_socket_and_a_kept_connection_stay(api, monkeypatch):
    monkeypatch.setattr("linuxops_env.server.connections.HEAD_SECONDS", 0.5)
    step, quiet = LinuxOpsEnv.step, api.socket()
    monkeypatch.setattr(LinuxOpsEnv, "step", lambda *a: time.sleep(0.7) or step(*a))
    with socket.create_connection((api.base_url.host, api.base_url.port), 30) as kept:
        kept.sendall(HEAD + b"\r\n")
        assert api.step(api.reset(), "bash", script="true").status_code == 200
        assert b"200 OK" in kept.recv(4096)
        kept.sendall(HEAD + b"Connection: close\r\n\r\n")
        assert b"200 OK" in kept.makefile("rb").read()
    assert quiet.ask("reset")["type"] == "observation"
