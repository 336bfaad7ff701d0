"""Which sessions this process holds, and when each gives up its room. For the event loop only."""

import asyncio
import hashlib
import secrets
import time
from collections import Counter, OrderedDict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from linuxops_env.linux_env import LinuxOpsEnv
from linuxops_env.server.logbook import Logbook
from linuxops_env.server.refusals import Crowded, Full, UnknownSession


def key_of(session_id: str) -> str:
    """Stands for a session in the store and in logs, where the id itself would give it away."""
    return hashlib.sha256(session_id.encode(errors="replace")).hexdigest()[:32]


@dataclass(eq=False, slots=True)
class Session:
    id: str = field(default_factory=lambda: secrets.token_hex(16), repr=False)
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    # None before the first reset, and while the episode is set aside.
    book: Logbook | None = None
    # Needed only to go on, and rebuilt from the logbook when it is missing or behind.
    env: LinuxOpsEnv | None = None
    # Whether no call on `env` can run a script, so that none needs a thread.
    quick: bool = False
    stored: bool = False
    # The first line and the length of the stored log, as far as `book` has read it.
    head: str = ""
    length: int = 0
    shelved: bool = False
    # By how many bytes the process has grown during calls on this episode.
    grown: int = 0
    last_used: float = field(default_factory=time.monotonic)
    # Whom the session counts against while it runs.
    client: str | None = None
    begun: bool = False
    ended: bool = False
    closed: bool = False
    holders: int = 0

    @property
    def key(self) -> str:
        return key_of(self.id)


class SessionTable:
    """A session that a request or a socket holds neither expires nor gives up its room.

    A stored session is only a copy, so it gives up its room as an ended one does.
    """

    def __init__(
        self,
        limit: int,
        idle_seconds: float,
        on_close: Callable[[Session], None],
        clock: Callable[[], float] = time.monotonic,
        per_client: int | None = None,
    ) -> None:
        self._limit, self._idle_seconds, self._per_client = limit, idle_seconds, per_client or limit
        self._on_close, self._clock = on_close, clock
        self._sessions: dict[str, Session] = {}
        self._running: Counter[str] = Counter()
        # Both hold only sessions without a holder, the longest unused first.
        self._deadlines: OrderedDict[Session, float] = OrderedDict()
        self._spare: OrderedDict[Session, None] = OrderedDict()

    def __len__(self) -> int:
        return len(self._sessions)

    def __iter__(self) -> Iterator[Session]:
        return iter(self._sessions.values())

    def open(self, session: Session | None = None, client: str | None = None) -> Session:
        self.expire()
        session = session or Session()
        self.charge(session, client)
        if len(self._sessions) >= self._limit:
            if not self._spare:
                self.charge(session, None)
                raise Full(self._limit)
            self.close(next(iter(self._spare)))
        self._sessions[session.id] = session
        self._rest(session)
        return session

    def charge(self, session: Session, client: str | None) -> None:
        """Count the session against this client and no other. The store counts stored ones."""
        if client == session.client or session.stored:
            return
        if client is not None:
            if self._running[client] >= self._per_client:
                raise Crowded(self._per_client)
            self._running[client] += 1
        if session.client is not None:
            self._running[session.client] -= 1
            if not self._running[session.client]:
                del self._running[session.client]
        session.client = client

    def get(self, session_id: str) -> Session | None:
        self.expire()
        return self._sessions.get(session_id)

    def find(self, session_id: str) -> Session:
        session = self.get(session_id)
        if session is None:
            raise UnknownSession
        return session

    def hold(self, session: Session) -> None:
        session.holders += 1
        self._wake(session)

    def release(self, session: Session) -> None:
        session.holders -= 1
        if not session.holders and not session.closed:
            self._rest(session)

    def close(self, session: Session) -> None:
        if not session.closed:
            session.closed = True
            del self._sessions[session.id]
            self.charge(session, None)
            self._wake(session)
            self._on_close(session)

    def close_all(self) -> None:
        for session in list(self):
            self.close(session)

    def expire(self) -> None:
        now = self._clock()
        while self._deadlines:
            session, deadline = next(iter(self._deadlines.items()))
            if deadline > now:
                return
            self.close(session)

    def _rest(self, session: Session) -> None:
        self._deadlines[session] = self._clock() + self._idle_seconds
        if session.ended or session.stored:
            self._spare[session] = None

    def _wake(self, session: Session) -> None:
        self._deadlines.pop(session, None)
        self._spare.pop(session, None)
