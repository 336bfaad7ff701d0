"""The names on one host. Each is handed out once."""

import random
from typing import Final

_COMPANIES: Final = (
    "acme borealis cobalt dunlin estuary fathom gannet halyard isobar juniper kestrel"
)
_POOLS: Final = {
    "person": """
        amara bilal chen dara elif farid greta hana ivo jonas kavya lena mateo nadia omar priya
        quinn rosa sami tomas uma vera wen ximena yusuf zofia arjun bruno carys dmitri esme freya
        gustav hamid ines jamal kenji leila nils oona pavel rania soren tariq ulla viktor wanda
        yara zain anouk bao celia dorian emeka fiona goran hollis imran jolanta kofi
        """,
    "app": """
        orders billing catalog ledger invoices shipping stock quotes bookings payroll tickets
        pricing returns vendors rota claims assets permits surveys licences freight metering
        leases grants tenders refunds parcels coupons warranty dispatch expenses fleetcare
        """,
    "site": """
        docs handbook wiki status help portal careers press guides intranet learn brand events
        library partners alumni canteen forms
        gallery newsroom
        """,
    "team": """
        design finance legal research support editorial logistics analytics purchasing planning
        sourcing outreach advisory estates engineering licensing packaging partnerships publishing
        strategy surveying translation tutoring welfare
        """,
    "entry": """
        ssh-users remote shell-access staff-ssh jump-users console-free logins offsite terminal
        """,
    "department": "sales treasury marketing facilities training audit quality recruiting retail",
    "leftover": """
        pelican sprocket lantern conduit marlin ferrule tally gantry pylon sextant capstan dynamo
        bobbin trellis tiller mizzen windlass grommet spindle ratchet bellows plinth davit keel
        """,
}
_HOST_KINDS: Final = "app web ops srv core int tools edge office"


class NamePool:
    def __init__(self, rng: random.Random) -> None:
        self._rng = rng
        self._left = {kind: pool.split() for kind, pool in _POOLS.items()}
        self.company = rng.choice(_COMPANIES.split())
        self.domain = f"{self.company}.{rng.choice(('internal', 'test', 'example'))}"
        self.host = f"{rng.choice(_HOST_KINDS.split())}-{rng.randint(1, 60):02}"

    def take(self, kind: str) -> str:
        """`kind` is person, app, site, team, entry (a group that sshd admits), department or
        leftover."""
        left = self._left[kind]
        return left.pop(self._rng.randrange(len(left)))

    def token(self, length: int = 12) -> str:
        return f"{self._rng.getrandbits(4 * length):0{length}x}"

    def version(self) -> str:
        return f"{self._rng.randint(1, 6)}.{self._rng.randint(2, 19)}.{self._rng.randint(0, 9)}"
