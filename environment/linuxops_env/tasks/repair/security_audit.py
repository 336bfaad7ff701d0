"""An audit finds a jump host's credentials open to everyone."""

from linuxops_env.models import TaskInfo
from linuxops_env.tasks.repair import policies, roles
from linuxops_env.tasks.repair.checks import FilePolicy
from linuxops_env.tasks.repair.hardening import ExposedFile, Hardening
from linuxops_env.tasks.repair.hardening_solutions import Exposure

TASK = Hardening(
    info=TaskInfo(
        task_id="security_audit",
        family="repair",
        difficulty="easy",
        description="Close the credential files that a security audit found open on a jump host.",
        max_steps=10,
    ),
    incident="security_audit_failed",
    role=roles.plain_server,
    host_names=("jumpbox-01", "bastion-01", "gateway-01"),
    openings=(
        "{host} failed this quarter's security audit: three credential files are too open. "
        "Their owners are right. The auditor's requirements:",
        "The auditor will not sign off {host} until the permissions on these three are fixed "
        "(ownership passed):",
        "Everyone reaches production through {host}, and the audit found its credentials exposed. "
        "Only permissions are wrong:",
    ),
    findings=(
        ExposedFile(
            Exposure(FilePolicy("/home/deploy/.ssh/authorized_keys", 0o600, "deploy"), 0o777),
            (
                "only deploy may read or write it, and nobody may execute it.",
                "private to deploy: read and write at most, nothing for group or others.",
                "deploy must still be able to read it; no other access, and no execute bit.",
            ),
        ),
        ExposedFile(Exposure(policies.SHADOW, 0o777), policies.HASHES),
        ExposedFile(
            Exposure(FilePolicy("/etc/sudoers", 0o440), 0o666),
            (
                "read-only, even for root. Its group may read it too, and others get nothing.",
                "nobody writes it, root included. Root reads it, the group may, others may not.",
                "no write or execute bits at all; readable by root and at most its group.",
            ),
        ),
    ),
    decoys={"/etc/passwd": "holds no hashes, and must stay readable by all"},
    history=("sudo: deploy : COMMAND=/usr/local/sbin/restore-home.sh",),
).task()
