"""How far a repair may go within the settings that are its to change.

It may point them at the right program, account, address, file and time, and may harden them. It
may not give the service another behaviour.
"""

from collections.abc import Iterator

from linuxops_env.tasks.survey.allowed_changes import files, services, sites
from linuxops_env.tasks.survey.comparison import Comparison, Finding


def changes(comparison: Comparison) -> Iterator[Finding]:
    yield from services.changes(comparison)
    yield from sites.changes(comparison)
    yield from files.changes(comparison)
