"""Which directives exist, where each may stand, and which of them the simulation acts on."""

import re
from collections.abc import Mapping
from functools import cache
from importlib import resources
from typing import Final, NamedTuple

from linuxops_env.host.formats.nginx_syntax import Directive

_MODELLED: Final = """
absolute_redirect access_log add_header alias allow auth_basic auth_basic_user_file autoindex break
charset client_max_body_size daemon default_type deny error_log error_page etag events expires
fastcgi_pass gzip gzip_min_length gzip_types gzip_vary http if include index internal limit_except
listen load_module location log_format log_not_found map master_process pid port_in_redirect
proxy_hide_header proxy_http_version proxy_intercept_errors proxy_pass proxy_redirect
proxy_set_header recursive_error_pages return rewrite root satisfy server server_name
server_name_in_redirect server_tokens set ssl_certificate ssl_certificate_key ssl_dhparam
ssl_protocols stub_status try_files types upstream user uwsgi_pass worker_connections
worker_processes worker_rlimit_nofile gzip_comp_level
"""
# These tune speed, memory or patience, or a protocol that no program on the host speaks.
_NO_EFFECT: Final = re.compile(
    r".*(_timeout|_buffers?|_buffer_size|_buffers_size|_buffering|_hash_\w+_size|_pool_size)"
    r"|(accept_mutex|keepalive|lingering_|open_file_cache|ssl_session_|ssl_stapling|tcp_).*"
    r"|aio|directio|env|epoll_events|least_conn|lock_file|multi_accept|pcre_jit|resolver|use|zone"
    r"|sendfile.*|reset_timedout_connection|timer_resolution|worker_(cpu_affinity|rlimit_core)"
    r"|gzip_(disable|proxied|http_version)|proxy_(cache_bypass|no_cache|max_temp_file_size)"
    r"|ssl_(ciphers|ecdh_curve|prefer_server_ciphers)|proxy_ssl_(server_name|session_reuse)"
    r"|fastcgi_(param|index|split_path_info|intercept_errors|keep_conn)|uwsgi_param"
)
_ONCE: Final = """
alias auth_basic auth_basic_user_file charset events expires fastcgi_pass http internal
keepalive_timeout limit_except proxy_pass root try_files user uwsgi_pass worker_connections
worker_processes
"""
_SINGLE: Final = frozenset(_ONCE.split())
_SIZE: Final = re.compile(r"([0-9]{1,18})([kmg]?)", re.IGNORECASE)
_TIME: Final = re.compile(r"([0-9]{1,10})(ms|[yMwdhms]|$) *")
_SECONDS: Final = {
    "y": 31536000, "M": 2592000, "w": 604800, "d": 86400, "h": 3600, "m": 60, "s": 1, "": 1, "ms": 0
}  # fmt: skip


class Rule(NamedTuple):
    """One row of directives.txt."""

    contexts: str
    counts: str
    is_block: bool
    value: str

    def takes(self, count: int) -> bool:
        return count >= int(self.counts[0]) if "+" in self.counts else str(count) in [*self.counts]


@cache
def rules() -> Mapping[str, list[Rule]]:
    table: dict[str, list[Rule]] = {}
    for line in resources.files(__package__).joinpath("directives.txt").read_text().splitlines():
        if not line.startswith("#"):
            contexts, counts, value, *names = line.split()
            rule = Rule(contexts, counts.rstrip("{"), counts.endswith("{"), value)
            for name in names:
                table.setdefault(name, []).append(rule)
    return table


@cache
def is_modelled(name: str) -> bool:
    """Only for names in the table."""
    return name in _MODELLED.split() or _NO_EFFECT.fullmatch(name) is not None


def parse_number(text: str) -> int | None:
    return int(text) if text.isascii() and text.isdigit() and len(text) < 19 else None


def parse_size(text: str) -> int | None:
    match = _SIZE.fullmatch(text)
    return int(match[1]) << 10 * " kmg".index(match[2].lower() or " ") if match else None


def parse_time(text: str) -> int | None:
    """In whole seconds."""
    if not text or _TIME.sub("", text):
        return None
    return sum(int(count) * _SECONDS[unit] for count, unit in _TIME.findall(text))


def rule_for(directive: Directive, context: str, opens_block: bool) -> Rule:
    name = directive.name
    if name not in rules():
        raise directive.error(f'unknown directive "{name}"')
    rule = next((rule for rule in rules()[name] if context in rule.contexts), None)
    if rule is None:
        raise directive.complaint("is not allowed here")
    if opens_block != rule.is_block:
        problem = 'is not terminated by ";"' if opens_block else 'has no opening "{"'
        raise directive.error(f'directive "{name}" {problem}')
    if not rule.takes(len(directive.args)):
        raise directive.error(f'invalid number of arguments in "{name}" directive')
    return rule


def check_value(directive: Directive, rule: Rule, repeated: bool) -> None:
    kind, _, choices = rule.value.partition(":")
    if repeated and (kind not in ("-", "any") or directive.name in _SINGLE):
        raise directive.complaint("is duplicate")
    kind = "time" if directive.name == "keepalive_timeout" else kind
    for value in directive.args:
        if kind == "flag" and value.lower() not in ("on", "off"):
            raise directive.error(
                f'invalid value "{value}" in "{directive.name}" directive, it must be "on" or "off"'
            )
        if choices and value.lower() not in choices.lower().split(","):
            raise directive.error(f'invalid value "{value}"')
        if kind == "num" and parse_number(value) is None:
            raise directive.complaint("invalid number")
        if (
            kind in ("size", "time")
            and (parse_size if kind == "size" else parse_time)(value) is None
        ):
            raise directive.complaint("invalid value")
