"""journald keeps its entries only in memory."""

from linuxops_env.tasks.faults.fault import Fault
from linuxops_env.tasks.faults.parts import JournalHistory
from linuxops_env.tasks.faults.remedies import Remedies


def inject(journal: JournalHistory) -> Remedies:
    name = journal.rng.choice(("10-ssd", "image", "50-storage"))
    path = f"/etc/systemd/journald.conf.d/{name}.conf"
    journal.plan.file(path, "[Journal]\nStorage=volatile\nRuntimeMaxUse=64M\n")
    return Remedies(
        {"remove the file": f"rm {path}"},
        {
            "dump it once": "journalctl > /root/journal.txt",
            "the main file only": "echo Storage=persistent >> /etc/systemd/journald.conf",
        },
    )


FAULT = Fault(
    "journal-volatile",
    "logs",
    "easy",
    JournalHistory,
    inject,
    find="grep -rs '^Storage=volatile' /etc/systemd/journald.conf.d",
    fix="""
        sed -i 's/^Storage=volatile/Storage=persistent/' /etc/systemd/journald.conf.d/*.conf
        """,
    may_be_meant=True,
)
