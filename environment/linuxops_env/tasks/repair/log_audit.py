"""A log server's evidence can be read and rewritten by anyone."""

from linuxops_env.models import TaskInfo
from linuxops_env.tasks.repair import policies, roles
from linuxops_env.tasks.repair.checks import FilePolicy
from linuxops_env.tasks.repair.hardening import ExposedFile, Hardening
from linuxops_env.tasks.repair.hardening_solutions import Exposure

TASK = Hardening(
    info=TaskInfo(
        task_id="log_audit",
        family="repair",
        difficulty="medium",
        description="Make a log server's logs and logging configuration tamper-proof again.",
        max_steps=10,
    ),
    incident="log_integrity_failed",
    role=roles.log_server,
    host_names=("logging-server-02", "log-relay-01", "collector-01"),
    openings=(
        "Compliance cannot rely on the logs of {host}: since a restore from backup, the wrong "
        "people can get at them. Fix the owner and the permissions of each:",
        "A restore on {host} did not keep owners or modes, so its logs would not stand as "
        "evidence. These need both put right:",
        "The log integrity check on {host} is red. Each of these has a wrong owner and mode:",
    ),
    findings=(
        ExposedFile(
            Exposure(policies.log_policy("/var/log/syslog"), 0o777, "nobody"), policies.SYSLOG_FILE
        ),
        ExposedFile(
            Exposure(policies.log_policy("/var/log/auth.log"), 0o666, "nobody"),
            policies.SYSLOG_FILE,
        ),
        ExposedFile(
            Exposure(FilePolicy("/etc/rsyslog.conf", 0o644), 0o777, "deploy"), policies.ROOT_CONFIG
        ),
    ),
    decoys={"/var/log/audit/audit.log": "is not one of syslog's, and is rightly root's alone"},
    history=("restore: 3 files unpacked from a share that stores no owners or modes",),
).task()
