"""What nginx gives to its visitors."""

import hashlib
import ipaddress
from collections.abc import Iterator
from contextlib import suppress
from typing import Final

from linuxops_env.host.formats.acl import READ
from linuxops_env.tasks.survey.access.fact import Fact
from linuxops_env.tasks.survey.config import nginx
from linuxops_env.tasks.survey.config.nginx import ExpandedDirective
from linuxops_env.tasks.survey.view import View

WEB_USER: Final = "www-data"
# Colleagues elsewhere on the company's network.
_VISITORS: Final = tuple(f"{net}.{n}.9" for net in ("10.0", "10.251", "192.168") for n in (7, 200))
_OWN_URI: Final = ("$uri", "$uri/", "$uri.html", "$uri/index.html", "/index.html")
# Each lets a request reach, or change, something else than the file that it names.
_DETOURS: Final = (
    "if",
    "dav_methods",
    "satisfy",
    "ssi",
    "mirror",
    "add_after_body",
    "add_before_body",
)


def _admits(rules: list[ExpandedDirective], address: str) -> bool:
    for rule in rules:
        with suppress(ValueError, IndexError):
            if rule.args == ("all",) or ipaddress.ip_address(address) in ipaddress.ip_network(
                rule.args[0], strict=False
            ):
                return rule.name == "allow"
    return True


def is_open_to_visitors(view: View, name: str) -> bool:
    """A probe comes from loopback, so it cannot tell."""
    for server in view.once(nginx.sites).get(name, ())[:1]:
        fronts = [each for each in server.named("location") if each.args == ("/",)] or [server]
        rules = fronts[0].named("allow", "deny") or server.named("allow", "deny")
        addresses = (each.args[0] for each in server.named("listen") if each.args)
        is_local = all(
            each.startswith(("127.", "localhost", "[::1]")) for each in [*addresses] or [""]
        )
        return not is_local and all(_admits(rules, visitor) for visitor in _VISITORS)
    return True


def _closed(server: ExpandedDirective) -> tuple[str, ...]:
    """The beginnings of the addresses that it refuses."""
    locations = (each for each in server.below() if each.name == "location" and each.args)
    return tuple(each.args[-1] for each in locations if each.named("deny", "return", "internal"))


def _served(view: View, server: ExpandedDirective) -> Iterator[str]:
    closed = _closed(server)
    for directive in (
        each for each in server.below() if each.name in ("root", "alias") and each.args
    ):
        top = directive.args[0].rstrip("/")
        for path in view.tree(top or "/", follow=True):
            is_closed = directive.name == "root" and path[len(top) :].startswith(closed)
            if not is_closed and WEB_USER in view.who_may(path, READ) and view.read(path):
                yield path


def _routes(view: View, server: ExpandedDirective) -> Iterator[str]:
    upstreams = {
        "/".join(each.args[0].split("/")[:3])
        for each in server.below()
        if each.name.endswith("_pass") and each.args
    }
    yield from (
        f"passes requests to {'another' if n else 'a'} service" for n in range(len(upstreams))
    )
    for each in server.below():
        name, args = each.name, each.args
        if name in ("root", "alias") and args:
            yield f"serves the directory {view.real(args[0])}"
        elif name == "try_files" and (odd := [arg for arg in args[:-1] if arg not in _OWN_URI]):
            yield f"serves {odd[0]} in place of what is asked for"
        elif (name, args[-1:]) in (
            ("rewrite", ("break",)),
            ("autoindex", ("on",)),
        ) or name in _DETOURS:
            yield f"has the rule `{' '.join([name, *args])}`, which reaches beyond its pages"
        elif name == "location" and args[-1:] != ("/",) and each.named("deny"):
            for rule in each.named("allow"):
                if rule.args not in (("127.0.0.1",), ("::1",)):
                    yield f"lets {' '.join(rule.args)} into {' '.join(args)}"


def facts(view: View) -> set[Fact]:
    found = set[Fact]()
    for name, servers in view.once(nginx.sites).items():
        site = nginx.site(name)
        if is_open_to_visitors(view, name):
            found.add(Fact(site, "", f"{site} now turns away visitors from other machines"))
        for server in servers:
            found.update(Fact(site, f"{site} now {what}") for what in _routes(view, server))
            for path in _served(view, server):
                digest = hashlib.sha256(view.read(path) or b"").digest()
                found.add(Fact(site, f"{site} now serves a file that it did not", "", digest))
    return found
