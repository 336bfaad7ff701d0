"""How far a search has come, as data, so that find can sleep while its command does.

The compiled expression is not kept: it is built again from the arguments, and takes up from here.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

from linuxops_env.host.sim.kernel.inodes import Inode, InodeTable
from linuxops_env.host.sim.programs.files.walk import Node


class Reference(NamedTuple):
    """The file that a test compares with, as it was when the search began."""

    ino: int
    atime: float
    btime: float
    ctime: float
    mtime: float


class Place(NamedTuple):
    """A `Node` without its inode, which a fork must not share. `parent` indexes the places."""

    path: str
    name: str
    parent: int | None
    marks: tuple[bool, bool, bool]
    # What makes an `Inode`, in case the file has gone.
    identity: tuple[int, int, int, int, int, float]


@dataclass
class Batch:
    """The names that `-exec ... +` has gathered."""

    names: list[str] = field(default_factory=list)
    size: int = 0
    directory: str | None = None


@dataclass
class Progress:
    began: float
    status: int = 0
    # The starting points that are left, last first. None until the search has begun.
    starts: list[str] | None = None
    start: str = ""
    places: list[Place] = field(default_factory=list)
    unvisited: list[int] = field(default_factory=list)
    # What each test and action has given so far for the file in hand.
    answers: list[bool] = field(default_factory=list)
    child: int | None = None
    references: dict[str, Reference] = field(default_factory=dict)
    batches: dict[int, Batch] = field(default_factory=dict)
    unwritten: dict[str, list[str]] = field(default_factory=dict)

    def put_away(self, nodes: list[Node]) -> None:
        numbers: dict[Node | None, int] = {}
        for node in nodes:
            line: list[Node] = []
            above: Node | None = node
            while above is not None and above not in numbers:
                line.append(above)
                above = above.parent
            for each in reversed(line):
                inode, numbers[each] = each.inode, len(self.places)
                marks = (each.pruned, each.leaving, each.hidden)
                identity = (inode.ino, inode.dev, inode.mode, inode.uid, inode.gid, inode.mtime)
                place = Place(each.path, each.name, numbers.get(each.parent), marks, identity)
                self.places.append(place)
        self.unvisited = [numbers[node] for node in nodes]

    def take_out(self, table: InodeTable) -> list[Node]:
        table.budget.spend(len(self.places))
        nodes: list[Node] = []
        for path, name, parent, marks, identity in self.places:
            inode = table.get(identity[0]) or Inode(*identity)
            node = Node(path, name, inode, None if parent is None else nodes[parent])
            node.pruned, node.leaving, node.hidden = marks
            nodes.append(node)
        unvisited, self.places, self.unvisited = self.unvisited, [], []
        return [nodes[number] for number in unvisited]
