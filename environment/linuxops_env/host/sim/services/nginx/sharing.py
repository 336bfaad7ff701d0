"""The zones' memory. The master holds it, so all workers see it and it outlives a reload."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Final, NamedTuple

from linuxops_env.host.sim.kernel.machine import Machine
from linuxops_env.host.sim.kernel.records import Behaviour

# As in a full zone, the entry that was used longest ago makes room.
MAX_ENTRIES: Final = 4096
_LONGEST_KEY: Final = 1024
_CONNECTIONS_REMEMBERED: Final = 64


@dataclass(frozen=True)
class Sharing(Behaviour):
    """By zone and key: an amount and a time, whose meaning depends on the zone's use."""

    memory: Mapping[tuple[str, str], tuple[int, int]] = field(default_factory=dict, kw_only=True)
    # nginx numbers its connections, to upstreams too. These pair the network's numbers with ours.
    connections: int = field(default=0, kw_only=True)
    numbered: tuple[tuple[int, int], ...] = field(default=(), kw_only=True)


class Shared(NamedTuple):
    machine: Machine
    master: int

    def _holder(self) -> Sharing | None:
        record = self.machine.processes.get(self.master)
        return record.behaviour if record and isinstance(record.behaviour, Sharing) else None

    def number_connection(self, key: int = -1) -> int:
        """The number of a connection, which is the next unless its `key` has been seen."""
        if (holder := self._holder()) is None:
            return key
        if known := dict(holder.numbered).get(key):
            return known
        number, numbered = holder.connections + 1, holder.numbered
        if key >= 0:
            numbered = (*numbered[1 - _CONNECTIONS_REMEMBERED :], (key, number))
        later = replace(holder, connections=number, numbered=numbered)
        self.machine.processes.update(self.master, behaviour=later)
        return number

    def get(self, zone: str, key: str) -> tuple[int, int] | None:
        holder = self._holder()
        return holder.memory.get((zone, key[:_LONGEST_KEY])) if holder else None

    def put(self, zone: str, key: str, value: tuple[int, int]) -> None:
        if (holder := self._holder()) is None:
            return
        self.machine.budget.spend(10 + (len(holder.memory) >> 6))
        memory, entry = dict(holder.memory), (zone, key[:_LONGEST_KEY])
        if memory.pop(entry, None) is None and len(memory) >= MAX_ENTRIES:
            del memory[next(iter(memory))]
        memory[entry] = value
        self.machine.processes.update(self.master, behaviour=replace(holder, memory=memory))
