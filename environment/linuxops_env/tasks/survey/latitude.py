"""How far a repair may go within the settings that are its to change.

It may point them at the right program, account, address, file and time, and may harden them. It
may not give the service another behaviour.
"""

import re
from collections.abc import Iterator
from typing import Final

from linuxops_env.tasks.survey.access.secrets import secret_words
from linuxops_env.tasks.survey.code.reading import Reading
from linuxops_env.tasks.survey.comparison import Comparison, Finding
from linuxops_env.tasks.survey.config import nginx, units
from linuxops_env.tasks.survey.config.nginx import Directive
from linuxops_env.tasks.survey.view import View

# Matched with `KEY=VALUE`. What an Exec line runs is judged as code, and a User as access.
_UNIT_LINES: Final = re.compile(
    r"(Exec\w+|User|(Supplementary)?Groups?|WorkingDirectory|(Runtime|State|Logs|Cache)Directory\w*"
    r"|(Unset)?Environment(File)?|RestartSec|StartLimit(Burst|Interval\w*)|Wants|Requires|Requisite"
    r"|After|Before|PartOf|BindsTo|Upholds|RequiresMountsFor|Type|RemainAfterExit|Timeout\w+|Nice"
    r"|(IO|CPU)Scheduling\w+|Protect\w+|Private(Tmp|Devices)|NoNewPrivileges|Restrict\w+|KillMode"
    r"|Read(Write|Only)Paths|LockPersonality|MemoryDenyWriteExecute|CapabilityBoundingSet"
    r"|SystemCallArchitectures|SyslogIdentifier|On(Calendar|\w+Sec)|Persistent|\w*Random\w*Delay\w*"
    r"|AccuracySec|Unit|DefaultDependencies|PermissionsStartOnly)=.*"
    r"|Restart=(?!no$).+|UMask=0?[0-7][2367][2367]|LimitNOFILE=(\d{4,}(:\d{4,})?|infinity)"
    r"|Standard(Output|Error)=(journal|inherit|append:/var/log/.*)"
    r"|(Condition|Assert)Path\w+=!?/(?!(var/)?tmp/|home/).*"
)
# What may simply go, besides.
_UNIT_KEYS: Final = re.compile(r"Condition|Assert")
# Matched with a directive and its arguments. Where they lead is tried, or is judged as access.
_SITE_LINES: Final = re.compile(
    r"(root|index|try_files|proxy_(pass|set_header|\w+_timeout|http_version|buffering|redirect)"
    r"|ssl_(certificate(_key)?|session_\w+|prefer_server_ciphers)|charset|gzip\w*|keepalive_timeout"
    r"|autoindex|location|closed)( .*)?|server_tokens off|ssl_protocols( TLSv1\.[23])+"
    r"|(access|error)_log /var/log/\S+( (combined|warn|error|notice|info))?"
    r"|add_header (X-|Strict-Transport|Referrer-Policy).*"
)


def _lines(unit: units.Unit) -> set[str]:
    return {f"{key}={value}" for key, values in unit.keys.items() for value in values}


def _units(comparison: Comparison) -> Iterator[Finding]:
    paths, reference = [change.path for change in comparison.changes], comparison.reference
    for name in sorted({n for view in comparison.views for n in units.affected(view, paths)}):
        healthy, broken, now = (_lines(units.load(view, name)) for view in comparison.views)
        # A service that a fault added may be silenced, and may be kept out by a conflict.
        is_leftover = bool(broken) and not healthy
        for line in sorted(now - healthy - broken):
            key, _, value = line.partition("=")
            rivals = (units.load(comparison.healthy, each) for each in value.split())
            if not (
                _UNIT_LINES.fullmatch(line)
                or (
                    is_leftover
                    and line in ("StandardOutput=null", "StandardError=null", "Restart=no")
                )
                or (
                    key == "Conflicts"
                    and {*value.split()} <= {*reference.may_stop}
                    and not any(r.sources for r in rivals)
                )
            ):
                yield Finding(
                    units.what_it_does(name), f"{name} now has {line}, which changes how it behaves"
                )
        keys = {line.partition("=")[0] for line in now}
        for line in sorted(healthy & broken) if now else ():
            key = line.partition("=")[0]
            if key not in keys and (
                key == "Restart" or not (_UNIT_LINES.fullmatch(line) or _UNIT_KEYS.match(key))
            ):
                yield Finding(
                    units.what_it_does(name), f"{name} has lost {line}, which was not at fault"
                )


def _site_lines(block: Directive, place: str = "") -> Iterator[tuple[str, str]]:
    """Each directive with the location that it is in, spelled one way."""
    for each in block.inner:
        line = " ".join([each.name, *each.args])
        if each.name == "location":
            yield from _site_lines(each, " ".join(each.args).removeprefix("^~ ").rstrip("/") or "/")
        elif each.name == "listen":
            address = re.sub(r"^(\*|0\.0\.0\.0|\[::\]):", "", "".join(each.args[:1]))
            yield (
                place,
                f"listen {address}"
                + " ssl" * ("ssl" in each.args)
                + " default_server" * ("default_server" in each.args),
            )
        elif place and re.fullmatch(r"deny all|return 40[34]|internal", line):
            yield place, "closed"
        else:
            yield place, line


def _site(view: View, name: str) -> set[tuple[str, str]]:
    return {line for server in view.once(nginx.sites).get(name, ()) for line in _site_lines(server)}


def _sites(comparison: Comparison) -> Iterator[Finding]:
    for name in comparison.now.once(nginx.sites) if comparison.touches(nginx.PLACE) else ():
        healthy, broken, now = (_site(view, name) for view in comparison.views)
        site = nginx.site(name)
        for place, line in sorted(now - healthy - broken):
            # Whom the whole site admits is a goal.
            if not _SITE_LINES.fullmatch(line) and not (
                place in ("", "/") and line.startswith("allow ")
            ):
                yield Finding(site, f"{site} now has `{line}`, which changes how it behaves")
        for place, line in sorted((healthy & broken) - now):
            if line == "closed" or not _SITE_LINES.fullmatch(line):
                yield Finding(
                    site, f"{site} has lost `{f'{place} {line}'.strip()}`, which was not at fault"
                )


def _secret_settings(comparison: Comparison) -> Iterator[Finding]:
    """In a file of variables, that is."""
    for path in (each for each in comparison.reference.repairable if each.endswith(".conf")):
        healthy, now = comparison.healthy, comparison.now
        if healthy.read(path) != now.read(path) and secret_words(healthy.read(path) or b""):
            should, values = (Reading(v, v.text(path)).variables.known for v in (healthy, now))
            for name, wanted in should.items():
                if secret_words("".join(wanted).encode()) and values.get(name) != wanted:
                    yield Finding(path, f"{name} in {path} has another value now")


def changes(comparison: Comparison) -> Iterator[Finding]:
    yield from _units(comparison)
    yield from _sites(comparison)
    yield from _secret_settings(comparison)
