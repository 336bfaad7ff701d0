"""Generated incidents. The names exported here are public, for writing faults and curricula."""

from linuxops_env.tasks.faults import needs, parts
from linuxops_env.tasks.faults.fault import Fault
from linuxops_env.tasks.faults.mixes import Mix
from linuxops_env.tasks.faults.needs import need
from linuxops_env.tasks.faults.remedies import Remedies
from linuxops_env.tasks.faults.space import compose, faults_of
from linuxops_env.tasks.faults.tasks import fault_task, mixed_task

__all__ = [
    "Fault", "Mix", "Remedies", "compose", "fault_task", "faults_of", "mixed_task", "need", "needs",
    "parts",
]  # fmt: skip
