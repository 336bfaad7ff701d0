"""The phases of a request, from its first line to the access log."""

import json
import re
from collections.abc import Callable
from dataclasses import replace
from typing import Final

from linuxops_env.host.formats.nginx_syntax import reason
from linuxops_env.host.sim.kernel.files import encode
from linuxops_env.host.sim.programs.network.messages import Response, header
from linuxops_env.host.sim.services.nginx import limits, logs, proxy, responses, routing, static
from linuxops_env.host.sim.services.nginx.access import check_access
from linuxops_env.host.sim.services.nginx.config import DEFAULT_ACCESS_LOG, from_prefix
from linuxops_env.host.sim.services.nginx.directives import (
    UNMODELLED,
    parse_milliseconds,
    parse_offset,
    parse_size,
)
from linuxops_env.host.sim.services.nginx.rewriting import REDIRECTS, run_script
from linuxops_env.host.sim.services.nginx.variables import expand
from linuxops_env.host.sim.services.nginx.visit import (
    CLIENT_GONE,
    MAX_REDIRECTS,
    Jump,
    Outcome,
    Refusal,
    Reply,
    Visit,
)

HANG_UP: Final = 444
PHASE_WORK: Final = 60
_LONGEST_LINE: Final = "8k"
_METHOD: Final = re.compile(r"[A-Z_-]+")
_UNPRINTABLE: Final = re.compile(rb'[^ -~]|["\\]')


def answer(visit: Visit) -> Response | None:
    outcome = _admit(visit) or _follow(visit, _from_server(visit))
    _refuse_unmodelled(visit)
    may_use_page = True
    while isinstance(outcome, Refusal) and outcome.status not in (HANG_UP, CLIENT_GONE):
        again = visit.block.flag("recursive_error_pages") and visit.redirects <= MAX_REDIRECTS
        page = _error_page(visit, outcome) if may_use_page else None
        outcome, may_use_page = page or responses.own_page(visit, outcome), again
    if isinstance(outcome, Refusal):
        _log_access(visit, Response(outcome.status, "", ()))
        return None
    response = responses.finish(visit, outcome)
    _log_access(visit, response)
    return response


def _refuse_unmodelled(visit: Visit) -> None:
    for name in visit.config.unmodelled:
        if (found := visit.block.all(name)) and found[0].args != (UNMODELLED[name],):
            visit.client.unsupported(f"nginx's directive {name}")
    if visit.method in map(str.upper, visit.block.words("dav_methods")):
        visit.client.unsupported("WebDAV")


def _admit(visit: Visit) -> Refusal | None:
    request, port = visit.request, routing.port_of(visit.config, visit.connection)
    if "proxy_protocol" in port.flags:
        visit.client.unsupported("a port of nginx that expects the PROXY protocol")
    longest = (
        parse_size([_LONGEST_LINE, *visit.server.words("large_client_header_buffers")][-1]) or 0
    )
    if len(request.line) > longest:
        return Refusal(414)
    if any(len(name) + len(value) > longest for name, value in request.headers):
        return Refusal(responses.HEADER_TOO_LARGE)
    path, _, visit.args = request.target.partition("?")
    uri = routing.normal_uri(path)
    hostless = header(request.headers, "Host") is None and request.version == "HTTP/1.1"
    if uri is None or hostless or not _METHOD.fullmatch(request.method) or "/" in visit.host:
        return Refusal(400)
    visit.uri = visit.first_uri = uri
    visit.server = routing.find_server(port, visit.host, visit.matches)
    visit.block = visit.location = visit.server
    if "ssl" in port.flags and not request.secure:
        return Refusal(responses.PLAIN_TO_HTTPS)
    if request.secure and visit.server.value("ssl_verify_client") == "on":
        return Refusal(responses.NO_CERTIFICATE)
    limits.find_real_address(visit)
    return Refusal(405) if request.method in ("TRACE", "CONNECT") else None


def _in_cycle(visit: Visit, doing: str) -> bool:
    visit.redirects += 1
    if visit.redirects > MAX_REDIRECTS:
        visit.log("error", f"rewrite or internal redirection cycle while {doing}")
    return visit.redirects > MAX_REDIRECTS


def _follow(visit: Visit, outcome: Outcome) -> Reply | Refusal:
    while isinstance(outcome, Jump):
        uri, visit.internal = outcome.uri, True
        named = uri.startswith("@")
        doing = "redirect to named location" if named else "internally redirecting to"
        if _in_cycle(visit, f'{doing} "{uri}"'):
            return Refusal(500)
        if named:
            location = next((each for each in visit.server.locations if each.path == uri), None)
            if location is None:
                visit.log("error", f'could not find named location "{uri}"')
                return Refusal(500)
            visit.block = visit.location = location
            outcome = _in_location(visit) or _from_uri(visit)
        else:
            visit.uri, visit.args = uri, visit.args if outcome.args is None else outcome.args
            outcome = _from_server(visit)
    return outcome


def _from_server(visit: Visit) -> Outcome:
    visit.block = visit.location = visit.server
    stop = run_script(visit, visit.server)
    return stop if isinstance(stop, Reply | Refusal) else _from_uri(visit)


def _from_uri(visit: Visit) -> Outcome:
    while True:
        visit.rewritten, visit.alias_suffix = False, ""
        location = visit.block = visit.location = routing.find_location(visit, visit.server)[0]
        if location.all("internal") and not visit.internal:
            return Refusal(404)
        size, limit = (
            len(visit.request.body),
            parse_offset(location.value("client_max_body_size", "1m")),
        )
        if limit and size > limit and not visit.refused:
            visit.log("error", f"client intended to send too large body: {size} bytes")
            return Refusal(413)
        if routing.lacks_slash(location, visit.uri):
            return Refusal(301, location.path + (f"?{visit.args}" if visit.args else ""))
        if outcome := _in_location(visit):
            return outcome


def _in_location(visit: Visit) -> Outcome | None:
    """None if the URI was rewritten, so that the search for a location starts again."""
    visit.machine.budget.spend(PHASE_WORK)
    location = visit.location
    if limited := location.limited:
        methods = [method.upper() for method in limited.opener.args]
        if visit.method not in methods and not (visit.method == "HEAD" and "GET" in methods):
            visit.block = limited
    if visit.block.context == "l":
        stop = run_script(visit, location)
        if isinstance(stop, Reply | Refusal):
            return stop
        if visit.rewritten and stop != "break":
            return Refusal(500) if _in_cycle(visit, f'processing "{visit.uri}"') else None
    limits.find_real_address(visit)
    if refusal := limits.check_limits(visit) or check_access(visit, _ask_permission):
        return refusal
    if early := static.try_files(visit):
        return early
    if directive := proxy.pass_directive(visit):
        return proxy.forward(visit, directive)
    return _status_page(visit) if "stub_status" in location.own else static.serve(visit)


def _ask_permission(visit: Visit) -> Refusal | None:
    uri = visit.block.value("auth_request")
    inner = replace(
        visit,
        method="GET",
        uri=uri,
        args="",
        internal=True,
        subrequest=uri,
        values=dict(visit.values),
    )
    outcome = _follow(inner, _from_server(inner))
    _refuse_unmodelled(inner)
    for _, (name, template), _ in visit.block.all("auth_request_set"):
        visit.values[name[1:].lower()] = expand(inner, template)
    if 200 <= outcome.status < 300:
        return None
    if outcome.status not in (401, 403):
        doing = " while sending to client" if inner.upstream else ""
        visit.log("error", f"auth request unexpected status: {outcome.status}{doing}")
        return Refusal(500)
    challenge = header(outcome.headers, "WWW-Authenticate") if outcome.status == 401 else None
    return Refusal(outcome.status, headers=(("WWW-Authenticate", challenge),) if challenge else ())


def _status_page(visit: Visit) -> Reply:
    count = visit.served
    body = encode(
        "Active connections: 1 \nserver accepts handled requests\n"
        f" {count} {count} {count} \nReading: 0 Writing: 1 Waiting: 0 \n"
    )
    return Reply(200, body, "text/plain", len(body))


def _error_page(visit: Visit, refusal: Refusal) -> Reply | Refusal | None:
    pages = (d.args for d in visit.block.all("error_page") if str(refusal.status) in d.args[:-1])
    page = next(pages, None)
    if page is None or visit.redirects > MAX_REDIRECTS:
        return None
    visit.refused = True
    usual = 400 if 494 <= refusal.status <= 497 else refusal.status
    status = int(page[-2][1:] or 0) if page[-2].startswith("=") else usual
    uri, _, args = (target := expand(visit, page[-1])).partition("?")
    if not target.startswith(("/", "@")):
        return responses.own_page(visit, Refusal(status if status in REDIRECTS else 302, target))
    if target.startswith("/") and visit.method != "HEAD":
        visit.method = "GET"
    outcome = _follow(visit, Jump(uri, args))
    if isinstance(outcome, Reply) and status:
        outcome.status, outcome.reason = status, ""
        outcome.headers = refusal.headers + outcome.headers
        outcome.location = outcome.location or refusal.location
        outcome.modified = outcome.modified if status == 200 else None
    return outcome


def _escape(value: str) -> str:
    return _UNPRINTABLE.sub(lambda m: b"\\x%02X" % m[0][0], encode(value)).decode() or "-"


def _escape_json(value: str) -> str:
    return json.dumps(value, ensure_ascii=False)[1:-1]


_ESCAPES: Final[dict[str, Callable[[str], str]]] = {"json": _escape_json, "none": str}


def _log_access(visit: Visit, response: Response) -> None:
    settings = [d.args for d in visit.block.all("access_log")] or [(DEFAULT_ACCESS_LOG,)]
    if ("off",) in settings:
        return
    visit.values |= {f"sent_http_{k.lower().replace('-', '_')}": v for k, v in response.headers}
    size = len(response.body)
    if header(response.headers, "Transfer-Encoding"):
        size += len(f"{size:x}\r\n\r\n0\r\n\r\n")
    visit.values |= {
        "status": str(response.status),
        "body_bytes_sent": str(size),
        "bytes_sent": str(len(response.head) + size),
        "request_completion": "OK",
    }
    for target, *rest in settings:
        given = dict(parameter.partition("=")[::2] for parameter in rest[1:])
        if expand(visit, given.get("if", "1")) in ("", "0"):
            continue
        template, escape = visit.config.log_formats[rest[0] if rest else "combined"]
        line = expand(visit, template, _ESCAPES.get(escape, _escape))
        try:
            _write_access(visit, target, given, line + "\n")
        except OSError as error:
            visit.log(
                "alert", f'write() to "{target}" failed {reason(error)} while logging request'
            )


def _write_access(visit: Visit, target: str, given: dict[str, str], line: str) -> None:
    machine, pid = visit.machine, visit.worker.pid
    if "$" in target and not target.startswith("syslog:"):
        path = from_prefix(expand(visit, target))
        try:
            visit.files.append(path, line, mode=0o644)
        except OSError as error:
            visit.log("crit", f'open() "{path}" failed {reason(error)} while logging request')
    elif size := parse_size(given.get("buffer", "0")):
        wait = (parse_milliseconds(given.get("flush", "0")) or 0) / 1000
        logs.write_later(machine, pid, target, line, size, wait)
    else:
        logs.write(machine, pid, visit.config, target, line)
