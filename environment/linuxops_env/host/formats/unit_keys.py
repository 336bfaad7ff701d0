"""The keys of a unit file: their sections, and which ones we act on."""

from typing import Final


def names(text: str) -> tuple[str, ...]:
    return tuple(text.split())


DEPENDENCIES: Final = names(
    "Requires Requisite Wants BindsTo PartOf Conflicts Before After OnFailure OnSuccess"
)
COMMANDS: Final = names(
    "ExecCondition ExecStartPre ExecStart ExecStartPost ExecReload ExecStop ExecStopPost"
)
TIMER_BASES: Final = names(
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
    for name in names(
        "CPU FSIZE DATA STACK CORE RSS NOFILE AS NPROC MEMLOCK LOCKS SIGPENDING MSGQUEUE NICE "
        "RTPRIO RTTIME"
    )
)
PATH_LISTS: Final = names("ReadWritePaths ReadOnlyPaths InaccessiblePaths")
STATUS_LISTS: Final = names("SuccessExitStatus RestartPreventExitStatus RestartForceExitStatus")
LISTENS: Final = tuple(
    f"Listen{kind}"
    for kind in names("Stream Datagram SequentialPacket FIFO Netlink Special MessageQueue")
)
WATCHES: Final = names("PathExists PathExistsGlob PathChanged PathModified DirectoryNotEmpty")
MEMORY_LIMITS: Final = names("MemoryMin MemoryLow MemoryHigh MemoryMax MemorySwapMax MemoryLimit")
# The one capability that is modelled.
BIND_CAPABILITY: Final = "CAP_NET_BIND_SERVICE"
INSTALL: Final = names("WantedBy RequiredBy Alias Also DefaultInstance")
# Lists of words: each assignment adds to the list, and an empty one clears it.
WORD_LISTS: Final = frozenset(
    names("Documentation SupplementaryGroups UnsetEnvironment Sockets")
) | {*DIRECTORIES, *INSTALL, *PATH_LISTS, *STATUS_LISTS}
# These would change what a service can do, so a unit that has one is reported as unsupported.
UNMODELLED: Final = frozenset(
    names("""
    PrivateNetwork PrivateUsers RootDirectory RootImage BindPaths BindReadOnlyPaths
    TemporaryFileSystem NoExecPaths AmbientCapabilities CapabilityBoundingSet WatchdogSec
    LoadCredential SetCredential LoadCredentialEncrypted SetCredentialEncrypted IPAddressDeny
    StandardInputText StandardInputData BusName PAMName ExitType Upholds StopWhenUnneeded
    PropagatesReloadTo ReloadPropagatedFrom PropagatesStopTo StopPropagatedFrom FailureAction
    SuccessAction StartLimitAction ExecSearchPath ExtensionDirectories ExtensionImages MountImages
    NetworkNamespacePath IPCNamespacePath LogNamespace RestrictFileSystems SocketBindDeny
    RestrictNetworkInterfaces TimeoutStartFailureMode TimeoutStopFailureMode JoinsNamespaceOf
    RuntimeRandomizedExtraSec AppArmorProfile LogLevelMax
    """)
)
UNMODELLED_SOCKET_KEYS: Final = frozenset(
    names("BindToDevice FlushPending MaxConnectionsPerSource FreeBind ReusePort Symlinks")
)
_UNIT_KEYS: Final = """
    Description Documentation DefaultDependencies RefuseManualStart RefuseManualStop AllowIsolate
    StartLimitIntervalSec StartLimitInterval StartLimitBurst StartLimitAction RequiresMountsFor
    IgnoreOnIsolate OnFailureJobMode JobTimeoutSec JobRunningTimeoutSec JobTimeoutAction CollectMode
    SourcePath JoinsNamespaceOf Upholds StopWhenUnneeded PropagatesReloadTo ReloadPropagatedFrom
    PropagatesStopTo StopPropagatedFrom FailureAction SuccessAction RebootArgument
    OnSuccessJobMode JobTimeoutRebootArgument FailureActionExitStatus SuccessActionExitStatus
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
    SystemCallErrorNumber KeyringMode NonBlocking
    LogRateLimitIntervalSec LogRateLimitBurst LogExtraFields FileDescriptorStoreMax TTYPath
    ProtectSystem ProtectHome PrivateTmp DynamicUser NoNewPrivileges Sockets ExecPaths
    ReadWriteDirectories ReadOnlyDirectories InaccessibleDirectories RootDirectoryStartOnly
    CoredumpFilter CPUSchedulingResetOnFork NUMAPolicy NUMAMask TTYReset TTYVHangup TTYVTDisallocate
    TimerSlackNSec SystemCallLog MountFlags MountAPIVFS Personality TimeoutCleanSec UtmpIdentifier
    UtmpMode SELinuxContext AllowedCPUs AllowedMemoryNodes StartupCPUWeight StartupCPUShares
    CPUQuotaPeriodSec StartupIOWeight IODeviceWeight IOReadBandwidthMax IOWriteBandwidthMax
    IOReadIOPSMax IOWriteIOPSMax BlockIOAccounting BlockIOWeight ManagedOOMSwap RebootArgument
    ManagedOOMMemoryPressure ManagedOOMMemoryPressureLimit ManagedOOMPreference SocketBindAllow
    WatchdogSignal
"""
_TIMER_KEYS: Final = """
    Unit Persistent AccuracySec RandomizedDelaySec FixedRandomDelay WakeSystem RemainAfterElapse
    OnClockChange OnTimezoneChange
"""
_SOCKET_KEYS: Final = """
    Accept Service Backlog BindIPv6Only SocketUser SocketGroup SocketMode DirectoryMode RemoveOnStop
    MaxConnections FileDescriptorName TriggerLimitIntervalSec TriggerLimitBurst KeepAlive NoDelay
    KeepAliveTimeSec KeepAliveIntervalSec KeepAliveProbes DeferAcceptSec Priority ReceiveBuffer
    SendBuffer IPTOS IPTTL Mark PassCredentials PassSecurity Timestamping TimeoutSec ExecStartPre
    ExecStartPost ExecStopPost IPAddressAllow IPAddressDeny User Group
"""
_PATH_KEYS: Final = "Unit MakeDirectory DirectoryMode TriggerLimitIntervalSec TriggerLimitBurst"
SECTIONS: Final = {
    "Socket": frozenset((*names(_SOCKET_KEYS), *LISTENS, *UNMODELLED_SOCKET_KEYS)),
    "Path": frozenset((*names(_PATH_KEYS), *WATCHES)),
    "Unit": frozenset((*names(_UNIT_KEYS), *DEPENDENCIES)),
    "Install": frozenset(INSTALL),
    "Timer": frozenset((*names(_TIMER_KEYS), *TIMER_BASES)),
    "Service": frozenset((*names(_SERVICE_KEYS), *COMMANDS, *DIRECTORIES, *LIMITS))
    | {f"{key}Mode" for key in DIRECTORIES}
    | {*PATH_LISTS, *MEMORY_LIMITS}
    | UNMODELLED - {key for key in names(_UNIT_KEYS) if not key.endswith("Action")},
}
CONDITIONS: Final = ("Condition", "Assert")


def is_misplaced(kind: str, section: str, key: str) -> bool:
    """Whether a unit of this kind is known to ignore the key in that section."""
    own = kind.capitalize()
    is_general = key in SECTIONS["Unit"] or key.startswith(CONDITIONS)
    is_own = key in SECTIONS.get(own, ())
    if section == "Unit":
        return is_own and not is_general
    return section != own or (is_general and not is_own)
