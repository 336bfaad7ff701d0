"""From the members of a tar archive to files, and comparing the two."""

import errno
import stat
from collections.abc import Callable

from linuxops_env.host.sim.kernel.inodes import fail
from linuxops_env.host.sim.programs.archives.tar_format import FILE_TYPES, HARD_LINK, Member
from linuxops_env.host.sim.programs.archives.tar_job import TarJob, printable
from linuxops_env.host.sim.programs.files.messages import curly


class Extractor:
    def __init__(self, job: TarJob) -> None:
        self.job, self.files, self.given = job, job.process.files, job.given
        is_root = job.process.cred.uid == 0
        owner, modes = (
            self.given.last_of("same-owner", "o"),
            self.given.last_of("p", "no-same-permissions"),
        )
        self._sets_owner = owner == "same-owner" if owner else is_root
        self._sets_mode = modes == "p" if modes else is_root
        self._accounts = job.process.machine.accounts
        # Filling a directory changes its time, and its mode may forbid it, so these come last.
        self._directories: list[tuple[Member, str]] = []
        strip = self.given.get("strip-components") or "0"
        if not (strip.isascii() and strip.isdigit() and len(strip) < 10):
            job.usage(f"{strip}: Invalid number of elements")
        self._strip = int(strip)

    def place(self, name: str, what: str = "member names") -> str:
        """Where a member goes, from the directory. Empty if --strip-components leaves nothing."""
        name = self.job.transform([self.job.relative(name, what).rstrip("/") or "/"])[0]
        if self._strip:
            name = "/".join([part for part in name.split("/") if part][self._strip :])
        top = self.given.get("one-top-level")
        if top == "":
            top = self.job.archive.rpartition("/")[2].rpartition(".")[0].removesuffix(".tar")
        inside = top is None or not name or f"{name.removeprefix('./')}/".startswith(f"{top}/")
        return name if inside else f"{top}/{name}"

    def extract(self, member: Member, directory: str) -> None:
        job, name = self.job, self.place(member.name)
        if ".." in member.name.split("/") and "P" not in self.given:
            job.error(f"{member.name}: Member name contains '..'")
        elif name:
            job.announce(member, name if "show-transformed-names" in self.given else member.name)
            if "O" in self.given:
                job.process.write(member.data)
            else:
                self._write(member._replace(name=name), directory)

    def finish(self) -> None:
        for member, path in reversed(self._directories):
            self._set_attributes(member, path)

    def _write(self, member: Member, directory: str) -> None:
        path = _within(directory, member.name)
        action = {
            "5": "mkdir",
            "2": f"create symlink to {curly(member.link)}",
            HARD_LINK: f"hard link to {curly(member.link)}",
            "0": "open",
        }.get(member.kind, "mknod")
        try:
            self.files.makedirs(path.rpartition("/")[0] or "/")
        except OSError as error:
            if error.errno != errno.EEXIST:
                parent = member.name.rpartition("/")[0]
                self.job.error(f"{printable(parent)}: Cannot mkdir: {error.strerror}")
        try:
            if self._make_room(member, path):
                self._create(member, path, directory)
        except OSError as error:
            action = "write" if error.errno == errno.ENOSPC and not error.filename else action
            self.job.error(f"{printable(member.name)}: Cannot {action}: {error.strerror}")

    def _make_room(self, member: Member, path: str) -> bool:
        given, old = self.given, self.files.find(path, follow=False)
        if old is None:
            return True
        if old.is_dir and member.kind == "5":
            return not any(key in given for key in ("k", "skip-old-files", "no-overwrite-dir"))
        if "k" in given:
            raise fail(errno.EEXIST)
        if "keep-newer-files" in given and old.mtime >= member.mtime:
            self.job.process.warn(f"Current {curly(member.name)} is newer or same age")
            return False
        if "skip-old-files" in given:
            return False
        if member.kind == HARD_LINK and self.place(member.link, "hard link targets") == member.name:
            return False
        if not ("overwrite" in given and old.is_file and member.kind == "0"):
            try:
                (self.files.rmdir if old.is_dir else self.files.unlink)(path)
            except OSError:
                raise fail(errno.EEXIST) from None
        return True

    def _create(self, member: Member, path: str, directory: str) -> None:
        files = self.files
        if member.kind == HARD_LINK:
            files.link(_within(directory, self.place(member.link, "hard link targets")), path)
            return
        if member.kind == "5":
            if not files.is_dir(path):
                files.mkdir(path)
            self._directories.append((member, path))
            return
        if member.kind == "2":
            files.symlink(member.link, path)
        elif member.kind == "0":
            files.write(path, member.data, mode=0o600)
        else:
            files.mknod(path, FILE_TYPES[member.kind] | 0o600, member.device)
        self._set_attributes(member, path)

    def _owner(self, member: Member) -> tuple[int, int]:
        named = "numeric-owner" not in self.given
        user = self._accounts.user_by_name.get(member.user) if named else None
        group = self._accounts.group_by_name.get(member.group) if named else None
        return user.uid if user else member.uid, group.gid if group else member.gid

    def _set_attributes(self, member: Member, path: str) -> None:
        def attempt(action: str, change: Callable[[], None]) -> None:
            try:
                change()
            except OSError as error:
                self.job.error(f"{printable(member.name)}: Cannot {action}: {error.strerror}")

        files, (uid, gid) = self.files, self._owner(member)
        mode = member.mode if self._sets_mode else member.mode & 0o777 & ~files.umask
        if "m" not in self.given:
            attempt("utime", lambda: files.utime(path, None, member.mtime, follow=False))
        if self._sets_owner:
            action = f"change ownership to uid {uid}, gid {gid}"
            attempt(action, lambda: files.chown(path, uid, gid, follow=False))
        if member.kind != "2":
            attempt(f"change mode to {stat.filemode(mode)[1:]}", lambda: files.chmod(path, mode))

    def compare(self, member: Member, directory: str) -> None:
        job, name = self.job, self.place(member.name)
        job.announce(member, member.name)
        path = _within(directory, name)
        try:
            differences = self._differences(member, path) if name else []
        except OSError as error:
            job.process.warn(f"{printable(name)}: Warning: Cannot stat: {error.strerror}")
            job.status = job.status or 1
            return
        for difference in differences:
            job.process.print(f"{printable(name)}: {difference}")
            job.status = job.status or 1

    def _differences(self, member: Member, path: str) -> list[str]:
        inode, (uid, gid) = self.files.lstat(path), self._owner(member)
        if member.kind == HARD_LINK:
            first = self.files.find(path.removesuffix(member.name) + member.link, follow=False)
            return [] if first and first.ino == inode.ino else [f"Not linked to {member.link}"]
        if stat.S_IFMT(inode.mode) != FILE_TYPES[member.kind]:
            return ["File type differs"]
        if inode.is_link:
            return ["Symlink differs"] * (inode.target != member.link)
        checks = {"Mode differs": inode.permissions != member.mode}
        if inode.is_file:
            same_size = inode.size == len(member.data)
            checks |= {
                "Uid differs": inode.uid != uid,
                "Gid differs": inode.gid != gid,
                "Mod time differs": int(inode.mtime) != member.mtime,
                "Size differs": not same_size,
                "Contents differ": same_size and self.files.read(path) != member.data,
            }
        return [difference for difference, found in checks.items() if found]


def _within(directory: str, name: str) -> str:
    return name if name.startswith("/") else f"{directory}/{name}"
