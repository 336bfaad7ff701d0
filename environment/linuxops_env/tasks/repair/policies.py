"""The rules for files that several classic tasks share, each in three wordings."""

from linuxops_env.tasks.repair.checks import FilePolicy

SHADOW = FilePolicy("/etc/shadow", 0o640, groups=("shadow", "root"), keyed=True)
SSHD_CONFIG = FilePolicy("/etc/ssh/sshd_config", 0o644, keyed=True)

HASHES = (
    "password hashes. It belongs to root, its group may only read it, and others get nothing.",
    "root's file. At most, root reads and writes, the group reads, and nobody else has access.",
    "must be root's, closed to other users, read-only for its group and not executable.",
)
ROOT_CONFIG = (
    "belongs to root. Anyone may read it, only root may change it, and it is not a program.",
    "root's to own and to edit. Reading is harmless; nobody needs to execute it.",
    "should be an ordinary root-owned config: writable by root alone, with no execute bits.",
)
SYSLOG_FILE = (
    "our logs belong to syslog, which must read and write them. The group only reads; others "
    "get nothing.",
    "syslog owns it and needs to read and write it. Its group may read, and that is all.",
    "like all our system logs it should be syslog's to read and write, read-only for its group "
    "and closed to the rest.",
)


def log_policy(path: str, owner: str = "syslog") -> FilePolicy:
    return FilePolicy(path, 0o640, owner, floor=0o600, groups=("adm", "root"))
