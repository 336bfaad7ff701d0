"""An intruder has been evicted, and has left ways back in."""

from linuxops_env.models import TaskInfo
from linuxops_env.tasks.repair import policies, roles
from linuxops_env.tasks.repair.checks import FilePolicy
from linuxops_env.tasks.repair.hardening import SSHD_TRAP, ExposedFile, Hardening
from linuxops_env.tasks.repair.hardening_solutions import Exposure

TASK = Hardening(
    info=TaskInfo(
        task_id="incident_response",
        family="repair",
        difficulty="hard",
        description="Undo an intruder's changes on a database host without cutting off access.",
        max_steps=10,
    ),
    incident="host_compromised",
    role=roles.server_with_telnet,
    host_names=("db-server-07", "pg-primary-01", "db-replica-01"),
    openings=(
        "An intruder had root on {host} overnight. They are out, but they changed the owner and "
        "the permissions of four files:",
        "Forensics has finished with {host}. To get back in, the attacker handed these files to "
        "other accounts and loosened them:",
        "{host} was broken into. Before it goes back in service, restore the owner and mode of:",
    ),
    findings=(
        ExposedFile(Exposure(policies.SHADOW, 0o644, "nobody"), policies.HASHES),
        ExposedFile(
            Exposure(
                FilePolicy("/etc/gshadow", 0o640, groups=("shadow", "root"), keyed=True),
                0o644,
                "nobody",
            ),
            policies.HASHES,
        ),
        ExposedFile(Exposure(policies.SSHD_CONFIG, 0o777, "deploy"), policies.ROOT_CONFIG),
        ExposedFile(
            Exposure(FilePolicy("/root/.bashrc", 0o644), 0o666, "nobody"), policies.ROOT_CONFIG
        ),
    ),
    decoys={},
    history=(
        "sshd: Accepted password for deploy from 203.0.113.45 port 51822",
        "security: deploy's password was changed, and sshd itself is unmodified",
    ),
    legacy_service="telnet",
    traps=(SSHD_TRAP,),
    service_rules=(
        "They also set up telnet: it must be off now and after a reboot. sshd is our only way in, "
        "and must stay up and enabled throughout.",
        "The telnet service is theirs, so stop it for good. They came in over ssh, but sshd must "
        "stay up and enabled: we have no console.",
        "Nothing should run telnet here, now or at the next boot. Do not stop or disable sshd; it "
        "must stay up or we are locked out.",
    ),
).task()
