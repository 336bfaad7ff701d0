"""The keys of a unit file: their sections, what values they take, and which ones we act on."""

import re
from collections.abc import Callable
from typing import Final, NamedTuple

from linuxops_env.host.formats.calendar import parse_calendar
from linuxops_env.host.formats.spans import parse_span
from linuxops_env.host.formats.unit_syntax import parse_boolean


def _names(text: str) -> tuple[str, ...]:
    return tuple(text.split())


DEPENDENCIES: Final = _names(
    "Requires Requisite Wants BindsTo PartOf Conflicts Before After OnFailure OnSuccess"
)
COMMANDS: Final = _names(
    "ExecCondition ExecStartPre ExecStart ExecStartPost ExecReload ExecStop ExecStopPost"
)
TIMER_BASES: Final = _names(
    "OnActiveSec OnBootSec OnStartupSec OnUnitActiveSec OnUnitInactiveSec OnCalendar"
)
DIRECTORIES: Final = {
    "RuntimeDirectory": "/run",
    "StateDirectory": "/var/lib",
    "CacheDirectory": "/var/cache",
    "LogsDirectory": "/var/log",
    "ConfigurationDirectory": "/etc",
}
LIMITS: Final = tuple(
    f"Limit{name}"
    for name in _names(
        "CPU FSIZE DATA STACK CORE RSS NOFILE AS NPROC MEMLOCK LOCKS SIGPENDING MSGQUEUE NICE "
        "RTPRIO RTTIME"
    )
)
INSTALL: Final = _names("WantedBy RequiredBy Alias Also DefaultInstance")
# Lists of words: each assignment adds to the list, and an empty one clears it.
WORD_LISTS: Final = frozenset(
    _names(
        "Documentation SupplementaryGroups SuccessExitStatus RestartPreventExitStatus "
        "RestartForceExitStatus UnsetEnvironment"
    )
) | {*DIRECTORIES, *INSTALL}
# These would change what a service can do, so a unit that has one is reported as unsupported.
UNMODELLED: Final = frozenset(
    _names("""
    ProtectSystem ProtectHome PrivateTmp PrivateNetwork PrivateUsers DynamicUser RootDirectory
    RootImage ReadOnlyPaths ReadOnlyDirectories InaccessiblePaths InaccessibleDirectories BindPaths
    BindReadOnlyPaths TemporaryFileSystem NoExecPaths AmbientCapabilities CapabilityBoundingSet
    NoNewPrivileges MemoryMax MemoryLimit WatchdogSec LoadCredential SetCredential IPAddressDeny
    StandardInputText StandardInputData BusName Sockets PAMName ExitType Upholds StopWhenUnneeded
    PropagatesReloadTo ReloadPropagatedFrom PropagatesStopTo StopPropagatedFrom FailureAction
    SuccessAction StartLimitAction
    """)
)
_UNIT_KEYS: Final = """
    Description Documentation DefaultDependencies RefuseManualStart RefuseManualStop AllowIsolate
    StartLimitIntervalSec StartLimitInterval StartLimitBurst StartLimitAction RequiresMountsFor
    IgnoreOnIsolate OnFailureJobMode JobTimeoutSec JobRunningTimeoutSec JobTimeoutAction CollectMode
    SourcePath JoinsNamespaceOf Upholds StopWhenUnneeded PropagatesReloadTo ReloadPropagatedFrom
    PropagatesStopTo StopPropagatedFrom FailureAction SuccessAction RebootArgument
"""
_SERVICE_KEYS: Final = """
    Type RemainAfterExit GuessMainPID PIDFile Restart RestartSec TimeoutSec TimeoutStartSec
    TimeoutStopSec TimeoutAbortSec RuntimeMaxSec NotifyAccess PermissionsStartOnly User Group UMask
    WorkingDirectory Environment EnvironmentFile PassEnvironment UnsetEnvironment StandardInput
    StandardOutput StandardError SyslogIdentifier SyslogLevel SyslogFacility SyslogLevelPrefix
    KillMode KillSignal RestartKillSignal FinalKillSignal SendSIGKILL SendSIGHUP IgnoreSIGPIPE Nice
    SupplementaryGroups SuccessExitStatus RestartPreventExitStatus RestartForceExitStatus Slice
    RuntimeDirectoryPreserve StartLimitInterval StartLimitBurst OOMScoreAdjust OOMPolicy TasksMax
    CPUQuota CPUWeight CPUShares CPUAffinity CPUAccounting CPUSchedulingPolicy CPUSchedulingPriority
    MemoryAccounting MemoryHigh MemoryLow MemoryMin MemorySwapMax TasksAccounting IOAccounting
    IOWeight IOSchedulingClass IOSchedulingPriority IPAccounting IPAddressAllow Delegate DeviceAllow
    DevicePolicy PrivateDevices PrivateMounts PrivateIPC ProtectClock ProtectControlGroups
    ProtectHostname ProtectKernelLogs ProtectKernelModules ProtectKernelTunables ProtectProc
    ProcSubset LockPersonality MemoryDenyWriteExecute RestrictAddressFamilies RestrictNamespaces
    RestrictRealtime RestrictSUIDSGID RemoveIPC SecureBits SystemCallArchitectures SystemCallFilter
    SystemCallErrorNumber ReadWritePaths ReadWriteDirectories KeyringMode NonBlocking LogLevelMax
    LogRateLimitIntervalSec LogRateLimitBurst LogExtraFields FileDescriptorStoreMax TTYPath
"""
_TIMER_KEYS: Final = """
    Unit Persistent AccuracySec RandomizedDelaySec FixedRandomDelay WakeSystem RemainAfterElapse
    OnClockChange OnTimezoneChange
"""
SECTIONS: Final = {
    "Unit": frozenset((*_names(_UNIT_KEYS), *DEPENDENCIES)),
    "Install": frozenset(INSTALL),
    "Timer": frozenset((*_names(_TIMER_KEYS), *TIMER_BASES)),
    "Service": frozenset((*_names(_SERVICE_KEYS), *COMMANDS, *DIRECTORIES, *LIMITS))
    | {f"{key}Mode" for key in DIRECTORIES}
    | UNMODELLED - {key for key in _names(_UNIT_KEYS) if not key.endswith("Action")},
}


class Rule(NamedTuple):
    accepts: Callable[[str], object]
    what: str


def _matching(pattern: str, what: str) -> Rule:
    return Rule(re.compile(pattern).fullmatch, what)


_BOOLEAN: Final = Rule(lambda text: parse_boolean(text) is not None, "boolean value")
_SPAN: Final = Rule(lambda text: parse_span(text) is not None, "sec value")
_STREAM: Final = r"inherit|null|tty|socket|(journal|kmsg|syslog)(\+console)?"
_AMOUNT: Final = "(infinity|[0-9]{1,15}[KMGT]?)"
RULES: Final = {
    **dict.fromkeys(
        _names("""
        RemainAfterExit GuessMainPID DefaultDependencies RefuseManualStart RefuseManualStop
        Persistent RemainAfterElapse SendSIGKILL PermissionsStartOnly SyslogLevelPrefix
        """),
        _BOOLEAN,
    ),
    **dict.fromkeys(
        _names("""
        RestartSec TimeoutSec TimeoutStartSec TimeoutStopSec RuntimeMaxSec StartLimitIntervalSec
        StartLimitInterval AccuracySec RandomizedDelaySec
        """),
        _SPAN,
    ),
    **dict.fromkeys(TIMER_BASES, _SPAN._replace(what="timer value")),
    **dict.fromkeys(LIMITS, _matching(f"{_AMOUNT}(:{_AMOUNT})?", "resource value")),
    **dict.fromkeys(
        ("UMask", *(f"{key}Mode" for key in DIRECTORIES)), _matching("0?[0-7]{1,4}", "mode value")
    ),
    **dict.fromkeys(
        ("StandardOutput", "StandardError"),
        _matching(f"{_STREAM}|(file|append|truncate):/.*", "output specifier"),
    ),
    "OnCalendar": Rule(parse_calendar, "calendar specification"),
    "StandardInput": _matching("null|tty|socket|data|file:/.*", "input specifier"),
    "Type": _matching("simple|exec|forking|oneshot|dbus|notify|idle", "service type"),
    "Restart": _matching(
        "no|always|on-(success|failure|abnormal|watchdog|abort)", "service restart specifier"
    ),
    "KillMode": _matching("control-group|mixed|process|none", "kill mode specification"),
    "StartLimitBurst": _matching("[0-9]{1,9}", "unsigned value"),
    "Nice": _matching(r"[+-]?1?[0-9]|-20", "nice priority"),
}
