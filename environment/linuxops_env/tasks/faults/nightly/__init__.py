"""Other teams' nightly jobs. Each does needed work, and can reach too far and break a part."""

from linuxops_env.tasks.faults.nightly.baseline import Baseline
from linuxops_env.tasks.faults.nightly.checksums import Checksums
from linuxops_env.tasks.faults.nightly.closeout import Closeout
from linuxops_env.tasks.faults.nightly.exports import ExportPolicy
from linuxops_env.tasks.faults.nightly.job import NightlyJob
from linuxops_env.tasks.faults.nightly.leavers import Leavers
from linuxops_env.tasks.faults.nightly.ports import PortPolicy
from linuxops_env.tasks.faults.nightly.retired_uids import RetiredUids
from linuxops_env.tasks.faults.nightly.roster import Roster
from linuxops_env.tasks.faults.nightly.snapshots import Snapshots

JOBS: tuple[type[NightlyJob], ...] = (
    Baseline, Checksums, Closeout, ExportPolicy, Leavers, PortPolicy, RetiredUids, Roster,
    Snapshots,
)  # fmt: skip

__all__ = [
    "JOBS", "Baseline", "Checksums", "Closeout", "ExportPolicy", "Leavers", "NightlyJob",
    "PortPolicy", "RetiredUids", "Roster", "Snapshots",
]  # fmt: skip
