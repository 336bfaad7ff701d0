"""Which directives exist, where each may stand, and the kind of value that each takes."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from importlib import resources
from typing import Final, NamedTuple

from linuxops_env.host.formats.nginx_syntax import Directive

# These are checked, and a request that meets one with any value but this one is refused.
UNMODELLED: Final = {
    **dict.fromkeys(("autoindex_exact_size", "chunked_transfer_encoding", "merge_slashes"), "on"),
    **dict.fromkeys(
        (
            "add_after_body", "add_before_body", "add_trailer", "auth_delay", "autoindex_localtime",
            "client_body_in_file_only", "disable_symlinks", "empty_gif", "flv", "log_subrequest",
            "max_headers", "max_ranges", "mirror", "mp4", "override_charset", "post_action",
            "proxy_bind", "proxy_cookie_flags", "proxy_force_ranges", "proxy_ssl_certificate",
            "proxy_ssl_verify", "proxy_store", "random_index", "rewrite_log", "slice", "ssi",
            "ssl_crl", "userid",
        ),
        "off",
    ),
    "autoindex_format": "html",
    "if_modified_since": "exact",
}  # fmt: skip
_SIZE: Final = re.compile(r"([0-9]{1,18})([kmg]?)", re.IGNORECASE)
_TIME: Final = re.compile(r"([0-9]{1,10})(ms|[yMwdhms]|$) *")
_MILLISECONDS: Final = {
    "y": 31536000000, "M": 2592000000, "w": 604800000, "d": 86400000, "h": 3600000, "m": 60000,
    "s": 1000, "ms": 1,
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


def parse_number(text: str) -> int | None:
    return int(text) if text.isascii() and text.isdigit() and len(text) < 19 else None


def parse_offset(text: str) -> int | None:
    match = _SIZE.fullmatch(text)
    return int(match[1]) << 10 * " kmg".index(match[2].lower() or " ") if match else None


def parse_size(text: str) -> int | None:
    return None if text.endswith(("g", "G")) else parse_offset(text)


def _duration(text: str, refused: Sequence[str]) -> int | None:
    """Each unit must be smaller than the one before it."""
    if not text or _TIME.sub("", text):
        return None
    parts = [(int(count), unit or "s") for count, unit in _TIME.findall(text)]
    scales = [_MILLISECONDS[unit] for _, unit in parts]
    if scales != sorted(set(scales), reverse=True) or any(unit in refused for _, unit in parts):
        return None
    return sum(count * _MILLISECONDS[unit] for count, unit in parts)


def parse_milliseconds(text: str) -> int | None:
    return _duration(text, ("y", "M"))


def parse_time(text: str) -> int | None:
    """In whole seconds."""
    total = _duration(text, ("ms",))
    return None if total is None else total // 1000


_PARSERS: Final[Mapping[str, Callable[[str], int | None]]] = {
    "size": parse_size, "offset": parse_offset, "msec": parse_milliseconds, "sec": parse_time
}  # fmt: skip


# Both come from directives.txt, so they are few.
@cache
def _rule_in(name: str, context: str) -> Rule | None:
    return next((rule for rule in rules()[name] if context in rule.contexts), None)


def rule_for(directive: Directive, context: str, opens_block: bool) -> Rule:
    name = directive.name
    if name not in rules():
        raise directive.error(f'unknown directive "{name}"')
    rule = _rule_in(name, context)
    if rule is None:
        raise directive.complaint("is not allowed here")
    if opens_block != rule.is_block:
        problem = 'is not terminated by ";"' if opens_block else 'has no opening "{"'
        raise directive.error(f'directive "{name}" {problem}')
    if not rule.takes(len(directive.args)):
        raise directive.error(f'invalid number of arguments in "{name}" directive')
    return rule


def check_value(
    directive: Directive, rule: Rule, earlier: Sequence[Directive], warn: Callable[[str], None]
) -> None:
    """`earlier` has the block's other directives of that name."""
    kind, _, choices = rule.value.partition(":")
    args = directive.args
    if kind == "-":
        return
    if earlier and kind not in ("any", "types"):
        raise directive.complaint("is duplicate")
    if kind == "flag" and args[0].lower() not in ("on", "off"):
        raise directive.error(
            f'invalid value "{args[0]}" in "{directive.name}" directive, it must be "on" or "off"'
        )
    if kind == "num":
        number, (low, _, high) = parse_number(args[0]), choices.partition("-")
        if number is None:
            raise directive.complaint("invalid number")
        if choices and not int(low) <= number <= int(high):
            raise directive.error(f"value must be between {low} and {high}")
    if kind in _PARSERS and _PARSERS[kind](args[0]) is None:
        raise directive.complaint("invalid value")
    if kind == "bufs" and not (parse_number(args[0]) and parse_size(args[1])):
        raise directive.complaint("invalid value")
    if kind in ("one", "any", "types"):
        seen = {word.lower() for other in earlier[-16:] for word in other.args} | {"text/html"}
        for value in args:
            if choices and value.lower() not in choices.lower().split(","):
                raise directive.error(f'invalid value "{value}"')
            if value.lower() in seen and "*" not in seen:
                what = "MIME type" if kind == "types" else "value"
                warn(f'duplicate {what} "{value}" in {directive.place}')
            seen.add(value.lower())
