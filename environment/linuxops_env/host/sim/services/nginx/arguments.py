"""The checks that single directives make of their own arguments."""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Final

from linuxops_env.host.formats.nginx_syntax import Directive, UnmodelledError
from linuxops_env.host.sim.services.nginx.addresses import parse_target
from linuxops_env.host.sim.services.nginx.config import LEVELS, Block
from linuxops_env.host.sim.services.nginx.directives import (
    parse_milliseconds,
    parse_number,
    parse_size,
    parse_time,
)

URL_STARTS: Final = ("http://", "https://", "$scheme")
FILE_TESTS: Final = ("-f", "-d", "-e", "-x")
_METHODS: Final = """
GET HEAD POST PUT DELETE MKCOL COPY MOVE OPTIONS PROPFIND PROPPATCH LOCK UNLOCK PATCH
"""
_BAD_REFERENCE: Final = re.compile(r"\$(?:\{(\w++)(?!\})|(?!\{?\w))", re.ASCII)
_BALANCERS: Final = ("ip_hash", "hash", "least_conn", "random")
_OBSOLETE: Final = {
    "http2_idle_timeout": "keepalive_timeout",
    "http2_max_field_size": "large_client_header_buffers",
    "http2_max_header_size": "large_client_header_buffers",
    "http2_max_requests": "keepalive_requests",
    "http2_recv_timeout": "client_header_timeout",
}
# From which argument on a directive expands variables.
_TEMPLATES: Final = {
    "access_log": 0, "add_header": 1, "alias": 0, "auth_basic": 0, "auth_basic_user_file": 0,
    "error_page": 1, "index": 0, "log_format": 1, "map": 0, "proxy_pass": 0, "proxy_set_header": 1,
    "return": 0, "rewrite": 1, "root": 0, "set": 1, "try_files": 0,
    "auth_request_set": 1, "expires": 0, "fastcgi_cache_bypass": 0, "fastcgi_cache_key": 0,
    "fastcgi_no_cache": 0, "fastcgi_param": 1, "fastcgi_pass": 0, "grpc_set_header": 1, "hash": 0,
    "limit_conn_zone": 0, "limit_req_zone": 0, "proxy_cache": 0, "proxy_cache_bypass": 0,
    "proxy_cache_key": 0, "proxy_method": 0, "proxy_no_cache": 0, "proxy_set_body": 0,
    "split_clients": 0, "sub_filter": 0, "uwsgi_param": 1,
}  # fmt: skip


def templates(directive: Directive) -> tuple[str, ...]:
    if directive.name == "if":
        test = condition(directive)
        return test[:1] if len(test) == 3 and "~" in test[1] else test
    if directive.name == "log_format":
        return ("".join(directive.args[1:]),)
    return directive.args[_TEMPLATES.get(directive.name, len(directive.args)) :]


def check_template(directive: Directive, text: str) -> None:
    if (match := _BAD_REFERENCE.search(text)) is None:
        return
    if match[1]:
        raise directive.error(f'the closing bracket in "{match[1]}" variable is missing')
    if directive.name == "log_format":
        raise directive.invalid(text[match.start() :])
    raise directive.error("invalid variable name")


def variable_name(directive: Directive, text: str) -> str:
    if not text.startswith("$"):
        raise directive.error(f'invalid variable name "{text}"')
    return text[1:].lower()


def condition(directive: Directive) -> tuple[str, ...]:
    """The words of an `if`, without its parentheses."""
    words = list(directive.args)
    if not words[0].startswith("("):
        raise directive.error(f'invalid condition "{words[0]}"')
    words[:1] = filter(None, [words[0][1:]])
    if not words or not words[-1].endswith(")"):
        raise directive.error(f'invalid condition "{directive.args[-1]}"')
    words[-1:] = filter(None, [words[-1][:-1]])
    first = words[0] if words else ""
    if first.startswith("$") and len(words) in (1, 3):
        if words[1:] and words[1] not in ("=", "!=", "~", "~*", "!~", "!~*"):
            raise directive.error(f'unexpected "{words[1]}" in condition')
    elif first.removeprefix("!") not in FILE_TESTS or len(words) != 2:
        raise directive.error(f'invalid condition "{first}"')
    return tuple(words)


def check_nesting(outer: Block, inner: Block) -> None:
    subject, error = f'location "{inner.path}"', inner.opener.error
    if outer.modifier in ("=", "@"):
        kind = "exact" if outer.modifier == "=" else "named"
        raise error(f'{subject} cannot be inside the {kind} location "{outer.path}"')
    if inner.modifier == "@":
        raise error(f"named {subject} can be on the server level only")
    if inner.pattern is None and not inner.path.startswith(outer.path):
        raise error(f'{subject} is outside location "{outer.path}"')


def _root(directive: Directive, block: Block) -> None:
    other = "root" if directive.name == "alias" else "alias"
    if other in block.own:
        raise directive.complaint(f'is duplicate, "{other}" directive was specified earlier')
    if directive.name == "alias" and block.modifier == "@":
        raise directive.error('the "alias" directive cannot be used inside the named location')
    for name in ("$document_root", "$realpath_root"):
        if name in directive.args[0]:
            raise directive.error(
                f'the {name} variable cannot be used in the "{directive.name}" directive'
            )


def _proxy_pass(directive: Directive, block: Block) -> None:
    if "$" in directive.args[0]:
        return
    target = parse_target(directive.name, directive.args[0])
    if target is None:
        raise directive.error("invalid URL prefix")
    if target.uri and (block.context != "l" or block.modifier in ("~", "~*", "@")):
        raise directive.error(
            '"proxy_pass" cannot have URI part in location given by regular expression, or inside '
            'named location, or inside "if" statement, or inside "limit_except" block'
        )


def _return(directive: Directive, block: Block) -> None:
    first, code = directive.args[0], parse_number(directive.args[0])
    is_url = len(directive.args) == 1 and first.startswith(URL_STARTS)
    if not is_url and (code is None or code > 999):
        raise directive.error(f'invalid return code "{first}"')


def _try_files(directive: Directive, block: Block) -> None:
    last = directive.args[-1]
    if last.startswith("=") and not 0 < (parse_number(last[1:]) or 0) <= 999:
        raise directive.error(f'invalid code "{last}"')


def _last_word(*allowed: str) -> Callable[[Directive, Block], None]:
    def check_third(directive: Directive, block: Block) -> None:
        if directive.args[2:] and directive.args[2] not in allowed:
            raise directive.invalid(directive.args[2])

    return check_third


def _error_page(directive: Directive, block: Block) -> None:
    codes = list(directive.args[:-1])
    if (
        len(codes) > 1
        and codes[-1].startswith("=")
        and parse_number(codes[-1][1:] or "0") is not None
    ):
        codes.pop()
    for text in codes:
        code = parse_number(text)
        if code is None or code == 499:
            raise directive.error(f'invalid value "{text}"')
        if not 300 <= code <= 599:
            raise directive.error(f'value "{text}" must be between 300 and 599')


def _error_log(directive: Directive, block: Block) -> None:
    levels = [level for level in directive.args[1:] if not level.startswith("debug_")]
    for at, level in enumerate(levels):
        if level not in LEVELS:
            raise directive.error(f'invalid log level "{level}"')
        if at:
            raise directive.error(f'duplicate log level "{level}"')


def _access_log(directive: Directive, block: Block) -> None:
    parameters = directive.args[1 if directive.args[0] == "off" else 2 :]
    for parameter in parameters:
        name, _, value = parameter.partition("=")
        if name == "gzip":
            raise UnmodelledError("a compressed access log")
        if name == "buffer" and not parse_size(value):
            raise directive.error(f'invalid buffer size "{value}"')
        if name == "flush" and not parse_milliseconds(value):
            raise directive.error(f'invalid flush time "{value}"')
        if name not in ("if", "buffer", "flush") or directive.args[0] == "off":
            raise directive.invalid(parameter)
    names = [parameter.partition("=")[0] for parameter in parameters]
    if "flush" in names and "buffer" not in names:
        raise directive.error(f'no buffer is defined for access_log "{directive.args[0]}"')
    if "buffer" in names and "$" in directive.args[0]:
        raise directive.error("buffered logs cannot have variables in name")


def _expires(directive: Directive, block: Block) -> None:
    *modified, text = directive.args
    if modified not in ([], ["modified"]):
        raise directive.complaint("invalid value")
    if "$" in text or (text in ("off", "epoch", "max") and not modified):
        return
    seconds = parse_time(text[text.startswith(("+", "-", "@")) :])
    if seconds is None:
        raise directive.complaint("invalid value")
    if text.startswith("@") and seconds > 86400:
        raise directive.complaint("daily time value must be less than 24 hours")


def _rewrite(directive: Directive, block: Block) -> None:
    if not directive.args[1]:
        raise directive.error("empty replacement")
    _last_word("last", "break", "redirect", "permanent")(directive, block)


def _keepalive_timeout(directive: Directive, block: Block) -> None:
    timeout, *shown = directive.args
    if parse_milliseconds(timeout) is None or None in map(parse_time, shown):
        raise directive.complaint("invalid value")


def _rate(directive: Directive, block: Block) -> None:
    if "$" not in directive.args[0] and parse_size(directive.args[0]) is None:
        raise directive.complaint("invalid value")


def _cache_valid(directive: Directive, block: Block) -> None:
    *codes, time = directive.args
    if parse_time(time) is None:
        raise directive.error(f'invalid time value "{time}"')
    for code in codes:
        if code != "any" and not 100 <= (parse_number(code) or 0) <= 599:
            raise directive.error(f'invalid status "{code}"')


def _open_file_cache(directive: Directive, block: Block) -> None:
    for parameter in directive.args:
        name, _, value = parameter.partition("=")
        parse = {"max": parse_number, "inactive": parse_time}.get(name)
        if parameter != "off" and (parse is None or parse(value) is None):
            raise directive.error(f'invalid "open_file_cache" parameter "{parameter}"')
    if not any(parameter.startswith(("max=", "off")) for parameter in directive.args):
        raise directive.error('"open_file_cache" must have the "max" parameter')


def _keepalive(directive: Directive, block: Block) -> None:
    if not parse_number(directive.args[0]):
        raise directive.error(f'invalid value "{directive.args[0]}" in "keepalive" directive')


def _peer(directive: Directive, block: Block) -> None:
    hashed = not block.own.keys().isdisjoint(("ip_hash", "hash", "random"))
    if block.context == "u" and hashed and "backup" in directive.args:
        raise directive.error('balancing method does not support parameter "backup"')


def _hash(directive: Directive, block: Block) -> None:
    if directive.args[1:] not in ((), ("consistent",)):
        raise directive.invalid(directive.args[1])


def _event_type(directive: Directive, block: Block) -> None:
    if directive.args[0] != "epoll":
        raise directive.error(f'invalid event type "{directive.args[0]}"')


def _aio(directive: Directive, block: Block) -> None:
    if directive.args[0] == "on":
        raise directive.error('"aio on" is unsupported on this platform')
    if directive.args[0].partition("=")[0] not in ("off", "threads"):
        raise directive.complaint("invalid value")


def _priority(directive: Directive, block: Block) -> None:
    if not re.fullmatch("[+-]?[0-9]+", directive.args[0]):
        raise directive.complaint("invalid number")


def _affinity(directive: Directive, block: Block) -> None:
    masks = "".join(directive.args[directive.args[0] == "auto" :])
    if match := re.search("[^01 ]", masks):
        raise directive.error(f'invalid character "{match[0]}" in "worker_cpu_affinity"')


def _workers(directive: Directive, block: Block) -> None:
    if directive.args[0] != "auto" and parse_number(directive.args[0]) is None:
        raise directive.complaint("invalid value")


def _connections(directive: Directive, block: Block) -> None:
    if parse_number(directive.args[0]) is None:
        raise directive.error(f'invalid number "{directive.args[0]}"')


def _limit_except(directive: Directive, block: Block) -> None:
    for method in directive.args:
        if method.upper() not in _METHODS.split():
            raise directive.error(f'invalid method "{method}"')


def _replacement(directive: Directive, block: Block) -> None:
    earlier, alone = (
        block.own.get(directive.name),
        directive.args[0] if not directive.args[1:] else "",
    )
    if earlier and (alone == "off" or earlier[0].args == ("off",)):
        raise directive.complaint("is duplicate")
    if alone == "default" and directive.name == "proxy_redirect":
        subject = '"proxy_redirect default"'
        if "proxy_pass" not in block.own:
            raise directive.error(f'{subject} should be placed after the "proxy_pass" directive')
        if "$" in block.value("proxy_pass"):
            raise directive.error(
                f'{subject} cannot be used with "proxy_pass" directive with variables'
            )
    elif alone not in ("", "off"):
        raise directive.invalid(alone)


def _master_process(directive: Directive, block: Block) -> None:
    if directive.args[0].lower() == "off":
        raise UnmodelledError("master_process off")


_CHECKS: Final[Mapping[str, Callable[[Directive, Block], None]]] = {
    "access_log": _access_log,
    "add_header": _last_word("always"),
    "alias": _root,
    "aio": _aio,
    **dict.fromkeys(
        ("fastcgi_cache_valid", "proxy_cache_valid", "uwsgi_cache_valid"), _cache_valid
    ),
    **dict.fromkeys(("fastcgi_param", "scgi_param", "uwsgi_param"), _last_word("if_not_empty")),
    **dict.fromkeys(("limit_rate", "limit_rate_after"), _rate),
    **dict.fromkeys(("proxy_cookie_domain", "proxy_cookie_path", "proxy_redirect"), _replacement),
    "hash": _hash,
    "keepalive": _keepalive,
    "keepalive_timeout": _keepalive_timeout,
    "open_file_cache": _open_file_cache,
    "server": _peer,
    "use": _event_type,
    "worker_cpu_affinity": _affinity,
    "worker_priority": _priority,
    "error_log": _error_log,
    "error_page": _error_page,
    "expires": _expires,
    "limit_except": _limit_except,
    "master_process": _master_process,
    "proxy_pass": _proxy_pass,
    "return": _return,
    "rewrite": _rewrite,
    "root": _root,
    "try_files": _try_files,
    "worker_connections": _connections,
    "worker_processes": _workers,
}


def check(directive: Directive, block: Block, warn: Callable[[str], None]) -> None:
    """Called before the directive joins its block."""
    if directive.name in _CHECKS:
        _CHECKS[directive.name](directive, block)
    for warning in _warnings(directive, block):
        warn(f"{warning} in {directive.place}")


def _warnings(directive: Directive, block: Block) -> Iterator[str]:
    name, args = directive.name, directive.args
    if name in _BALANCERS and not block.own.keys().isdisjoint((*_BALANCERS, "keepalive")):
        yield "load balancing method redefined"
    elif name == "ssl":
        yield 'the "ssl" directive is deprecated, use the "listen ... ssl" directive instead'
    elif name in _OBSOLETE:
        yield f'the "{name}" directive is obsolete, use the "{_OBSOLETE[name]}" directive instead'
    elif name == "index":
        for at, word in enumerate(args, 1):
            if word.startswith("/") and at < len(args):
                yield 'only the last index in "index" directive should be absolute'
            if not word:
                raise directive.error('index "" in "index" directive is invalid')
    elif name == "server_name":
        for word in args:
            if word == "." or (word.startswith("*") and (len(word) < 3 or word[1] != ".")):
                raise directive.error(f'server name "{word}" is invalid')
            if "/" in word:
                yield f'server name "{word}" has suspicious symbols'
