"""Generated incidents. The names exported here are public, for writing faults and curricula."""

from linuxops_env.tasks.faults import parts
from linuxops_env.tasks.faults.fault import Fault
from linuxops_env.tasks.faults.remedies import Remedies
from linuxops_env.tasks.faults.tasks import Mix, fault_task, mixed_task

__all__ = ["Fault", "Mix", "Remedies", "fault_task", "mixed_task", "parts"]
