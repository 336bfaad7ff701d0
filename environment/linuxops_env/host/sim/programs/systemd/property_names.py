"""Every property of each kind of unit, in systemd's order, with its default. `~` is a space."""

from functools import cache
from typing import Final

_SERVICE: Final = """
Type= ExitType=main Restart=no PIDFile= NotifyAccess=none RestartUSec=100ms
TimeoutStartUSec=1min~30s TimeoutStopUSec=1min~30s TimeoutAbortUSec=1min~30s
TimeoutStartFailureMode=terminate TimeoutStopFailureMode=terminate RuntimeMaxUSec=infinity
RuntimeRandomizedExtraUSec=0 WatchdogUSec=0 WatchdogTimestamp= WatchdogTimestampMonotonic=0
RootDirectoryStartOnly=no RemainAfterExit=no GuessMainPID=yes RestartPreventExitStatus=
RestartForceExitStatus= SuccessExitStatus= MainPID= ControlPID=0 BusName= FileDescriptorStoreMax=0
NFileDescriptorStore=0 StatusText= StatusErrno=0 Result=success ReloadResult=success
CleanResult=success USBFunctionDescriptors= USBFunctionStrings= UID=[not~set] GID=[not~set]
NRestarts=0 OOMPolicy=stop ExecMainStartTimestamp= ExecMainStartTimestampMonotonic=0
ExecMainExitTimestamp= ExecMainExitTimestampMonotonic=0 ExecMainPID= ExecMainCode=0 ExecMainStatus=0
ExecCondition= ExecStartPre= ExecStart= ExecStartPost= ExecReload= ExecStop= ExecStopPost=
"""
_SOCKET: Final = """
BindIPv6Only=default Backlog=2147483647 TimeoutUSec=1min~30s BindToDevice= SocketUser= SocketGroup=
SocketMode=0666 DirectoryMode=0755 Accept=no FlushPending=no Writable=no KeepAlive=no
KeepAliveTimeUSec=0 KeepAliveIntervalUSec=0 KeepAliveProbes=0 DeferAcceptUSec=0 NoDelay=no
Priority=-1 ReceiveBuffer=0 SendBuffer=0 IPTOS=-1 IPTTL=-1 PipeSize=0 FreeBind=no Transparent=no
Broadcast=no PassCredentials=no PassSecurity=no PassPacketInfo=no Timestamping=off RemoveOnStop=no
Listen= Symlinks= Mark=-1 MaxConnections=64 MaxConnectionsPerSource=0 MessageQueueMaxMessages=0
MessageQueueMessageSize=0 TCPCongestion= ReusePort=no SmackLabel= SmackLabelIPIn= SmackLabelIPOut=
ControlPID=0 Result=success NConnections=0 NAccepted=0 NRefused=0 FileDescriptorName=
SocketProtocol=0 TriggerLimitIntervalUSec=2s TriggerLimitBurst=20 UID=[not~set] GID=[not~set]
"""
_TIMER: Final = """
Unit= TimersMonotonic= TimersCalendar= OnClockChange=no OnTimezoneChange=no NextElapseUSecRealtime=
NextElapseUSecMonotonic=0 LastTriggerUSec= LastTriggerUSecMonotonic=0 Result=success
AccuracyUSec=1min RandomizedDelayUSec=0 FixedRandomDelay=no Persistent=no WakeSystem=no
RemainAfterElapse=yes
"""
_PATH: Final = """
Unit= Paths= MakeDirectory=no DirectoryMode=0755 Result=success TriggerLimitIntervalUSec=2s
TriggerLimitBurst=200
"""
_EXECUTION: Final = """
Slice= ControlGroup= ControlGroupId=0 MemoryCurrent=[not~set] MemoryAvailable=infinity
CPUUsageNSec=[not~set] EffectiveCPUs= EffectiveMemoryNodes= TasksCurrent=[not~set]
IPIngressBytes=[no~data] IPIngressPackets=[no~data] IPEgressBytes=[no~data]
IPEgressPackets=[no~data] IOReadBytes=18446744073709551615 IOReadOperations=18446744073709551615
IOWriteBytes=18446744073709551615 IOWriteOperations=18446744073709551615 Delegate=no
DelegateControllers= CPUAccounting=yes CPUWeight=[not~set] StartupCPUWeight=[not~set]
CPUShares=[not~set] StartupCPUShares=[not~set] CPUQuotaPerSecUSec=infinity
CPUQuotaPeriodUSec=infinity AllowedCPUs= StartupAllowedCPUs= AllowedMemoryNodes=
StartupAllowedMemoryNodes= IOAccounting=no IOWeight=[not~set] StartupIOWeight=[not~set]
BlockIOAccounting=no BlockIOWeight=[not~set] StartupBlockIOWeight=[not~set] MemoryAccounting=yes
DefaultMemoryLow=0 DefaultMemoryMin=0 MemoryMin=0 MemoryLow=0 MemoryHigh=infinity MemoryMax=infinity
MemorySwapMax=infinity MemoryLimit=infinity DevicePolicy=auto TasksAccounting=yes TasksMax=4641
IPAccounting=no IPAddressAllow= IPAddressDeny= IPIngressFilterPath= IPEgressFilterPath=
DisableControllers= ManagedOOMSwap=auto ManagedOOMMemoryPressure=auto
ManagedOOMMemoryPressureLimit=0 ManagedOOMPreference=none RestrictNetworkInterfaces=~ Environment=
EnvironmentFiles= PassEnvironment= UnsetEnvironment= UMask=0022 LimitCPU= LimitCPUSoft= LimitFSIZE=
LimitFSIZESoft= LimitDATA= LimitDATASoft= LimitSTACK= LimitSTACKSoft= LimitCORE= LimitCORESoft=
LimitRSS= LimitRSSSoft= LimitNOFILE= LimitNOFILESoft= LimitAS= LimitASSoft= LimitNPROC=
LimitNPROCSoft= LimitMEMLOCK= LimitMEMLOCKSoft= LimitLOCKS= LimitLOCKSSoft= LimitSIGPENDING=
LimitSIGPENDINGSoft= LimitMSGQUEUE= LimitMSGQUEUESoft= LimitNICE= LimitNICESoft= LimitRTPRIO=
LimitRTPRIOSoft= LimitRTTIME= LimitRTTIMESoft= WorkingDirectory= RootDirectory= RootImage= RootHash=
RootHashPath= RootHashSignature= RootHashSignaturePath= RootVerity= ExtensionDirectories=
ExtensionImages= MountImages= OOMScoreAdjust=0 CoredumpFilter=0x33 Nice=0 IOSchedulingClass=2
IOSchedulingPriority=4 CPUSchedulingPolicy=0 CPUSchedulingPriority=0 CPUAffinity=
CPUAffinityFromNUMA=no NUMAPolicy=n/a NUMAMask= TimerSlackNSec=50000 CPUSchedulingResetOnFork=no
NonBlocking=no StandardInput=null StandardInputFileDescriptorName= StandardInputData=
StandardOutput=journal StandardOutputFileDescriptorName= StandardError=inherit
StandardErrorFileDescriptorName= TTYPath= TTYReset=no TTYVHangup=no TTYVTDisallocate=no
TTYRows=[unprintable] TTYColumns=[unprintable] SyslogPriority=30 SyslogIdentifier=
SyslogLevelPrefix=yes SyslogLevel=6 SyslogFacility=3 LogLevelMax=-1 LogRateLimitIntervalUSec=0
LogRateLimitBurst=0 LogExtraFields= LogNamespace= SecureBits=0 CapabilityBoundingSet=
AmbientCapabilities= User= Group= DynamicUser=no RemoveIPC=no SetCredential=[unprintable]
SetCredentialEncrypted=[unprintable] LoadCredential=[unprintable]
LoadCredentialEncrypted=[unprintable] SupplementaryGroups= PAMName= ReadWritePaths= ReadOnlyPaths=
InaccessiblePaths= ExecPaths= NoExecPaths= ExecSearchPath= MountFlags= PrivateTmp=no
PrivateDevices=no ProtectClock=no ProtectKernelTunables=no ProtectKernelModules=no
ProtectKernelLogs=no ProtectControlGroups=no PrivateNetwork=no PrivateUsers=no PrivateMounts=no
PrivateIPC=no ProtectHome=no ProtectSystem=no SameProcessGroup=no UtmpIdentifier= UtmpMode=init
SELinuxContext= AppArmorProfile= SmackProcessLabel= IgnoreSIGPIPE=yes NoNewPrivileges=no
SystemCallFilter=~ SystemCallArchitectures= SystemCallErrorNumber=2147483646 SystemCallLog=~
Personality= LockPersonality=no RestrictAddressFamilies=~ RuntimeDirectoryPreserve=no
RuntimeDirectoryMode=0755 RuntimeDirectory= StateDirectoryMode=0755 StateDirectory=
CacheDirectoryMode=0755 CacheDirectory= LogsDirectoryMode=0755 LogsDirectory=
ConfigurationDirectoryMode=0755 ConfigurationDirectory= TimeoutCleanUSec=infinity
MemoryDenyWriteExecute=no RestrictRealtime=no RestrictSUIDSGID=no RestrictNamespaces=no
RestrictFileSystems=~ BindPaths= BindReadOnlyPaths= TemporaryFileSystem= MountAPIVFS=no
KeyringMode=private ProtectProc=default ProcSubset=all ProtectHostname=no NetworkNamespacePath=
IPCNamespacePath= KillMode=control-group KillSignal=15 RestartKillSignal=15 FinalKillSignal=9
SendSIGKILL=yes SendSIGHUP=no WatchdogSignal=6
"""
_UNIT: Final = """
Id= Names= Following= Requires= Requisite= Wants= BindsTo= PartOf= Upholds= RequiredBy= RequisiteOf=
WantedBy= BoundBy= UpheldBy= ConsistsOf= Conflicts= ConflictedBy= Before= After= OnSuccess=
OnSuccessOf= OnFailure= OnFailureOf= Triggers= TriggeredBy= PropagatesReloadTo=
ReloadPropagatedFrom= PropagatesStopTo= StopPropagatedFrom= JoinsNamespaceOf= SliceOf=
RequiresMountsFor= Documentation= Description= AccessSELinuxContext= LoadState= ActiveState=
FreezerState=running SubState= FragmentPath= SourcePath= DropInPaths= UnitFileState= UnitFilePreset=
StateChangeTimestamp= StateChangeTimestampMonotonic=0 InactiveExitTimestamp=
InactiveExitTimestampMonotonic=0 ActiveEnterTimestamp= ActiveEnterTimestampMonotonic=0
ActiveExitTimestamp= ActiveExitTimestampMonotonic=0 InactiveEnterTimestamp=
InactiveEnterTimestampMonotonic=0 CanStart=yes CanStop=yes CanReload=no CanIsolate=no CanClean=
CanFreeze=yes Job= StopWhenUnneeded=no RefuseManualStart=no RefuseManualStop=no AllowIsolate=no
DefaultDependencies=yes OnSuccessJobMode=fail OnFailureJobMode=replace IgnoreOnIsolate=no
NeedDaemonReload=no Markers= JobTimeoutUSec=infinity JobRunningTimeoutUSec=infinity
JobTimeoutAction=none JobTimeoutRebootArgument= ConditionResult=yes AssertResult=yes
ConditionTimestamp= ConditionTimestampMonotonic=0 AssertTimestamp= AssertTimestampMonotonic=0
Conditions=[unprintable] Asserts=[unprintable] LoadError= Transient=no Perpetual=no
StartLimitIntervalUSec=10s StartLimitBurst=5 StartLimitAction=none FailureAction=none
FailureActionExitStatus=[not~set] SuccessAction=none SuccessActionExitStatus=[not~set]
RebootArgument= InvocationID= CollectMode=inactive Refs= ActivationDetails=[unprintable]
"""
CAPABILITIES: Final = """
cap_chown cap_dac_override cap_dac_read_search cap_fowner cap_fsetid cap_kill cap_setgid cap_setuid
cap_setpcap cap_linux_immutable cap_net_bind_service cap_net_broadcast cap_net_admin cap_net_raw
cap_ipc_lock cap_ipc_owner cap_sys_module cap_sys_rawio cap_sys_chroot cap_sys_ptrace cap_sys_pacct
cap_sys_admin cap_sys_boot cap_sys_nice cap_sys_resource cap_sys_time cap_sys_tty_config cap_mknod
cap_lease cap_audit_write cap_audit_control cap_setfcap cap_mac_override cap_mac_admin cap_syslog
cap_wake_alarm cap_block_suspend cap_audit_read cap_perfmon cap_bpf cap_checkpoint_restore
"""
_OWN: Final = {
    "service": _SERVICE + _EXECUTION,
    "socket": _SOCKET + _EXECUTION,
    "timer": _TIMER,
    "path": _PATH,
    "target": "",
}


def is_complete(kind: str) -> bool:
    return kind in _OWN


@cache
def defaults(kind: str) -> dict[str, str]:
    pairs = (word.partition("=") for word in (_OWN.get(kind, "") + _UNIT).split())
    return {name: value.replace("~", " ") for name, _, value in pairs}
