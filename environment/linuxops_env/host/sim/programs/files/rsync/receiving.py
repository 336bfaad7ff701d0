"""Making the destination match the list of files."""

import posixpath
import stat
from contextlib import suppress

from linuxops_env.host.formats.acl import READ
from linuxops_env.host.sim.kernel.inodes import Inode
from linuxops_env.host.sim.programs.files.messages import join, parent_name
from linuxops_env.host.sim.programs.files.rsync.reporting import NEW, SAME, Report, kind_of
from linuxops_env.host.sim.programs.files.rsync.sending import Entry, child_name, order
from linuxops_env.host.sim.programs.files.rsync.settings import Settings, give_up, reason


class Receiver:
    """Names are below `top`, unless one file is sent to the path `renamed`."""

    def __init__(self, settings: Settings, report: Report, top: str, renamed: str | None) -> None:
        self.settings, self.given, self.on, self.report = (
            settings,
            settings.given,
            settings.on,
            report,
        )
        self.files, self.top, self.renamed = settings.target, top, renamed
        self.suffix = self.given.get("suffix") or "~" * ("backup-dir" not in self.given)
        self.names: set[str] = set()
        self.directories: list[tuple[Entry, int]] = []
        # Directories that were not made, and those that a dry run only pretends to make.
        self.missing, self.pretended = set[str](), set[str]()
        self.first_links: dict[int, str] = {}
        self.position = self.spared = 0
        self.may_delete = not report.has_errors or "ignore-errors" in self.given

    def _path(self, name: str) -> str:
        return self.renamed or (self.top if name == "." else join(self.top, name))

    def _beside(self, directory: str, name: str) -> str:
        """A name in a directory that an option gives, counted from the destination."""
        top = self.files.absolute(parent_name(self.renamed) if self.renamed else self.top)
        return posixpath.normpath(posixpath.join(top, directory, name))

    def receive(self, entries: list[Entry], is_new: bool) -> None:
        given, whole = self.given, [entry for entry in entries if entry.is_whole]
        self.names = {entry.name for entry in entries}
        moment = given.last_of("delete-before", "delete-after", "delete-delay") or "during"
        moment = moment if self.settings.deletes else ""
        if moment and whole and not self.may_delete:
            self.report.remote_message("IO error encountered -- skipping file deletion")
        for entry in whole if moment == "delete-before" else ():
            self._delete_extras(entry.name)
        if "H" in self.on:
            # Of the names of one file, the last in the list is the one that is sent.
            self.first_links = {e.inode.ino: e.name for e in entries if e.inode.is_file}
        linked = [e for e in entries if self.first_links.get(e.inode.ino, e.name) != e.name]
        later = {entry.name for entry in linked}
        for entry in [*(entry for entry in entries if entry.name not in later), *linked]:
            self.position += 1
            self.files.table.budget.spend(30)
            if parent_name(entry.name) in self.missing:
                self.missing.add(entry.name)
                continue
            self._one(entry, is_new and entry.name == ".")
            if entry.is_whole and moment == "during":
                self._delete_extras(entry.name)
        self.report.flush()
        for entry in whole if moment in ("delete-after", "delete-delay") else ():
            self._delete_extras(entry.name)
        for entry, mode in reversed(self.directories):
            self._set_attributes(entry, self._path(entry.name), mode)

    # Comparing

    def _wanted(self, entry: Entry, old: Inode | None) -> tuple[int, int | None, int | None]:
        """The permissions, owner and group that a file should end with."""
        settings, inode, cred = self.settings, entry.inode, self.files.cred
        mode = settings.mode_for(inode.permissions, inode.is_dir)
        if "p" not in self.on:
            runs, mode = mode & 0o111, old.permissions if old else mode & 0o777 & ~self.files.umask
            if "E" in self.given and inode.is_file:
                mode = (
                    (mode if mode & 0o111 else mode | (mode & 0o444) >> 2)
                    if runs
                    else mode & ~0o111
                )
        uid = inode.uid if settings.uid is None else settings.uid
        gid = inode.gid if settings.gid is None else settings.gid
        sets_group = "g" in self.on and (not cred.uid or cred.in_group(gid))
        return mode, uid if "o" in self.on and not cred.uid else None, gid if sets_group else None

    def _keeps_time(self, inode: Inode) -> bool:
        # Backups beside the files would change their directory's time again.
        omits_directories = "O" in self.given or (
            "b" in self.given and "backup-dir" not in self.given
        )
        omitted = (inode.is_dir and omits_directories) or (inode.is_link and "J" in self.given)
        return "t" in self.on and not omitted

    def _times_differ(self, inode: Inode, old: Inode) -> bool:
        return abs(int(inode.mtime) - int(old.mtime)) > self.settings.window

    def _is_current(self, inode: Inode, old: Inode) -> bool:
        if not inode.is_file:
            return inode.is_dir or (inode.data == old.data and inode.rdev == old.rdev)
        if inode.size != old.size:
            return False
        if "c" in self.on:
            self.files.table.budget.spend(len(inode.data) >> 9)
            return inode.data.rstrip(b"\0") == old.data.rstrip(b"\0")
        return "size-only" in self.given or not (
            "I" in self.given or self._times_differ(inode, old)
        )

    def _changes(self, entry: Entry, old: Inode | None, is_current: bool) -> str:
        if old is None:
            return NEW
        inode, (mode, uid, gid) = entry.inode, self._wanted(entry, old)
        keeps_time = self._keeps_time(inode)
        marks = (
            "c" * (not is_current and ("c" in self.on or not inode.is_file)),
            "s" * (inode.is_file and inode.size != old.size),
            "t" * self._times_differ(inode, old) if keeps_time else "T" * (not is_current),
            "p" * (mode != old.permissions and not inode.is_link),
            "o" * (uid not in (None, old.uid)),
            "g" * (gid not in (None, old.gid)),
            "",
            "a" * ("A" in self.on and (inode.acl, inode.default_acl) != (old.acl, old.default_acl)),
            "",
        )
        return "".join(mark or "." for mark in marks)

    def _is_passed_over(self, entry: Entry, old: Inode | None) -> bool:
        given, inode, (least, most) = self.given, entry.inode, self.settings.sizes
        if not (inode.is_file or inode.is_dir or ("l" if inode.is_link else "D") in self.on):
            self.report.remote_message(f'skipping non-regular file "{entry.name}"')
            return True
        if old is None and "existing" in given:
            self.missing.add(entry.name)
            return True
        if old and not inode.is_dir and "ignore-existing" in given:
            return True
        is_newer = old is not None and old.is_file and int(old.mtime) > int(inode.mtime)
        return inode.is_file and (not least <= inode.size <= most or (is_newer and "u" in given))

    def _basis(self, entry: Entry) -> tuple[str, Inode | None]:
        """The best earlier copy in the directories of --link-dest or --compare-dest."""
        found = []
        for directory in (*self.given.all("link-dest"), *self.given.all("compare-dest")):
            path = self._beside(directory, entry.name)
            inode = self.files.find(path, follow=False)
            if inode and kind_of(inode) == kind_of(entry.inode):
                is_current = self._is_current(entry.inode, inode)
                found.append(
                    (is_current + (self._changes(entry, inode, is_current) == SAME), path, inode)
                )
        return max(found, key=lambda row: row[0])[1:] if found else ("", None)

    # Changing

    def _one(self, entry: Entry, is_new: bool) -> None:
        files, inode, path = self.files, entry.inode, self._path(entry.name)
        follows = entry.name == "." or ("K" in self.given and inode.is_dir and files.is_dir(path))
        is_imagined = is_new or parent_name(entry.name) in self.pretended
        old = None if is_imagined else files.find(path, follow=follows)
        if self._is_passed_over(entry, old) and not is_new:
            return
        if old and kind_of(old) != kind_of(inode):
            if not self._make_way(entry, old):
                return
            old = None
        basis_path, basis = ("", old) if old else self._basis(entry)
        is_current = basis is not None and self._is_current(inode, basis)
        changes, mode = self._changes(entry, basis, is_current), self._wanted(entry, old)[0]
        twin = self.first_links.get(inode.ino, entry.name)
        try:
            if inode.is_dir:
                self._directory(entry, old, changes, mode)
            elif twin != entry.name:
                first = files.find(self._path(twin), follow=False)
                if not (old and first and old.ino == first.ino):
                    self.report.item("h", changes, entry.name, inode, twin)
                    self._link(entry, self._path(twin), old)
            elif old and is_current:
                self.report.item(".", changes, entry.name, inode)
                if changes != SAME:
                    self._set_attributes(entry, path, mode)
            elif is_current and changes == SAME:
                self.report.item("h", changes, entry.name, inode)
                if "link-dest" in self.given:
                    self._link(entry, basis_path, None)
            elif not self._create(
                entry, old, "c" if is_current or not inode.is_file else ">", changes, mode
            ):
                return
        except OSError as error:
            call = (
                "recv_generator: mkdir" if inode.is_dir else "symlink" if inode.is_link else "link"
            )
            self.report.error(
                "generator", f"{call} {self.report.full(path)} failed: {reason(error)}"
            )
            if inode.is_dir:
                self.report.error("", "*** Skipping any contents from this failed directory ***")
                self.missing.add(entry.name)
            return
        if "remove-source-files" in self.given and not (inode.is_dir or self.settings.is_dry):
            self._remove_source(entry)

    def _remove_source(self, entry: Entry) -> None:
        try:
            self.settings.source.unlink(entry.path)
        except OSError as error:
            self.report.error("sender", f"sender failed to remove {entry.name}: {reason(error)}")

    def _directory(self, entry: Entry, old: Inode | None, changes: str, mode: int) -> None:
        self.report.item("." if old else "c", changes, entry.name, entry.inode)
        path = self._path(entry.name)
        if self.settings.is_dry:
            self.pretended |= set() if old else {entry.name}
            return
        if old is None and entry.name != ".":
            self.files.mkdir(path)
        made = self.files.stat(path)
        if not made.mode & stat.S_IWUSR and self.files.cred.uid == made.uid:
            self.files.chmod(path, made.permissions | stat.S_IRWXU)
        self.directories.append(
            (entry, mode if "p" in self.on else mode | made.mode & stat.S_ISGID)
        )

    def _link(self, entry: Entry, existing: str, old: Inode | None) -> None:
        if not self.settings.is_dry:
            if old:
                self._discard(entry.name, old)
            self.files.link(existing, self._path(entry.name))

    def _create(
        self, entry: Entry, old: Inode | None, action: str, changes: str, mode: int
    ) -> bool:
        files, inode, path, report = self.files, entry.inode, self._path(entry.name), self.report
        source = self.settings.source
        if inode.is_file and not self.settings.is_dry and not source.access(entry.path, READ):
            problem = f"failed to open {report.full_source(entry.path)}: Permission denied (13)"
            report.error("sender", f"send_files {problem}")
            return False
        report.item(action, changes, entry.name, inode)
        if action == ">":
            report.transferred(inode.size, self.position)
        if self.settings.is_dry:
            return True
        if inode.is_file:
            return self._copy(entry, old, mode)
        if old:
            self._discard(entry.name, old)
        if inode.is_link:
            files.symlink(inode.target, path)
        else:
            files.mknod(path, inode.mode, inode.rdev)
        self._set_attributes(entry, path, mode)
        return True

    def _copy(self, entry: Entry, old: Inode | None, mode: int) -> bool:
        files, report, path = self.files, self.report, self._path(entry.name)
        in_place = "inplace" in self.given and not (old and "b" in self.given)
        hidden = f".{posixpath.basename(path)[:200]}.{entry.inode.ino % 10**6:06}"
        temporary = path if in_place else join(parent_name(path), hidden)
        if in_place and old and old.ino == entry.inode.ino:
            return True
        try:
            made = files.open(temporary, mode=0o600, exclusive=not in_place)
        except OSError as error:
            call = "open" if in_place else "mkstemp"
            report.error("receiver", f"{call} {report.full(temporary)} failed: {reason(error)}")
            return False
        try:
            if self.settings.source is files:
                files.copy_content(entry.path, made)
            else:
                files.resize(made, 0)
                files.write_at(made, 0, self.settings.source.read(entry.path))
        except OSError as error:
            if not in_place:
                files.unlink(temporary)
            report.flush()
            report.error("receiver", f"write failed on {report.full(path)}: {reason(error)}")
            give_up(self.settings.process, 11, "receiver.c(381)", "receiver")
        self._set_attributes(entry, temporary, mode)
        try:
            if old and "b" in self.given:
                self._discard(entry.name, old)
            files.rename(temporary, path)
        except OSError as error:
            files.unlink(temporary)
            report.error(
                "receiver", f'rename {report.full(temporary)} -> "{entry.name}": {reason(error)}'
            )
            return False
        return True

    def _set_attributes(self, entry: Entry, path: str, mode: int) -> None:
        files, inode, (_, uid, gid) = self.files, entry.inode, self._wanted(entry, None)
        now = files.find(path, follow=inode.is_dir)
        if now is None or self.settings.is_dry:
            return
        problem = "chown {} failed"
        try:
            if uid not in (None, now.uid) or gid not in (None, now.gid):
                files.chown(path, uid, gid, follow=inode.is_dir)
            problem = "failed to set times on {}"
            if self._keeps_time(inode) and now.mtime != inode.mtime:
                files.utime(path, None, inode.mtime, follow=inode.is_dir)
            problem = "failed to set permissions on {}"
            if "A" in self.on and inode.acl:
                files.set_acl(path, inode.acl)
            if "A" in self.on and inode.default_acl != now.default_acl:
                files.set_default_acl(path, inode.default_acl)
            if not inode.is_link and files.stat(path).permissions != mode:
                files.chmod(path, mode)
        except OSError as error:
            shown = self.report.full(path)[:-1] + "/." * (entry.name == ".") + '"'
            self.report.error("generator", f"{problem.format(shown)}: {reason(error)}")

    # Deleting

    def _discard(self, name: str, inode: Inode) -> None:
        """Remove a file, or with --backup move it aside."""
        files, path, directory = self.files, self._path(name), self.given.get("backup-dir")
        if inode.is_dir:
            return files.rmdir(path)
        if not self.given.last_of("b", "backup-dir") or (
            not directory and name.endswith(self.suffix)
        ):
            return files.unlink(path)
        name = posixpath.basename(self.renamed) if self.renamed else name
        backup = (self._beside(directory, name) if directory else path) + self.suffix
        files.makedirs(parent_name(backup))
        if files.stat(parent_name(backup)).dev == inode.dev:
            return files.rename(path, backup)
        with suppress(FileNotFoundError):
            files.unlink(backup)
        if inode.is_link:
            files.symlink(inode.target, backup)
        else:
            files.copy_content(path, files.open(backup))
            self._set_attributes(Entry(name, path, inode), backup, inode.permissions)
        return files.unlink(path)

    def _make_way(self, entry: Entry, old: Inode) -> bool:
        if old.entries and (self.settings.deletes or "force" in self.given):
            self._delete_inside(entry.name, keeps_listed=False)
        if self.settings.is_dry:
            return True
        try:
            self._discard(entry.name, old)
        except OSError:
            kind = {"f": "regular file", "d": "directory", "L": "symlink"}.get(kind_of(entry.inode))
            if old.is_dir:
                self.report.remote_message(f"cannot delete non-empty directory: {entry.name}")
            self.report.error(
                "", f"could not make way for new {kind or 'special file'}: {entry.name}"
            )
            self.missing.add(entry.name)
            return False
        return True

    def _delete_extras(self, name: str) -> None:
        if self.may_delete and name not in self.pretended and name not in self.missing:
            self._delete_inside(name, keeps_listed=True)

    def _content(self, name: str) -> list[tuple[str, Inode, bool]]:
        try:
            children = self.files.scandir(self._path(name))
        except OSError:
            return []
        children.sort(key=lambda child: order(child[0], child[1].is_dir))
        self.files.table.budget.spend(len(children) * (5 + (len(name) >> 5)))
        return [(child_name(name, child), inode, False) for child, inode in children]

    def _delete_inside(self, top: str, *, keeps_listed: bool) -> None:
        pending = [row for row in self._content(top) if not (keeps_listed and row[0] in self.names)]
        occupied: set[str] = set()
        protects_backups = "b" in self.given and "backup-dir" not in self.given
        while pending:
            name, inode, is_emptied = pending.pop()
            is_backup = protects_backups and name.endswith(self.suffix)
            if is_backup or self.settings.is_excluded(name, inode.is_dir, on_receiver=True):
                occupied.add(parent_name(name))
            elif inode.is_dir and not is_emptied:
                pending += [(name, inode, True), *self._content(name)]
            elif name in occupied:
                self.report.remote_message(f"cannot delete non-empty directory: {name}")
                occupied.add(parent_name(name))
            elif not self._delete(name, inode) or (protects_backups and not inode.is_dir):
                occupied.add(parent_name(name))

    def _delete(self, name: str, inode: Inode) -> bool:
        if self.report.deleted.total() >= self.settings.max_delete:
            self.spared += 1
            return False
        try:
            if not self.settings.is_dry:
                self._discard(name, inode)
        except OSError as error:
            call = "rmdir" if inode.is_dir else "unlink"
            self.report.error("generator", f"delete_file: {call}({name}) failed: {reason(error)}")
            return False
        self.report.removed(name, inode)
        return True
