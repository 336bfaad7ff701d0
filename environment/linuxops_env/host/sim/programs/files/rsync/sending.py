"""The list of files that rsync's sender makes."""

import posixpath
from typing import NamedTuple

from linuxops_env.host.sim.kernel.files import encode
from linuxops_env.host.sim.kernel.inodes import Inode
from linuxops_env.host.sim.programs.files.messages import join, parent_name
from linuxops_env.host.sim.programs.files.rsync.reporting import Report
from linuxops_env.host.sim.programs.files.rsync.settings import Settings, give_up, reason
from linuxops_env.host.sim.programs.files.walk import Node, walk_tree


class Entry(NamedTuple):
    """`name` is from the top of the transfer. `is_whole` marks a directory sent with its files."""

    name: str
    path: str
    inode: Inode
    is_whole: bool = False


def order(name: str, is_dir: bool) -> list[tuple[bool, bytes]]:
    """In each directory, files come before directories."""
    *above, last = encode(name).split(b"/")
    return (
        [] if name == "." else [*((True, p + b"/") for p in above), (is_dir, last + b"/" * is_dir)]
    )


def child_name(parent: str, name: str) -> str:
    return name if parent == "." else f"{parent}/{name}"


class Sender:
    def __init__(self, settings: Settings, report: Report) -> None:
        self.settings, self.given, self.report = settings, settings.given, report
        self.files = settings.source
        self.entries: dict[str, Entry] = {}

    def collect(self, sources: list[str]) -> list[Entry]:
        settings = self.settings
        if (listing := self.given.get("files-from")) is not None:
            try:
                names = settings.lines_of(listing)
            except OSError as error:
                settings.process.warn(f"failed to open files-from file {listing}: {error.strerror}")
                give_up(settings.process, 1, "main.c(1886)", "client")
            sources = [f"{sources[0].rstrip('/')}/./{name.lstrip('/')}" for name in names]
        for source in sources:
            self._add_source(source)
        entries = sorted(self.entries.values(), key=lambda e: order(e.name, e.inode.is_dir))
        if "m" in self.given:
            needed = {"."}
            for entry in reversed(entries):
                if not entry.inode.is_dir or entry.name in needed:
                    needed |= {entry.name, parent_name(entry.name)}
            entries = [entry for entry in entries if entry.name in needed]
        return entries

    def _add_source(self, source: str) -> None:
        on, files = self.settings.on, self.files
        is_inside = source.rpartition("/")[2] in ("", ".", "..")
        name, base = "." if is_inside else posixpath.basename(source), ""
        if "R" in on:
            base, mark, rest = source.partition("/./")
            base, rest = (base + "/", rest) if mark else ("/" * source.startswith("/"), source)
            name = posixpath.normpath(rest.lstrip("/") or ".")
            if name.split("/")[0] == "..":
                self.settings.process.unsupported("a relative path that begins with ..")
        try:
            inode = files.stat(source or ".", follow=is_inside or "L" in self.given)
        except OSError as error:
            directory = source.rstrip("/") if is_inside else parent_name(source)
            is_lost = "R" not in on and not files.is_dir(f"{directory}/.")
            if is_lost or "ignore-missing-args" not in self.given:
                call, path = ("change_dir", directory) if is_lost else ("link_stat", source)
                self.report.error(
                    "sender", f"{call} {self.report.full_source(path)} failed: {reason(error)}"
                )
            return
        if name != "." and self.settings.is_excluded(name, inode.is_dir):
            return
        if inode.is_dir and not (on & set("rd") or self.settings.lists):
            self.report.message(f"skipping directory {name}")
            return
        above = name
        while (above := parent_name(above)) != "." and above not in self.entries:
            self.entries[above] = Entry(above, base + above, files.stat(base + above))
        self._walk(Node(source or ".", name, inode), 2**30 if "r" in on else int(is_inside))

    def _walk(self, top: Node, depth: int) -> None:
        def unreadable(node: Node, error: OSError) -> None:
            problem = f"opendir {self.report.full_source(node.path)} failed: {reason(error)}"
            self.report.error("sender", problem)

        follows, stays = "L" in self.given, "x" in self.given
        for node in walk_tree(
            self.files, top, unreadable, follow=follows, one_volume=stays, max_depth=depth
        ):
            name = top.name
            if node is not top:
                name = child_name(top.name, node.path[len(join(top.path, "")) :])
            self.files.table.budget.spend(10 + node.depth)
            if node is not top and self.settings.is_excluded(name, node.inode.is_dir):
                node.pruned = True
            elif follows and node.inode.is_link:
                self.report.error(
                    "", f"symlink has no referent: {self.report.full_source(node.path)}"
                )
            elif name not in self.entries or (
                node.inode.is_dir and not self.entries[name].is_whole
            ):
                is_whole = node.inode.is_dir and node.depth < depth
                self.entries[name] = Entry(name, node.path, node.inode, is_whole)
