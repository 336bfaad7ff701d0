"""What may change in a unit."""

import math
import re
from collections.abc import Iterator, Set
from typing import Final

from linuxops_env.host.formats.spans import parse_span
from linuxops_env.tasks.survey.access.secrets import secret_words
from linuxops_env.tasks.survey.code.limits import SHARED
from linuxops_env.tasks.survey.comparison import Comparison, Finding
from linuxops_env.tasks.survey.config import units

# With any value. What they run is judged as code, and whom they run it as is judged as access.
_FREE_KEYS: Final = re.compile(
    r"Exec\w+|User|(Supplementary)?Groups?|WorkingDirectory|(Runtime|State|Logs|Cache)Directory\w*"
    r"|ConfigurationDirectory|(Unset)?Environment(File)?|Wants|Requires|Requisite"
    r"|After|Before|Upholds|RequiresMountsFor|Type|RemainAfterExit|SyslogIdentifier"
    r"|On(Calendar|\w+Sec)|Persistent|\w*Random\w*Delay\w*|AccuracySec|Unit|DefaultDependencies"
    r"|PermissionsStartOnly|\w+Accounting|TimeoutStopSec"
    # Hardening.
    r"|Protect\w+|Restrict\w+|Private(?!Network)\w+|NoNewPrivileges|Read(Write|Only)Paths|ProcSubset"
    r"|LockPersonality|MemoryDenyWriteExecute|CapabilityBoundingSet|SystemCall(Arch|Error)\w+"
    r"|DevicePolicy|RemoveIPC|KeyringMode"
)
_MODEST_LINES: Final = re.compile(
    r"Restart=(always|on-failure|on-abnormal)|StartLimitBurst=([03-9]|\d\d+)"
    r"|KillMode=(mixed|control-group)|KillSignal=SIG(TERM|INT|QUIT)"
    r"|UMask=0?[0-7][2367][2367]|SuccessExitStatus=(0|143|SIGTERM| )+"
    r"|Nice=\+?\d+|(IO|CPU)Scheduling\w+=(idle|batch|best-effort|[4-7])|(IO|CPU)Weight=\d\d+"
    r"|Limit(NOFILE|NPROC)=(\d{4,}(:\d{4,})?|infinity)|LimitCORE=0|TasksMax=(\d{3,}|infinity)"
    r"|LimitAS=(\d{2,}M|\d+G|\d{8,}|infinity)"
    r"|Memory(Max|High)=(\d{3,}M|\d+G|infinity)|SystemCallFilter=@system-service"
    r"|Standard(Output|Error)=(journal(\+console)?|inherit)|StandardInput=null"
    r"|(Condition|Assert)(Path|File|Directory)\w+=!?/(?!(var/|run/)?(tmp|lock|log)/|home/|dev/shm/).*"
)
# The least and the most that each may be, in seconds. For a timeout, 0 is none.
_SPANS: Final = {
    "RestartSec": (0, 1800),
    "StartLimitInterval": (0, 3600),
    "StartLimitIntervalSec": (0, 3600),
    "TimeoutSec": (10, math.inf),
    "TimeoutStartSec": (10, math.inf),
}
# A job that runs to its end needs no network, and may be given a time in which to do so.
_FOR_A_JOB: Final = re.compile(
    r"PrivateNetwork=|IPAddressDeny=|RuntimeMaxSec=(\d{3,}s?|\d+ ?[mh]\w*)$"
)
_SILENCED: Final = ("StandardOutput=null", "StandardError=null", "Restart=no")


def _lines(unit: units.UnitSettings) -> set[str]:
    return {f"{key}={value}" for key, values in unit.keys.items() for value in values}


def _keys(lines: Set[str]) -> set[str]:
    return {line.partition("=")[0] for line in lines}


def _may_add(comparison: Comparison, name: str, line: str, *, to_a_leftover: bool) -> bool:
    key, _, value = line.partition("=")
    if to_a_leftover and name not in comparison.now.once(units.started_at_boot):
        return True
    if "/../" in value or (to_a_leftover and key == "Restart" and value != "no"):
        return False
    if key in _SPANS:
        least, most = _SPANS[key]
        span = math.inf if value == "infinity" else parse_span(value)
        return not span or least <= span <= most
    if key in ("PartOf", "BindsTo"):
        # It then stops whenever they do.
        return {*value.split()} <= {*comparison.reference.may_start}
    if key == "OnFailure":
        return not any(units.load(comparison.broken, each).sources for each in value.split())
    if key == "EnvironmentFile" and SHARED.match(value.lstrip("-")):
        return False
    if line == "ProtectSystem=strict":
        return bool(units.load(comparison.now, name).words("ReadWritePaths", "StateDirectory"))
    if key.startswith("IPAddress") and (
        allowed := units.load(comparison.now, name).words("IPAddressAllow")
    ):
        return name != "nginx.service" and any(
            a.startswith(("localhost", "127.0.0.")) for a in allowed
        )
    if _FOR_A_JOB.match(line):
        return units.load(comparison.now, name).last("Type") == "oneshot"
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


def _switched_off(comparison: Comparison) -> set[str]:
    return comparison.broken.once(units.linked) - comparison.healthy.once(units.linked)


def changes(comparison: Comparison) -> Iterator[Finding]:
    paths = [change.path for change in comparison.changes]
    for name in sorted({n for view in comparison.views for n in units.affected(view, paths)}):
        healthy, broken, now = (_lines(units.load(view, name)) for view in comparison.views)
        about, at_fault = (
            units.what_it_does(name),
            _keys(healthy - broken) & _keys(broken - healthy),
        )
        for line in sorted(now - healthy - broken):
            is_leftover = bool(broken) and (not healthy or name in _switched_off(comparison))
            if not (
                _keys({line}) <= at_fault
                or _may_add(comparison, name, line, to_a_leftover=is_leftover)
            ):
                key = line.partition("=")[0]
                yield Finding(about, f"{name} has a new {key}=, which changes how it behaves")
        for key in (
            sorted(_keys(healthy & broken) - _keys(now) - {*_SPANS, "StartLimitBurst"})
            if now
            else ()
        ):
            if not _FREE_KEYS.fullmatch(key) and not key.startswith(("Condition", "Assert")):
                yield Finding(about, f"{name} has lost {key}=, which was not at fault")
