"""One run of git, before it has a repository: its settings, its options and who is running it."""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cache, cached_property
from typing import Final

from linuxops_env.host.formats.git.errors import (
    USAGE_STATUS,
    GitError,
    NotModelledError,
    fatal,
)
from linuxops_env.host.formats.git.objects import Person
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.libc.options import Options, Parsed
from linuxops_env.host.sim.programs.git.settings import Config, Setting, parse_settings
from linuxops_env.host.sim.programs.git.times import read_exact

SYSTEM_CONFIG: Final = "/etc/gitconfig"
_MAX_INCLUDES: Final = 10
_UNKNOWN: Final = """{role} identity unknown

*** Please tell me who you are.

Run

  git config --global user.email "you@example.com"
  git config --global user.name "Your Name"

to set your account's default identity.
Omit --global to set the identity only in this repository.

fatal: {problem}"""


class Arguments(Parsed):
    """`paths` are the words after `--`, and None if there is none."""

    def __init__(self, parsed: Parsed, paths: list[str] | None) -> None:
        super().__init__(parsed.given, parsed.operands)
        self.paths, self.words = paths, parsed.operands + (paths or [])

    def any(self, *keys: str) -> bool:
        return self.last_of(*keys) is not None

    def number(self, key: str, default: int) -> int:
        text = self.get(key)
        if text and not re.fullmatch(r"-?[0-9]{1,18}", text):
            raise GitError(f"error: option `{key}' expects a numerical value", USAGE_STATUS)
        return int(text) if text else default


@cache
def _options(spec: str) -> Options:
    return Options(spec, usage_status=USAGE_STATUS)


class Invocation:
    def __init__(self, process: Process, overrides: Sequence[Setting]) -> None:
        self.process, self.overrides = process, overrides
        self.files, self.budget = process.files, process.machine.budget

    def parse(self, spec: str, args: list[str]) -> Arguments:
        cut = args.index("--") if "--" in args else len(args)
        parsed = _options(spec).parse(self.process, args[:cut])
        return Arguments(parsed, args[cut + 1 :] if cut < len(args) else None)

    def expand_home(self, path: str) -> str:
        return self.process.env.get("HOME", "") + path[1:] if path.startswith("~/") else path

    @property
    def global_config(self) -> str:
        return self.process.env.get("GIT_CONFIG_GLOBAL") or self.expand_home("~/.gitconfig")

    def text_of(self, path: str) -> str:
        """Nothing if the file cannot be read."""
        with suppress(OSError):
            text = self.files.read_text(path)
            self.budget.spend(len(text) >> 1)
            return text
        return ""

    def settings_in(self, path: str, scope: str, shown: str = "", depth: int = 0) -> list[Setting]:
        if depth > _MAX_INCLUDES:
            raise fatal(f"exceeded maximum include depth ({_MAX_INCLUDES}) while including {path}")
        found = []
        for setting in parse_settings(self.text_of(path), shown or path, scope):
            found.append(setting)
            if setting.key.startswith("includeif."):
                raise NotModelledError("includeIf")
            if setting.key == "include.path" and setting.value:
                other = self.expand_home(setting.value)
                other = other if other.startswith("/") else f"{path.rpartition('/')[0]}/{other}"
                found += self.settings_in(other, scope, depth=depth + 1)
        return found

    @cached_property
    def outer_settings(self) -> list[Setting]:
        """Those that no repository can change."""
        return [
            *self.settings_in(SYSTEM_CONFIG, "system"),
            *self.settings_in(self.expand_home("~/.config/git/config"), "global"),
            *self.settings_in(self.global_config, "global"),
        ]

    @cached_property
    def config(self) -> Config:
        return Config([*self.outer_settings, *self.overrides])

    def advise(self, name: str, text: str) -> None:
        if self.config.flag(f"advice.{name}", True):
            self.process.eprint(text)

    def identity(self, role: str, *, strict: bool = True) -> Person:
        """The author or the committer. A reflog is not `strict`, and makes do with a guess."""
        process, config = self.process, self.config
        name, email, date = (
            process.env.get(f"GIT_{role.upper()}_{part}") for part in ("NAME", "EMAIL", "DATE")
        )
        user = next((u for u in process.machine.accounts.users if u.uid == process.cred.uid), None)
        email = email or config.get(f"{role}.email") or config.get("user.email")
        email, problem = email or process.env.get("EMAIL"), ""
        if not email:
            host = self.text_of("/etc/mailname").strip() or process.machine.hostname
            email = f"{user.name if user else 'unknown'}@{host}{'' if '.' in host else '.(none)'}"
            problem = f"unable to auto-detect email address (got '{email}')" * ("." not in host)
        name = name or config.get(f"{role}.name") or config.get("user.name")
        name = name or (user.gecos.partition(",")[0] if user else "")
        if not name:
            problem = problem or f"empty ident name (for <{email}>) not allowed"
        if problem and strict:
            raise GitError(_UNKNOWN.format(role=role.title(), problem=problem), 128)
        when = read_exact(date, process.now) if date else (int(process.now), 0)
        if when is None:
            raise fatal(f"invalid date format: {date}")
        name, email = (re.sub(r"[<>\n]", "", part).strip(" .,:;\"'") for part in (name, email))
        return Person(name or (user.name if user else "unknown"), email, *when)

    def replace_file(self, path: str, content: str | bytes) -> None:
        """Through a lock file, as git does, so that a stale lock stops it."""
        lock = f"{path}.lock"
        try:
            self.files.makedirs(path.rpartition("/")[0] or ".")
            inode = self.files.open(lock, exclusive=True)
        except FileExistsError:
            raise fatal(
                f"Unable to create '{lock}': File exists.\n\n"
                "Another git process seems to be running in this repository, e.g.\n"
                "an editor opened by 'git commit'. Please make sure all processes\n"
                "are terminated then try again. If it still fails, a git process\n"
                "may have crashed in this repository earlier:\n"
                "remove the file manually to continue."
            ) from None
        except OSError as error:
            raise fatal(f"Unable to create '{lock}': {error.strerror}") from None
        try:
            data = content.encode(errors="surrogateescape") if isinstance(content, str) else content
            self.files.write_at(inode, 0, data)
            self.files.rename(lock, path)
        except OSError:
            self.files.unlink(lock)
            raise
