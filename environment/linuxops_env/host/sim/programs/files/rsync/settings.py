"""rsync's options and filter rules."""

import re
from typing import Final, NamedTuple, NoReturn

from linuxops_env.host.sim.kernel.accounts import read_accounts
from linuxops_env.host.sim.kernel.budget import Budget
from linuxops_env.host.sim.kernel.files import decode
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.routines import ProgramExit
from linuxops_env.host.sim.libc.options import Options
from linuxops_env.host.sim.libc.patterns import glob_match
from linuxops_env.host.sim.programs.files.modes import apply_mode

VERSION: Final = "3.5.0"
_SWITCHES: Final = {
    "r": "recursive", "l": "links", "p": "perms", "t": "times", "g": "group", "o": "owner",
    "D": "devices", "d": "dirs", "R": "relative", "H": "hard-links", "A": "acls", "X": "xattrs",
    "c": "checksum", "W": "whole-file", "z": "compress",
}  # fmt: skip
_OPTIONS: Final = Options(
    " ".join(f"{key}|{name} no-{key}|no-{name}" for key, name in _SWITCHES.items())
    + """ a|archive v|verbose q|quiet n|dry-run i|itemize-changes h|human-readable u|update
    b|backup backup-dir= suffix= L|copy-links K|keep-dirlinks E|executability O|omit-dir-times
    J|omit-link-times S|sparse x|one-file-system I|ignore-times m|prune-empty-dirs P progress
    no-progress partial inplace size-only existing|ignore-non-existing ignore-existing mkpath
    delete del|delete-during delete-before delete-after delete-delay delete-excluded force
    max-delete= ignore-errors ignore-missing-args remove-source-files exclude= include= f|filter=
    exclude-from= include-from= files-from= 0|from0 C|cvs-exclude max-size= min-size= link-dest=
    compare-dest= chmod= chown= numeric-ids stats info= out-format= list-only modify-window=
    bwlimit= timeout= e|rsh= compress-level= no-inc-recursive|no-i-r specials delay-updates
    s|secluded-args|protect-args fsync T|temp-dir= partial-dir="""
)
_FAILURES: Final = {
    1: "syntax or usage error",
    2: "protocol incompatibility",
    3: "errors selecting input/output files, dirs",
    11: "error in file IO",
    12: "error in rsync protocol data stream",
    23: "some files/attrs were not transferred (see previous errors)",
    25: "the --max-delete limit stopped deletions",
    255: "unexplained error",
}
_RULE_NAMES: Final = {
    "exclude": "-", "include": "+", "protect": "P", "risk": "R", "hide": "H", "show": "S",
    "merge": ".",
}  # fmt: skip
_INFO: Final = re.compile("(progress|stats|name|del|flist|all|none)([0-9]?)")
_DELETIONS: Final = ("del", "delete-before", "delete-after", "delete-delay", "delete-excluded")
_TOKEN: Final = re.compile(r"\*+|\[[!^]?\]?[^\]]*+\]|\\?.", re.DOTALL)


def give_up(process: Process, status: int, place: str, role: str) -> NoReturn:
    """rsync names the line of its source at which it stopped."""
    process.eprint(
        f"rsync error: {_FAILURES[status]} (code {status}) at {place} [{role}={VERSION}]"
    )
    raise ProgramExit(status)


def _misused(process: Process, message: str) -> NoReturn:
    process.warn(message)
    give_up(process, 1, "main.c(1886)", "client")


def _spans(budget: Budget, pattern: str, path: str, starts: set[int]) -> bool:
    """Whether the pattern leads from one of the starts to the end. Only `**` passes a slash."""
    places = starts
    for token in _TOKEN.findall(pattern):
        budget.spend(1 + len(path))
        if token.startswith("**"):
            places = set(range(min(places, default=len(path) + 1), len(path) + 1))
        elif token == "*":
            for at, char in enumerate(path):
                places |= {at + 1} if at in places and char != "/" else set()
        else:
            letters = ((at, path[at]) for at in places if at < len(path))
            places = {
                at + 1 for at, c in letters if (c != "/" or token == c) and glob_match(token, c)
            }
    return len(path) in places


class Rule(NamedTuple):
    action: str
    pattern: str

    def matches(self, budget: Budget, name: str, is_dir: bool) -> bool:
        pattern = self.pattern.removesuffix("/")
        if pattern != self.pattern and not is_dir:
            return False
        is_anchored, pattern = pattern.startswith("/"), pattern.removeprefix("/")
        if "**" in pattern:
            name += "/" * (is_dir and pattern.endswith("/***"))
            name = "/" * (pattern.startswith("**") and not is_anchored) + name
            inner = {at + 1 for at, char in enumerate(name) if char == "/" and not is_anchored}
            return _spans(budget, pattern, name, {0} | inner)
        wanted, parts = pattern.split("/"), name.split("/")
        budget.spend(1 + len(wanted))
        if len(parts) < len(wanted) or (is_anchored and len(parts) > len(wanted)):
            return False
        return all(map(glob_match, wanted, parts[-len(wanted) :]))


class Settings:
    """`on` has the letters of the switches that are in force."""

    def __init__(self, process: Process) -> None:
        self.process = process
        # The files as each end sees them, which differ if one end is reached by ssh.
        self.source = self.target = process.files
        self.pulls = self.pushes = False
        self.given = given = _OPTIONS.parse(process)
        self.on = set("dR") if "files-from" in given else set()
        self.rules: list[Rule] = []
        for key, value in given.given:
            self._take(key, value)
        self.is_dry, self.lists = "n" in given, "list-only" in given or len(given.operands) == 1
        self.deletes = bool(given.last_of("delete", *_DELETIONS))
        if self.deletes and not self.on & set("rd"):
            _misused(process, "--delete does not work without --recursive (-r) or --dirs (-d).")
        self.info = self._info()
        self.itemizes = len(given.all("i"))
        self.sizes = self._size("min-size", 0), self._size("max-size", 2**63)
        self.window, self.max_delete = (
            self._size("modify-window", 0),
            self._size("max-delete", 2**63),
        )
        self.modes = ",".join(given.all("chmod")).split(",") if "chmod" in given else []
        if any(
            apply_mode(re.sub("^[DF]", "", spec), 0, is_dir=False) is None for spec in self.modes
        ):
            _misused(process, f"Invalid argument passed to --chmod ({given.get('chmod')})")
        self.uid, self.gid = self._owner()

    def _take(self, key: str, value: str) -> None:
        if key == "a":
            self.on |= set("lptgoD" if "files-from" in self.given else "rlptgoD")
        elif key in _SWITCHES:
            self.on |= {key, "p"} if key == "A" else {key}
        elif key.removeprefix("no-") in _SWITCHES:
            self.on.discard(key[3:])
        elif key in ("exclude", "include"):
            self._add_pattern(_RULE_NAMES[key], value)
        elif key in ("exclude-from", "include-from"):
            for line in self._rule_file(value, key[:7]):
                self._add_pattern(_RULE_NAMES[key[:7]], line)
        elif key == "f":
            action, pattern = self._rule(value)
            lines = self._rule_file(pattern, "exclude") if action == "." else [value]
            self.rules += map(self._rule, lines)
            if any(rule.action == "." for rule in self.rules):
                self.process.unsupported("a merge rule in a merged file")
        elif key == "C":
            self.process.unsupported("option -C")

    def _add_pattern(self, action: str, text: str) -> None:
        is_marked = text[:2] in ("- ", "+ ")
        self.rules.append(Rule(text[0], text[2:]) if is_marked else Rule(action, text))

    def _rule(self, text: str) -> Rule:
        word, *pattern = re.split("[ _]", text, maxsplit=1)
        if not pattern or _RULE_NAMES.get(word, word) not in _RULE_NAMES.values():
            self.process.unsupported(f"the filter rule {text!r}")
        return Rule(_RULE_NAMES.get(word, word), pattern[0])

    def lines_of(self, path: str) -> list[str]:
        text = decode(self.process.read_operand(path))
        self.process.machine.budget.spend(len(text) >> 2)
        if "0" in self.given:
            return [line for line in text.split("\0") if line]
        return [line for line in re.split("[\r\n]", text) if line and line[0] not in "#;"]

    def _rule_file(self, path: str, kind: str) -> list[str]:
        try:
            return self.lines_of(path)
        except OSError as error:
            self.process.warn(f"[client] failed to open {kind} file {path}: {reason(error)}")
            give_up(self.process, 11, "exclude.c(1719)", "client")

    def _info(self) -> dict[str, int]:
        given = self.given
        info = dict.fromkeys(("name", "del", "flist", "stats"), min(1, len(given.all("v"))))
        info["progress"] = int(given.last_of("P", "progress", "no-progress") in ("P", "progress"))
        if info["progress"]:
            info["name"] = info["flist"] = 1
        if "stats" in given:
            info["stats"] = 2
        if given.last_of("i", "out-format"):
            info["name"] = info["del"] = 1
        for word in ",".join(given.all("info")).lower().split(",") if "info" in given else ():
            match = _INFO.fullmatch(word)
            if match is None or match[1] == "all":
                self.process.unsupported(f"--info={word}")
            info |= dict.fromkeys(info, 0) if word == "none" else {match[1]: int(match[2] or 1)}
        if len(given.all("v")) > 2:
            self.process.unsupported("-vvv")
        info["name"] = 2 if len(given.all("v")) == 2 else info["name"]
        return dict.fromkeys(info, 0) if "q" in given else info

    def _size(self, key: str, default: int) -> int:
        text = self.given.get(key)
        if text is None:
            return default
        match = re.fullmatch(r"([0-9]{1,18}(?:\.[0-9]{1,9})?)([bkmgt]?)(b|ib)?", text.lower())
        if match is None:
            _misused(self.process, f"--{key}={text} is invalid")
        return int(float(match[1]) * (1000 if match[3] == "b" else 1024) ** "bkmgt".index(match[2]))

    def _owner(self) -> tuple[int | None, int | None]:
        user, _, group = (self.given.get("chown") or "").partition(":")
        if not (user or group):
            return None, None
        accounts = read_accounts(self.process.files)
        uid, gid = accounts.uid(user) if user else None, accounts.gid(group) if group else None
        for kind, letter, name, found in (("user", "o", user, uid), ("group", "g", group, gid)):
            if name and found is None:
                self.process.eprint(f"Unknown --{kind}map name on receiver: {name}")
            self.on |= {letter} if name and f"no-{letter}" not in self.given else set()
        return uid, gid

    def mode_for(self, permissions: int, is_dir: bool) -> int:
        for spec in self.modes:
            if spec[:1] != "DF"[is_dir]:
                changed = apply_mode(
                    spec.lstrip("DF"), permissions, is_dir=is_dir, umask=self.process.files.umask
                )
                permissions = permissions if changed is None else changed
        return permissions

    def is_excluded(self, name: str, is_dir: bool, *, on_receiver: bool = False) -> bool:
        actions = "-+HS"
        if on_receiver:
            actions = "PR" if "delete-excluded" in self.given else "-+PR"
        budget = self.process.machine.budget
        budget.spend(len(self.rules) >> 2)
        for rule in self.rules:
            if rule.action in actions and rule.matches(budget, name, is_dir):
                return rule.action in "-HP"
        return False


def reason(error: OSError) -> str:
    return f"{error.strerror} ({error.errno})"
