"""update-alternatives, on the groups in /var/lib/dpkg/alternatives."""

import re
from contextlib import suppress
from typing import Final, NamedTuple, NoReturn, Self

from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.registry import command

GROUPS: Final = "/var/lib/dpkg/alternatives"
LINKS: Final = "/etc/alternatives"
_MAX_BYTES: Final = 2**15
_OPERANDS: Final = {
    "--get-selections": 0, "--display": 1, "--query": 1, "--list": 1, "--auto": 1, "--set": 2,
    "--remove": 2, "--install": 4,
}  # fmt: skip


class Choice(NamedTuple):
    priority: int
    # The file for each of the group's followers, or "".
    followers: tuple[str, ...]


class Group(NamedTuple):
    """`followers` are the links that change with the main one, by name."""

    name: str
    mode: str
    link: str
    followers: dict[str, str]
    choices: dict[str, Choice]

    @classmethod
    def parse(cls, name: str, text: str) -> Self:
        """Raises ValueError or IndexError for a damaged file."""
        mode, link, *lines = text.split("\n")
        end = lines.index("")
        followers, choices = dict(zip(lines[:end:2], lines[1:end:2], strict=True)), {}
        at, size = end + 1, 2 + len(followers)
        while lines[at]:
            choices[lines[at]] = Choice(int(lines[at + 1]), tuple(lines[at + 2 : at + size]))
            at += size
        return cls(name, mode, link, followers, choices)

    def text(self) -> str:
        lines = [
            self.mode,
            self.link,
            *(word for pair in self.followers.items() for word in pair),
            "",
        ]
        for path, choice in sorted(self.choices.items()):
            lines += [path, str(choice.priority), *choice.followers]
        return "\n".join([*lines, "", ""])

    @property
    def best(self) -> str:
        return max(self.choices, key=lambda path: self.choices[path].priority, default="")

    def following(self, path: str) -> list[tuple[str, str]]:
        pairs = zip(self.followers, self.choices[path].followers, strict=False)
        return [(name, target) for name, target in pairs if target]


def _fail(process: Process, message: str) -> NoReturn:
    process.die(f"error: {message}", 2)


def _load(process: Process, name: str) -> Group:
    if "/" in name or process.files.find(f"{GROUPS}/{name}") is None:
        _fail(process, f"no alternatives for {name}")
    text = process.files.read(f"{GROUPS}/{name}", 0, _MAX_BYTES).decode(errors="replace")
    process.machine.budget.spend(len(text) >> 3)
    try:
        return Group.parse(name, text)
    except (ValueError, IndexError):
        process.unsupported(f"a damaged {GROUPS}/{name}")


def _current(process: Process, name: str) -> str:
    link = process.files.find(f"{LINKS}/{name}", follow=False)
    return link.target if link and link.is_link else ""


def _display(group: Group, current: str) -> list[str]:
    lines = [
        f"{group.name} - {group.mode} mode",
        f"  link best version is {group.best}",
        f"  link currently points to {current}" if current else "  link currently absent",
        f"  link {group.name} is {group.link}",
        *(f"  slave {name} is {link}" for name, link in group.followers.items()),
    ]
    for path, choice in group.choices.items():
        lines.append(f"{path} - priority {choice.priority}")
        lines += [f"  slave {name}: {target}" for name, target in group.following(path)]
    return lines


def _query(group: Group, current: str) -> list[str]:
    heading = ["Slaves:"] if group.followers else []
    lines = [f"Name: {group.name}", f"Link: {group.link}", *heading]
    lines += [f" {name} {link}" for name, link in group.followers.items()]
    lines += [f"Status: {group.mode}", f"Best: {group.best}", f"Value: {current or 'none'}"]
    for path, choice in group.choices.items():
        lines += ["", f"Alternative: {path}", f"Priority: {choice.priority}", *heading]
        lines += [f" {name} {target}" for name, target in group.following(path)]
    return lines


def _point(process: Process, name: str, link: str, target: str) -> None:
    for path, to in ((f"{LINKS}/{name}", target), (link, f"{LINKS}/{name}")):
        with suppress(FileNotFoundError):
            process.files.unlink(path)
        if target:
            process.files.symlink(to, path)


def _settle(process: Process, group: Group, chosen: str = "") -> None:
    """Store a group, and make its links agree with it."""
    current = _current(process, group.name)
    chosen = chosen or (current if group.mode == "manual" else group.best)
    present = process.files.find(group.link, follow=False)
    if present and not present.is_link and not current:
        process.unsupported(f"an alternative over the file {group.link}")
    with process.reporting(f"error: unable to create file '{GROUPS}/{group.name}.dpkg-tmp'", 2):
        process.files.write(f"{GROUPS}/{group.name}", group.text())
    if chosen == current:
        return
    _point(process, group.name, group.link, chosen)
    if not chosen:
        process.files.unlink(f"{GROUPS}/{group.name}")
        return
    process.print(
        f"{process.name}: using {chosen} to provide {group.link} ({group.name}) "
        f"in {group.mode} mode"
    )
    for name, target in group.following(chosen):
        if process.files.find(target):
            _point(process, name, group.followers[name], target)
        else:
            process.warn(
                f"warning: skip creation of {group.followers[name]} because associated file "
                f"{target} (of link group {group.name}) doesn't exist"
            )


def _install(process: Process, link: str, name: str, path: str, priority: str) -> None:
    if not re.fullmatch(r"-?[0-9]{1,9}", priority) or "/" in name or link[:1] + path[:1] != "//":
        process.unsupported("these operands of --install")
    if process.files.find(path) is None:
        _fail(process, f"alternative path {path} doesn't exist")
    exists = process.files.find(f"{GROUPS}/{name}")
    group = _load(process, name) if exists else Group(name, "auto", link, {}, {})
    group.choices[path] = Choice(int(priority), ("",) * len(group.followers))
    _settle(process, group)


@command("/usr/bin/update-alternatives")
def update_alternatives(process: Process) -> None:
    action, *operands = process.args or [""]
    if _OPERANDS.get(action) != len(operands):
        process.unsupported(f"this use of '{action}'")
    if action == "--install":
        return _install(process, *operands)
    if action == "--get-selections":
        for name in sorted(process.files.listdir(GROUPS)):
            process.print(f"{name:30} {_load(process, name).mode:8} {_current(process, name)}")
        return None
    group, path = _load(process, operands[0]), operands[-1]
    current = _current(process, group.name)
    if action == "--auto":
        return _settle(process, group._replace(mode="auto"))
    if action == "--remove":
        group.choices.pop(path, None)
        return _settle(process, group._replace(mode="auto") if path == current else group)
    if action == "--set":
        if path not in group.choices:
            _fail(process, f"alternative {path} for {group.name} not registered; not setting")
        return _settle(process, group._replace(mode="manual"), path)
    report = {"--display": _display, "--query": _query}.get(action)
    return process.print("\n".join(report(group, current) if report else group.choices))
