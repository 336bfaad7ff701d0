"""How a log prints one commit: the named formats, and those with placeholders."""

import re
from functools import cached_property
from typing import Final, NamedTuple

from linuxops_env.host.formats.git.errors import NotModelledError, fatal
from linuxops_env.host.formats.git.objects import Commit, Person, body_of
from linuxops_env.host.formats.git.refs import HEADS, STASH, TAGS, Move, short_name
from linuxops_env.host.sim.kernel.files import decode
from linuxops_env.host.sim.programs.git.invocation import Arguments
from linuxops_env.host.sim.programs.git.repository import Repository
from linuxops_env.host.sim.programs.git.times import show_date

PRETTY_OPTIONS: Final = """
pretty=? format= oneline abbrev-commit no-abbrev-commit date= relative-date decorate=? no-decorate
parents no-notes
"""
_NAMED: Final = ("oneline", "short", "medium", "full", "fuller", "raw")
_PLACEHOLDER: Final = re.compile(
    r"%([-+ ]?)(x[0-9a-fA-F]{2}|[ac][nNeElLdDrtiIsh]|g[dDsne]|C(?:red|green|blue|reset|\([^)]*\))"
    r"|[<>]\([0-9]{1,4}(?:, *trunc)?\)|[HhTtPpsbBfdDNen%]|[<>wGSm(])"
)
_DATE_STYLES: Final = {
    "D": "rfc", "r": "relative", "t": "unix", "i": "iso", "I": "iso-strict", "s": "short",
    "h": "human",
}  # fmt: skip


class Visit(NamedTuple):
    """Where in a reflog a commit was met."""

    ref: str
    number: int
    move: Move


def indented(message: str) -> str:
    lines = message.strip("\n").split("\n") if message.strip() else []
    return "".join(f"    {line.rstrip().expandtabs()}\n" for line in lines)


class Pretty:
    """With `terminated`, a newline follows each commit; otherwise one stands between two."""

    def __init__(self, repo: Repository, given: Arguments) -> None:
        self._repo, self._given = repo, given
        last = given.last_of("pretty", "format", "oneline")
        chosen = given.get(last) if last else repo.config.get("format.pretty") or "medium"
        chosen = "oneline" if last == "oneline" else chosen or "medium" * (last == "pretty")
        self._date = given.get("date") or repo.config.get("log.date") or "default"
        self._date = "relative" if "relative-date" in given else self._date
        if chosen == "reference":
            chosen, self._date = "%h (%s, %ad)", given.get("date") or "short"
        self.name = chosen if chosen in _NAMED else None
        self.template = re.sub(r"^t?format:", "", chosen)
        if chosen in ("email", "mboxrd"):
            raise NotModelledError(f"the format {chosen}")
        if chosen and not self.name and self.template == chosen and "%" not in chosen:
            raise fatal(f"invalid --pretty format: {chosen}")
        self.terminated = chosen == "oneline" or not (self.name or chosen.startswith("format:"))
        self._abbreviates = given.last_of("oneline", "abbrev-commit", "no-abbrev-commit")
        self._decorate = (
            given.get("decorate") if "decorate" in given else repo.config.get("log.decorate")
        )
        if self._decorate in ("no", "auto", "false") or "no-decorate" in given:
            self._decorate = None

    def short(self, oid: str) -> str:
        length = 40 if "no-abbrev" in self._given else self._given.number("abbrev", 0)
        return self._repo.short(oid, length)

    def date(self, who: Person, style: str | None = None) -> str:
        self._repo.budget.spend(30)
        return show_date(who, style or self._date, self._repo.process.now)

    @cached_property
    def _labels(self) -> dict[str, list[str]]:
        repo, labels = self._repo, dict[str, list[str]]()
        current = repo.refs.target("HEAD")
        for name, oid in reversed(repo.refs.all().items()):
            label = name if self._decorate == "full" or name == STASH else short_name(name)
            found = labels.setdefault(repo.store.peel(oid) or oid, [])
            if name == current:
                found.insert(0, f"HEAD -> {label}")
            elif name == STASH or name.startswith((HEADS, TAGS, "refs/remotes/")):
                found.append(f"tag: {label}" if name.startswith(TAGS) else label)
        if current == "HEAD" and repo.head:
            labels.setdefault(repo.head, []).insert(0, "HEAD")
        return labels

    def _decoration(self, oid: str) -> str:
        return f" ({', '.join(self._labels[oid])})" if self._labels.get(oid) else ""

    def _selector(self, visit: Visit, *, short: bool = False) -> str:
        dated = self._given.any("date", "relative-date")
        which = self.date(visit.move.who) if dated else visit.number
        return f"{short_name(visit.ref) if short else visit.ref}@{{{which}}}"

    def person_lines(self, role: str, who: Person) -> str:
        """For the author of a commit or the maker of a tag."""
        if self.name == "fuller":
            return f"{role + ':':12}{who.address}\n{role + 'Date:':12}{self.date(who)}\n"
        return f"{role}: {who.address}\n" + f"Date:   {self.date(who)}\n" * (self.name == "medium")

    def show(self, oid: str, visit: Visit | None = None, against: str | None = None) -> str:
        """Without the newline that `terminated` asks for."""
        commit = self._repo.store.commit(oid)
        self._repo.budget.spend(20 + len(self.template))
        if self.name is None:
            return self._expand(oid, commit, visit)
        name = self.short if self._abbreviates in ("oneline", "abbrev-commit") else str
        title = " ".join(map(name, [oid, *(commit.parents if "parents" in self._given else ())]))
        title += f" (from {name(against)})" if against else ""
        title += "" if self._decorate is None else self._decoration(oid)
        if self.name == "oneline":
            said = f"{self._selector(visit)}: {visit.move.message}" if visit else commit.subject
            return f"{title} {said}"
        text = f"commit {title}\n"
        if visit:
            text += f"Reflog: {self._selector(visit)} ({visit.move.who.address})\n"
            text += f"Reflog message: {visit.move.message}\n"
        if self.name == "raw":
            text += decode(self._repo.store.read(oid)[1]).partition("\n\n")[0] + "\n"
        else:
            text += f"Merge: {' '.join(map(self.short, commit.parents))}\n" * (
                len(commit.parents) > 1
            )
            text += self.person_lines("Author", commit.author)
            if self.name.startswith("full"):
                text += self.person_lines("Commit", commit.committer)
        body = indented(
            commit.message.partition("\n\n")[0] if self.name == "short" else commit.message
        )
        return text + "\n" * bool(body) + body

    def _expand(self, oid: str, commit: Commit, visit: Visit | None) -> str:
        text, at, column = "", 0, ""
        for found in _PLACEHOLDER.finditer(self.template):
            text, at, (magic, code) = (
                text + self.template[at : found.start()],
                found.end(),
                found.groups(),
            )
            if code.startswith(("<(", ">(")):
                column = code
            elif not code.startswith("C"):
                value = self._value(code, oid, commit, visit)
                if column and code != "%":
                    width = int(re.sub(r"\D", "", column))
                    if "trunc" in column and len(value) > width:
                        value = value[: max(0, width - 2)] + ".."
                    value, column = (value.ljust if column[0] == "<" else value.rjust)(width), ""
                text = text.rstrip("\n") if magic == "-" and not value else text
                text += {"+": "\n", " ": " "}.get(magic, "") * bool(value) + value
                self._repo.budget.spend_bytes(len(text))
        return text + self.template[at:]

    def _value(self, code: str, oid: str, commit: Commit, visit: Visit | None) -> str:
        if code[0] in "ac":
            who = commit.author if code[0] == "a" else commit.committer
            parts = {"n": who.name, "e": who.email, "l": who.email.partition("@")[0]}
            found = parts.get(code[1].lower())
            return self.date(who, _DATE_STYLES.get(code[1])) if found is None else found
        if code[0] == "g":
            if visit is None or code[1] in "dD":
                return self._selector(visit, short=code[1] == "d") if visit else ""
            move = visit.move
            return {"s": move.message, "n": move.who.name, "e": move.who.email}[code[1]]
        if code in "HhTtPp":
            ids = {"h": [oid], "t": [commit.tree], "p": commit.parents}[code.lower()]
            return " ".join(ids if code.isupper() else map(self.short, ids))
        if code in "dD":
            return self._decoration(oid) if code == "d" else self._decoration(oid)[2:-1]
        if code[0] == "x":
            return decode(bytes.fromhex(code[1:]))
        if code == "f":
            return "-".join(re.findall(r"[A-Za-z0-9._]+", commit.subject)).rstrip(".-")
        texts = {"s": commit.subject, "b": body_of(commit.message), "B": commit.message}
        texts |= {"n": "\n", "%": "%", "N": "", "e": ""}
        if code not in texts:
            raise NotModelledError(f"the placeholder %{code}")
        return texts[code]
