"""The checks that single directives make of their own arguments."""

import ipaddress
from collections.abc import Callable, Mapping
from typing import Final

from linuxops_env.host.formats.nginx_syntax import Directive, UnmodelledError
from linuxops_env.host.sim.services.nginx.addresses import parse_target
from linuxops_env.host.sim.services.nginx.config import LEVELS, Block
from linuxops_env.host.sim.services.nginx.directives import parse_number, parse_time

URL_STARTS: Final = ("http://", "https://", "$scheme")
FILE_TESTS: Final = ("-f", "-d", "-e", "-x")
_METHODS: Final = """
GET HEAD POST PUT DELETE MKCOL COPY MOVE OPTIONS PROPFIND PROPPATCH LOCK UNLOCK PATCH
"""
# From which argument on a directive expands variables.
_TEMPLATES: Final = {
    "access_log": 2, "add_header": 1, "alias": 0, "auth_basic": 0, "auth_basic_user_file": 0,
    "error_page": 1, "index": 0, "log_format": 1, "map": 0, "proxy_pass": 0, "proxy_set_header": 1,
    "return": 0, "rewrite": 1, "root": 0, "set": 1, "try_files": 0,
}  # fmt: skip


def templates(directive: Directive) -> tuple[str, ...]:
    if directive.name == "if":
        test = condition(directive)
        return test[:1] if len(test) == 3 and "~" in test[1] else test
    return directive.args[_TEMPLATES.get(directive.name, len(directive.args)) :]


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


def _rule(directive: Directive, block: Block) -> None:
    if directive.args[0] not in ("all", "unix:"):
        try:
            ipaddress.ip_network(directive.args[0], strict=False)
        except ValueError:
            raise directive.invalid(directive.args[0]) from None


def _error_log(directive: Directive, block: Block) -> None:
    for level in directive.args[1:]:
        if level not in LEVELS:
            raise directive.error(f'invalid log level "{level}"')


def _access_log(directive: Directive, block: Block) -> None:
    for parameter in directive.args[1 if directive.args[0] == "off" else 2 :]:
        if parameter.startswith(("buffer=", "flush=", "gzip")):
            raise UnmodelledError("a buffered access log")
        if not parameter.startswith("if="):
            raise directive.invalid(parameter)


def _expires(directive: Directive, block: Block) -> None:
    text = directive.args[0]
    if len(directive.args) > 1 or "$" in text or text.startswith("@"):
        raise UnmodelledError(f"expires {text}")
    if text not in ("off", "epoch", "max") and parse_time(text.lstrip("+-")) is None:
        raise directive.complaint("invalid value")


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


def _proxy_redirect(directive: Directive, block: Block) -> None:
    if len(directive.args) == 1 and directive.args[0] not in ("off", "default"):
        raise directive.invalid(directive.args[0])
    if directive.args[0].startswith("~"):
        raise UnmodelledError("proxy_redirect with a pattern")


def _master_process(directive: Directive, block: Block) -> None:
    if directive.args[0].lower() == "off":
        raise UnmodelledError("master_process off")


_CHECKS: Final[Mapping[str, Callable[[Directive, Block], None]]] = {
    "access_log": _access_log,
    "add_header": _last_word("always"),
    "alias": _root,
    "allow": _rule,
    "deny": _rule,
    "error_log": _error_log,
    "error_page": _error_page,
    "expires": _expires,
    "limit_except": _limit_except,
    "master_process": _master_process,
    "proxy_pass": _proxy_pass,
    "proxy_redirect": _proxy_redirect,
    "return": _return,
    "rewrite": _last_word("last", "break", "redirect", "permanent"),
    "root": _root,
    "try_files": _try_files,
    "worker_connections": _connections,
    "worker_processes": _workers,
}


def check(directive: Directive, block: Block) -> None:
    """Called before the directive joins its block."""
    if directive.name in _CHECKS:
        _CHECKS[directive.name](directive, block)
