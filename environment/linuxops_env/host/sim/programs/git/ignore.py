"""The rules of .gitignore files."""

import re
from typing import NamedTuple

from linuxops_env.host.sim.libc.patterns import glob_match
from linuxops_env.host.sim.programs.git.repository import Repository


class Rule(NamedTuple):
    text: str
    source: str
    line: int
    # The pattern's parts, from the top of the work tree. A literal part is escaped.
    parts: tuple[str, ...]

    @property
    def ignores(self) -> bool:
        return not self.text.startswith("!")

    def matches(self, names: list[str], is_dir: bool) -> bool:
        reached = {0}
        for part in self.parts:
            if part == "**":
                reached = set(range(min(reached), len(names) + 1))
            else:
                reached = {n + 1 for n in reached if n < len(names) and glob_match(part, names[n])}
            if not reached:
                return False
        return len(names) in reached and (is_dir or not self.text.endswith("/"))


def parse_rules(text: str, source: str, folder: str = "") -> list[Rule]:
    rules, base = [], [re.sub(r"[*?\[\\]", r"\\\g<0>", name) for name in folder.split("/") if name]
    for number, line in enumerate(text.replace("\r\n", "\n").split("\n"), 1):
        line = line if line.endswith("\\ ") else line.rstrip(" ")
        pattern = line.removeprefix("!").removesuffix("/")
        if pattern and not line.startswith("#"):
            parts = pattern.lstrip("/").split("/") if "/" in pattern else ["**", pattern]
            parts += ["*"] * (parts[-1] == "**")
            rules.append(Rule(line, source, number, (*base, *parts)))
    return rules


class Ignores:
    def __init__(self, repo: Repository) -> None:
        self._repo = repo
        own = repo.expand_home(repo.config.get("core.excludesfile") or "~/.config/git/ignore")
        self._outer = parse_rules(repo.text_of(own), own)
        self._outer += parse_rules(repo.text_of(repo.path("info/exclude")), ".git/info/exclude")
        self._rules: dict[str, list[Rule]] = {}
        self._decided: dict[str, Rule | None] = {}

    def rule_for(self, path: str, is_dir: bool = False) -> Rule | None:
        """The rule that decides. Nothing below an ignored directory can be let back in."""
        names, rules, rule = path.split("/"), self._outer, None
        for depth in range(len(names)):
            folder, here = "/".join(names[:depth]), "/".join(names[: depth + 1])
            if folder not in self._rules:
                source = f"{folder}/.gitignore".lstrip("/")
                text = self._repo.text_of(f"{self._repo.work_tree}/{source}")
                self._rules[folder] = rules + parse_rules(text, source, folder)
            rules = self._rules[folder]
            if here not in self._decided:
                self._repo.budget.spend(2 + len(rules) * (depth + 2))
                kind, parts = is_dir or here != path, names[: depth + 1]
                self._decided[here] = next((r for r in rules[::-1] if r.matches(parts, kind)), None)
            rule = self._decided[here]
            if rule and rule.ignores:
                break
        return rule

    def ignores(self, path: str, is_dir: bool = False) -> bool:
        rule = self.rule_for(path, is_dir)
        return rule is not None and rule.ignores
