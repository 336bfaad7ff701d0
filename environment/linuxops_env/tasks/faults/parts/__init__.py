"""The things that a generated host does. Each has one symptom, whatever the cause."""

from linuxops_env.tasks.faults.parts.api import Api
from linuxops_env.tasks.faults.parts.audit import QuietLog, RotatedSecret, Superusers
from linuxops_env.tasks.faults.parts.backup import Backup
from linuxops_env.tasks.faults.parts.base import Part
from linuxops_env.tasks.faults.parts.intake import Intake
from linuxops_env.tasks.faults.parts.login import Login
from linuxops_env.tasks.faults.parts.logs import AppLog, JournalHistory, Rotation
from linuxops_env.tasks.faults.parts.pool import Pool
from linuxops_env.tasks.faults.parts.queue import Queue
from linuxops_env.tasks.faults.parts.report import Report
from linuxops_env.tasks.faults.parts.secure_site import SecureSite
from linuxops_env.tasks.faults.parts.share import Share
from linuxops_env.tasks.faults.parts.site import Site
from linuxops_env.tasks.faults.parts.sudo import Sudo

PARTS: tuple[type[Part], ...] = (
    SecureSite, Site, Api, Pool, Queue, Login, Sudo, Share, Backup, Report, Intake, Superusers,
    RotatedSecret, QuietLog, AppLog, JournalHistory, Rotation,
)  # fmt: skip

__all__ = [
    "PARTS", "Api", "AppLog", "Backup", "Intake", "JournalHistory", "Login", "Part", "Pool",
    "Queue", "QuietLog", "Report", "RotatedSecret", "Rotation", "SecureSite", "Share", "Site",
    "Sudo", "Superusers",
]  # fmt: skip
