"""cp, mv and install."""

import errno
import stat
from typing import Final

from linuxops_env.host.sim.kernel.files import Files
from linuxops_env.host.sim.kernel.inodes import Inode
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.libc.options import Options, Parsed
from linuxops_env.host.sim.programs.files.copier import (
    EVERYTHING,
    Copier,
    Refused,
    attempt,
    existing_target,
    require_same_kind,
)
from linuxops_env.host.sim.programs.files.creating import make_parents
from linuxops_env.host.sim.programs.files.messages import (
    Failures,
    base_name,
    choose,
    confirm,
    curly,
    join,
    parent_name,
    quoted,
    usage_error,
)
from linuxops_env.host.sim.programs.files.modes import apply_mode
from linuxops_env.host.sim.programs.files.removing import Removal
from linuxops_env.host.sim.programs.files.targets import TARGET_OPTIONS, Backups, pair_operands
from linuxops_env.host.sim.programs.files.walk import Node

_REPLACING = "f|force i|interactive n|no-clobber u|update strip-trailing-slashes Z"
_CP = Options(
    f"{TARGET_OPTIONS} {_REPLACING} a|archive attributes-only copy-contents d H l|link "
    "L|dereference P|no-dereference p preserve=? no-preserve= parents r|R|recursive reflink=? "
    "remove-destination sparse= s|symbolic-link x|one-file-system context=?",
    complete=True,
)
_MV = Options(f"{TARGET_OPTIONS} {_REPLACING} context", complete=True)
_INSTALL = Options(
    f"{TARGET_OPTIONS} c C|compare d|directory D g|group= m|mode= o|owner= p|preserve-timestamps "
    "s|strip strip-program= preserve-context Z context=?",
    complete=True,
)
_ATTRIBUTES: Final = ("mode", "timestamps", "ownership", "links", "context", "xattr", "all")
_METHODS: Final = {"l": "hard", "s": "symbolic", "attributes-only": "attributes"}
_EXISTING: Final = {"n": "keep", "i": "ask"}


def _preserved(process: Process, options: Parsed) -> frozenset[str]:
    kept: frozenset[str] = frozenset()
    for key, value in options.given:
        if value and key in ("preserve", "no-preserve"):
            words = {choose(process, f"--{key}", word, _ATTRIBUTES) for word in value.split(",")}
            named = EVERYTHING if "all" in words else words
            kept = kept | named if key == "preserve" else kept - named
        elif key in ("p", "preserve"):
            kept |= EVERYTHING - {"links"}
        elif key in ("a", "d"):
            kept |= EVERYTHING if key == "a" else {"links"}
    return kept


def _backups(process: Process, options: Parsed) -> Backups:
    backups = Backups(process, options)
    if backups and options.last_of("n", "i") == "n":
        usage_error(process, "options --backup and --no-clobber are mutually exclusive")
    return backups


@command("/usr/bin/cp")
def cp(process: Process) -> int:
    options = _CP.parse(process)
    if "l" in options and "s" in options:
        usage_error(process, "cannot make both hard and symbolic links")
    if "copy-contents" in options or options.get("sparse") not in (None, "auto"):
        process.unsupported("--copy-contents or --sparse")
    if options.get("reflink") not in (None, "auto", "never"):
        process.unsupported("--reflink=always")
    recursive, preserve = "r" in options or "a" in options, _preserved(process, options)
    links = options.last_of("a", "d", "P", "H", "L")
    links = links or ("P" if recursive and "l" not in options else "L")
    copier = Copier(
        process,
        Failures(process),
        _backups(process, options),
        recursive=recursive,
        links=links if links in "HL" else "P",
        preserve=preserve,
        method=_METHODS.get(options.last_of(*_METHODS) or "", "copy"),
        existing=_EXISTING.get(options.last_of(*_EXISTING) or "", "overwrite"),
        force="f" in options,
        remove_first="remove-destination" in options,
        only_newer="u" in options,
        one_volume="x" in options,
        default_mode="mode" not in preserve
        and any("mode" in words or "all" in words for words in options.all("no-preserve")),
        verbose="v" in options,
    )
    for source, target in pair_operands(process, options):
        if "parents" in options:
            _copy_with_parents(copier, source, options.get("t") or options.operands[-1])
        elif source == target and copier.force and copier.backups and process.files.find(source):
            # The documented way to make a backup: cp --force --backup FILE FILE.
            backup, copier.backups = copier.backups, None
            copier.copy(source, backup.name_for(target))
            copier.backups = backup
        else:
            copier.copy(source, target)
    return copier.failures.status


def _copy_with_parents(copier: Copier, source: str, directory: str) -> None:
    process, files = copier.process, copier.process.files
    if not files.is_dir(directory):
        usage_error(process, "with --parents, the destination must be a directory")
    parts, parents = source.rstrip("/").split("/"), []
    try:
        for count in range(1, len(parts)):
            if not parts[count - 1]:
                continue
            prefix = "/".join(parts[:count])
            target = join(directory, prefix.lstrip("/"))
            with attempt("failed to get attributes of {}", prefix):
                model = files.stat(prefix)
            if not files.is_dir(target):
                with attempt("cannot make directory {}", target):
                    files.mkdir(target, 0o777 if copier.default_mode else model.permissions)
                if copier.verbose:
                    process.print(f"{prefix} -> {target}")
            parents.append((model, target))
        copier.copy(source, join(directory, source.lstrip("/")))
        for model, target in parents:
            copier.copy_attributes(model, target)
    except Refused as refusal:
        copier.failures.add(str(refusal))


@command("/usr/bin/mv")
def mv(process: Process) -> int:
    options, failures = _MV.parse(process), Failures(process)
    backups, made = _backups(process, options), set()
    for source, target in pair_operands(process, options):
        try:
            with attempt("cannot stat {}", source):
                inode = process.files.lstat(source)
            existing = existing_target(process.files, target)
            if existing is None and inode.is_dir:
                # To rename(2) a dangling `link/` is taken, though stat(2) finds nothing there.
                existing = process.files.find(target.rstrip("/"), follow=False)
            if existing and not _may_move_over(process, options, source, target, existing):
                continue
            if existing and not backups:
                if target in made:
                    raise Refused(
                        f"will not overwrite just-created {quoted(target)} with {quoted(source)}"
                    )
                require_same_kind(source, inode, target, existing)
            note = ""
            if existing and backups:
                with attempt("cannot backup {}", target):
                    note = f" (backup: {quoted(backups.make(target))})"
            if not _rename(process, source, target):
                _move_across(failures, Node(source, source, inode), target, "v" in options)
            elif "v" in options:
                process.print(f"renamed {quoted(source)} -> {quoted(target)}{note}")
            made.add(target)
        except Refused as refusal:
            failures.add(str(refusal))
    return failures.status


def _may_move_over(
    process: Process, options: Parsed, source: str, target: str, existing: Inode
) -> bool:
    inode, policy = process.files.lstat(source), options.last_of("f", "i", "n")
    if policy == "n":
        return False
    referent = process.files.find(source)
    if existing.ino in (inode.ino, referent and referent.ino):
        raise Refused(f"{quoted(source)} and {quoted(target)} are the same file")
    if "u" in options and not inode.is_dir and inode.mtime <= existing.mtime:
        return False
    return policy != "i" or confirm(process, f"mv: overwrite {quoted(target)}? ")


def _rename(process: Process, source: str, target: str) -> bool:
    """False if the target is on another volume."""
    with attempt("cannot move {} to {}", source, target):
        try:
            process.files.rename(source, target)
        except OSError as error:
            if error.errno == errno.EXDEV:
                return False
            if error.errno == errno.EINVAL:
                raise Refused(
                    f"cannot move {quoted(source)} to a subdirectory of itself, {quoted(target)}"
                ) from None
            raise
    return True


def _move_across(failures: Failures, top: Node, target: str, verbose: bool) -> None:
    process, files = failures.process, failures.process.files
    if existing := files.find(target, follow=False):
        what = "inter-device move failed: {} to {}; unable to remove target"
        with attempt(what, top.path, target):
            (files.rmdir if existing.is_dir else files.unlink)(target)
    copier = Copier(
        process, failures, recursive=True, links="P", preserve=EVERYTHING, verbose=verbose
    )
    if copier.copy(top.path, target):
        removal = Removal(process, verbose=verbose)
        removal.remove_tree(top)
        failures.status |= removal.status


def _meets_file(files: Files, path: str) -> bool:
    try:
        return not files.stat(path).is_dir
    except OSError as error:
        return error.errno == errno.ENOTDIR


class _Installation(Failures):
    def __init__(self, process: Process, options: Parsed) -> None:
        super().__init__(process)
        self.options, self.spec = options, options.get("m") or "755"
        self.verbose = "creating directory" if "v" in options else ""
        if apply_mode(self.spec, 0, is_dir=False) is None:
            process.die(f"invalid mode {curly(self.spec)}")
        accounts, user, group = process.machine.accounts, options.get("o"), options.get("g")
        self.uid, self.gid = accounts.uid(user or ""), accounts.gid(group or "")
        if user is not None and self.uid is None:
            process.die(f"invalid user {curly(user)}")
        if group is not None and self.gid is None:
            process.die(f"invalid group {curly(group)}")

    def make_parents(self, path: str) -> bool:
        try:
            make_parents(self.process, path, 0o022, verbose=self.verbose)
        except OSError as error:
            self.add(f"cannot create directory {curly(error.filename)}", error)
            return False
        return True

    def directory(self, path: str) -> None:
        files = self.process.files
        if not self.make_parents(path):
            return
        if not files.is_dir(path):
            try:
                files.mkdir(path, 0o700)
                if self.verbose:
                    self.process.print(f"install: {self.verbose} {quoted(path)}")
            except OSError as error:
                # GNU goes on to set the mode, and reports that failure unless a file is in the way.
                if error.errno == errno.ENOENT or _meets_file(files, path):
                    self.add(f"cannot create directory {curly(path)}", error)
                    return
        what = "cannot change permissions of"
        try:
            if (self.uid, self.gid) != (None, None):
                what = "cannot change owner and permissions of"
                files.chown(path, self.uid, self.gid)
            kept = (
                files.stat(path).mode & (stat.S_ISUID | stat.S_ISGID) if "m" in self.options else 0
            )
            files.chmod(path, apply_mode(self.spec, kept, is_dir=True) or 0)
        except OSError as error:
            self.add(f"{what} {curly(path)}", error)

    def file(self, copier: Copier, source: str, target: str) -> None:
        files, mode = self.process.files, apply_mode(self.spec, 0, is_dir=False) or 0
        if files.is_dir(source):
            self.add(f"omitting directory {quoted(source)}")
            return
        if ("C" in self.options and self._is_current(source, target, mode)) or not copier.copy(
            source, target
        ):
            return
        try:
            if (self.uid, self.gid) != (None, None):
                with attempt("cannot change ownership of {}", target):
                    files.chmod(target, 0o600)
                    files.chown(target, self.uid, self.gid)
            with attempt("cannot change permissions of {}", target):
                files.chmod(target, mode)
        except Refused as refusal:
            self.add(str(refusal))

    def _is_current(self, source: str, target: str, mode: int) -> bool:
        files, cred = self.process.files, self.process.cred
        new, old = files.find(source), files.find(target, follow=False)
        uid = cred.uid if self.uid is None else self.uid
        gid = cred.gid if self.gid is None else self.gid
        return (
            new is not None
            and old is not None
            and (old.mode, old.uid, old.gid, old.size) == (stat.S_IFREG | mode, uid, gid, new.size)
            and files.read(source) == files.read(target)
        )


@command("/usr/bin/install")
def install(process: Process) -> int:
    options = _INSTALL.parse(process)
    if "s" in options:
        process.unsupported("stripping a program")
    installation, paths = _Installation(process, options), options.operands
    if not paths:
        usage_error(process, "missing file operand")
    if "d" in options:
        for path in paths:
            installation.directory(path)
        return installation.status
    if "D" in options and ("t" in options or len(paths) == 2):
        directory = options.get("t") or parent_name(paths[1])
        if not installation.make_parents(join(directory, base_name(paths[0]))):
            return 1
    copier = Copier(
        process,
        installation,
        Backups(process, options),
        preserve=frozenset({"timestamps"} if "p" in options else ()),
        remove_first=True,
        verbose="v" in options,
    )
    for source, target in pair_operands(process, options):
        installation.file(copier, source, target)
    return installation.status
