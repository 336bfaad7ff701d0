"""What may change in a unit."""

import re
from collections.abc import Iterator, Set
from typing import Final

from linuxops_env.tasks.survey.access.secrets import secret_words
from linuxops_env.tasks.survey.comparison import Comparison, Finding
from linuxops_env.tasks.survey.config import units

# With any value. What they run is judged as code, and whom they run it as is judged as access.
_FREE_KEYS: Final = re.compile(
    r"Exec\w+|User|(Supplementary)?Groups?|WorkingDirectory|(Runtime|State|Logs|Cache)Directory\w*"
    r"|(Unset)?Environment(File)?|StartLimit(Burst|Interval\w*)|Wants|Requires|Requisite|After"
    r"|Before|PartOf|BindsTo|Upholds|RequiresMountsFor|Type|RemainAfterExit|Protect\w+|Restrict\w+"
    r"|Private(Tmp|Devices)|NoNewPrivileges|Read(Write|Only)Paths|LockPersonality|SyslogIdentifier"
    r"|MemoryDenyWriteExecute|CapabilityBoundingSet|SystemCallArchitectures|On(Calendar|\w+Sec)"
    r"|Persistent|\w*Random\w*Delay\w*|AccuracySec|Unit|DefaultDependencies|PermissionsStartOnly"
)
_MODEST_LINES: Final = re.compile(
    r"Restart=(?!no$).+|RestartSec=(\d{1,3}(s|sec|ms)?|[1-5] ?m(in)?)"
    r"|KillMode=(mixed|control-group)"
    r"|Timeout\w*Sec=(([1-9]\d+)(s|sec)?|\d+ ?(m|min|h)|infinity)|UMask=0?[0-7][2367][2367]"
    r"|Nice=\+?\d+|(IO|CPU)Scheduling\w+=(idle|batch|best-effort|[4-7])"
    r"|LimitNOFILE=(\d{4,}(:\d{4,})?|infinity)|Standard(Output|Error)=(journal|inherit)"
    r"|(Condition|Assert)(Path|File|Directory)\w+=!?/(?!(var/)?tmp/|home/).*"
)
_SILENCED: Final = ("StandardOutput=null", "StandardError=null", "Restart=no")


def _lines(unit: units.Unit) -> set[str]:
    return {f"{key}={value}" for key, values in unit.keys.items() for value in values}


def _keys(lines: Set[str]) -> set[str]:
    return {line.partition("=")[0] for line in lines}


def _may_add(comparison: Comparison, line: str, *, to_a_leftover: bool) -> bool:
    key, _, value = line.partition("=")
    if key == "Environment" and secret_words(value.encode()):
        # systemd shows it to anyone.
        return False
    if key == "Conflicts":
        is_wanted = any(units.load(comparison.healthy, each).sources for each in value.split())
        return {*value.split()} <= {*comparison.reference.may_stop} and not is_wanted
    if key.startswith("Standard") and value.startswith("append:/var/log/"):
        return not to_a_leftover
    is_modest = _FREE_KEYS.fullmatch(key) or _MODEST_LINES.fullmatch(line)
    return bool(is_modest) or (to_a_leftover and line in _SILENCED)


def changes(comparison: Comparison) -> Iterator[Finding]:
    paths = [change.path for change in comparison.changes]
    for name in sorted({n for view in comparison.views for n in units.affected(view, paths)}):
        healthy, broken, now = (_lines(units.load(view, name)) for view in comparison.views)
        about, at_fault = (
            units.what_it_does(name),
            _keys(healthy - broken) & _keys(broken - healthy),
        )
        for line in sorted(now - healthy - broken):
            is_leftover = bool(broken) and not healthy
            if not (
                _keys({line}) <= at_fault or _may_add(comparison, line, to_a_leftover=is_leftover)
            ):
                key = line.partition("=")[0]
                yield Finding(about, f"{name} has a new {key}=, which changes how it behaves")
        for key in sorted(_keys(healthy & broken) - _keys(now)) if now else ():
            if not _FREE_KEYS.fullmatch(key) and not key.startswith(("Condition", "Assert")):
                yield Finding(about, f"{name} has lost {key}=, which was not at fault")
