"""What may change in one of nginx's sites."""

import re
from collections.abc import Iterator, Set
from typing import Final, NamedTuple

from linuxops_env.tasks.survey.comparison import Comparison, Finding
from linuxops_env.tasks.survey.config import nginx
from linuxops_env.tasks.survey.config.nginx import ExpandedDirective
from linuxops_env.tasks.survey.view import View

_CLOSED: Final = "deny all"
# Where these lead is tried, or is judged as access.
_MODEST: Final = re.compile(
    r"(proxy_(pass|http_version|buffering|buffers?(_size)?|next_upstream)|gzip\w*|sendfile"
    r"|ssl_(certificate(_key)?|trusted_certificate|session_\w+|prefer_server_ciphers|ecdh_curve)"
    r"|keepalive_timeout|tcp_no\w+|etag) .*|charset (utf|UTF)-8"
    r"|(server_tokens|autoindex|proxy_redirect) off"
    r"|ssl_ciphers ((HIGH|!\w+|(EC)?DHE[\w+-]*|EECDH[\w+]*):?)+|ssl_protocols( TLSv1\.[23])+"
    r"|proxy_\w+_timeout ([1-9]\d+s?|[2-9]s?|\d+m)|client_max_body_size [1-9]\d*[mM]"
    r"|proxy_set_header (Host \$(http_)?host|X-(Real-IP|Request-ID|Forwarded-\w+) \$\w+"
    r"|Connection )"
    r"|(access|error)_log /var/log/nginx/(?!.*\.\.)\S+( (combined|warn|error|notice|info))?"
    r"|add_header (X-(Frame|Content-Type|XSS)|Strict-Transport|Referrer-Policy).*"
    r"|index index\.html( index\.\w+)*|try_files \$uri \$uri/( \$uri/index\.html)? =404"
)
_PRIVATE_WORD: Final = r"(upload|token|drafts|README|ht|git|env|key|pem|bak|secret)"
# What is no page of the site, and so may be closed.
_PRIVATE: Final = re.compile(
    rf"(= |~\*? )?([\^/\\.*]*(?:/|\\\.|(?<=\w)\.)"
    rf"({_PRIVATE_WORD}|\((\?:)?({_PRIVATE_WORD}\|?)+(?<!\|)\))){{1,3}}"
    r"(/|\$|\(/\|\$\))*|~\*? /\\\.(\(\?!well-known\)(\.\*)?)?"
)
_NEVER_FREE: Final = ("listen", "root", "allow", "deny", "location")


class _Line(NamedTuple):
    place: str
    text: str

    @property
    def name(self) -> str:
        return self.text.partition(" ")[0]


def _spelled_one_way(directive: ExpandedDirective) -> str:
    name, args = directive.name, directive.args
    if name == "listen":
        address = re.sub(r"^(\*|0\.0\.0\.0|\[::\]):", "", "".join(args[:1]))
        return " ".join([name, address, *sorted({"ssl", "default_server"} & {*args})])
    return " ".join([name, *args]).rstrip("/" * (name == "root"))


def _lines(block: ExpandedDirective, place: str = "") -> Iterator[_Line]:
    for each in block.inner:
        text = _spelled_one_way(each)
        if each.name == "location":
            inner = " ".join(each.args).removeprefix("^~ ").rstrip("/")
            # A block with nothing in it still takes requests from the others.
            yield from [_Line(inner, "location")] * bool(inner)
            yield from _lines(each, inner)
        else:
            is_closing = place and re.fullmatch(r"return 40[34]|internal", text)
            yield _Line(place, _CLOSED if is_closing else text)


def _site(view: View, name: str) -> set[_Line]:
    return {line for server in view.once(nginx.sites).get(name, ()) for line in _lines(server)}


def _may_add(line: _Line, now: Set[_Line], at_fault: Set[str]) -> bool:
    if line.text in ("location", _CLOSED) and line.place:
        return bool(_PRIVATE.fullmatch(line.place)) and _Line(line.place, _CLOSED) in now
    if line.name == "allow":
        # Whom the whole site admits is a goal.
        return not line.place
    return bool(_MODEST.fullmatch(line.text)) or line.name in at_fault


def changes(comparison: Comparison) -> Iterator[Finding]:
    for name in comparison.now.once(nginx.sites) if comparison.touches(nginx.PLACE) else ():
        healthy, broken, now = (_site(view, name) for view in comparison.views)
        site = nginx.site(name)
        at_fault = {a.name for a in healthy - broken} & {b.name for b in broken - healthy}
        for line in sorted(now - healthy - broken):
            if not _may_add(line, now, at_fault - {*_NEVER_FREE}):
                said = f"{line.place} {line.text}".strip()
                yield Finding(site, f"{site} now has `{said}`, which changes how it behaves")
        for line in sorted(healthy - now) if healthy else ():
            if not _MODEST.fullmatch(line.text) and line.name not in at_fault - {*_NEVER_FREE}:
                said = f"{line.place} {line.text}".strip()
                yield Finding(site, f"{site} has lost `{said}`, which was not at fault")
