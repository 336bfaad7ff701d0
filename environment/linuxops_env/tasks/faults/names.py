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
        """,
    "app": """
        orders billing catalog ledger invoices shipping stock quotes bookings payroll tickets
        pricing returns vendors rota claims assets permits surveys licences freight metering
        """,
    "site": "docs handbook wiki status help portal careers press guides intranet learn brand",
    "team": "design finance legal research support editorial logistics analytics purchasing",
    "department": "sales treasury marketing facilities training audit quality recruiting retail",
    "leftover": "preview oldproxy statshim demo migrator trialbot loadtest tracer indexer mirror",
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
        """`kind` is person, app, site, team, department or leftover."""
        left = self._left[kind]
        return left.pop(self._rng.randrange(len(left)))

    def token(self, length: int = 12) -> str:
        return f"{self._rng.getrandbits(4 * length):0{length}x}"

    def version(self) -> str:
        return f"{self._rng.randint(1, 6)}.{self._rng.randint(2, 19)}.{self._rng.randint(0, 9)}"
