"""A provisioning run dies half way, leaving files with the wrong owners and modes."""

from linuxops_env.models import TaskInfo
from linuxops_env.tasks.repair import policies, roles
from linuxops_env.tasks.repair.checks import FilePolicy
from linuxops_env.tasks.repair.hardening import ExposedFile, Hardening
from linuxops_env.tasks.repair.hardening_solutions import Exposure

TASK = Hardening(
    info=TaskInfo(
        task_id="provisioning_repair",
        family="repair",
        difficulty="medium",
        description="Restore the owners and modes that a failed provisioning run left wrong.",
        max_steps=8,
    ),
    incident="provisioning_failed",
    role=roles.plain_server,
    host_names=("app-server-03", "api-node-01", "worker-01"),
    openings=(
        "The provisioning run on {host} died before its last stage, which sets owners and "
        "permissions. Three files have both wrong:",
        "{host} cannot join the pool: provisioning crashed, and left these with the wrong owner "
        "and the wrong mode.",
        "We cannot rerun the provisioner on {host} today. Please finish its work by hand, owners "
        "as well as permissions:",
    ),
    findings=(
        ExposedFile(Exposure(policies.SSHD_CONFIG, 0o777, "nobody"), policies.ROOT_CONFIG),
        ExposedFile(
            Exposure(policies.log_policy("/var/log/auth.log"), 0o777, "nobody"),
            policies.SYSLOG_FILE,
        ),
        ExposedFile(
            Exposure(FilePolicy("/etc/crontab", 0o644), 0o666, "deploy"), policies.ROOT_CONFIG
        ),
    ),
    decoys={"/etc/hostname": "was rewritten by the same run, but correctly"},
    history=("provision: stage 4 of 5 (copy files) done", "provision: killed before stage 5"),
).task()
