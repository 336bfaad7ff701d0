"""Choosing among an upstream's servers: smooth weighted round robin, past those that failed."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from linuxops_env.host.sim.services.nginx.config import Peer


class Standing(NamedTuple):
    credit: int = 0
    fails: int = 0
    failed_at: float = 0.0


# By the upstream's name and the server's place in it. A worker keeps them between requests.
Standings = Mapping[tuple[str, int], Standing]


class Balancer:
    """For one request. It changes `standings` in place."""

    def __init__(
        self,
        name: str,
        peers: Sequence[Peer],
        standings: dict[tuple[str, int], Standing],
        now: float,
        preferred: Iterator[int],
    ) -> None:
        """`preferred` has the choices of a hash, which come before the round robin."""
        self._preferred = preferred
        self._name, self._peers, self._standings, self._now = name, peers, standings, now
        self._untried = [at for at, peer in enumerate(peers) if not peer.down]

    @property
    def exhausted(self) -> bool:
        return not self._untried

    def choose(self) -> int | None:
        live = [at for at in self._untried if self._is_live(at)]
        live = [at for at in live if not self._peers[at].backup] or live
        if not live:
            return None
        for at in self._preferred:
            if at in live:
                self._untried.remove(at)
                return at
        for at in live:
            self._credit(at, self._peers[at].weight)
        best = max(live, key=lambda at: self._standing(at).credit)
        self._credit(best, -sum(self._peers[at].weight for at in live))
        self._untried.remove(best)
        return best

    def report(self, at: int, failed: bool) -> None:
        old = self._standing(at)
        new = Standing(old.credit, old.fails + 1, self._now) if failed else Standing(old.credit)
        self._standings[self._name, at] = new

    def _standing(self, at: int) -> Standing:
        return self._standings.get((self._name, at), Standing())

    def _credit(self, at: int, amount: int) -> None:
        old = self._standing(at)
        self._standings[self._name, at] = old._replace(credit=old.credit + amount)

    def _is_live(self, at: int) -> bool:
        peer, standing = self._peers[at], self._standing(at)
        resting = self._now - standing.failed_at <= peer.fail_timeout
        return len(self._peers) == 1 or not (resting and 0 < peer.max_fails <= standing.fails)
