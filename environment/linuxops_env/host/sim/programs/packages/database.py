"""What is installed, as the host's own status files say."""

import re
from collections.abc import Iterator, Mapping
from functools import cached_property, lru_cache
from typing import Final, NamedTuple

from linuxops_env.host.sim.kernel.files import decode
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.libc.patterns import compile_glob

DPKG: Final = "/var/lib/dpkg"
STATUS: Final = f"{DPKG}/status"
MARKS: Final = "/var/lib/apt/extended_states"
# Checksums of the packages' files that are neither programs nor configuration.
CHECKSUMS: Final = f"{DPKG}/info/stock.md5sums"
ARCHITECTURE: Final = "amd64"
# In the order that apt reads them.
RELATIONS: Final = (
    "Pre-Depends", "Depends", "Conflicts", "Breaks", "Recommends", "Suggests", "Replaces",
    "Enhances",
)  # fmt: skip
_MAX_BYTES: Final = 2**19
_UNKNOWN: Final = "unknown ok not-installed"


class Need(NamedTuple):
    """One name in a relation. With `has_other`, the next one would do as well."""

    name: str
    version: str
    has_other: bool


class Package(NamedTuple):
    """`text` is its paragraph, and is empty for a name that other packages only mention."""

    name: str
    text: str = ""
    fields: Mapping[str, str] = {"Status": _UNKNOWN}

    def get(self, key: str) -> str:
        return self.fields.get(key, "")

    @property
    def full_name(self) -> str:
        return f"{self.name}:{ARCHITECTURE}" if self.get("Multi-Arch") == "same" else self.name

    @property
    def version(self) -> str:
        return self.get("Version")

    @property
    def selection(self) -> str:
        return self.get("Status").partition(" ")[0]

    @property
    def summary(self) -> str:
        return self.get("Description").partition("\n")[0] or "(no description available)"

    @property
    def state_letters(self) -> str:
        return f"{self.selection[:1].replace('d', 'r')}{'i' if self.text else 'n'} "

    def needs(self, relation: str) -> Iterator[Need]:
        for group in filter(None, self.get(relation).split(",")):
            choices = group.split("|")
            for number, choice in enumerate(choices, 1):
                name, _, version = choice.strip().partition(" ")
                yield Need(name.partition(":")[0], version, number < len(choices))


def paragraphs(text: str) -> Iterator[tuple[str, dict[str, str]]]:
    for block in filter(str.strip, text.split("\n\n")):
        pairs = (field.partition(":") for field in re.split(r"\n(?! )", block.strip("\n")))
        yield block.strip("\n") + "\n", {key: value.lstrip(" ") for key, _, value in pairs}


class Database:
    def __init__(self, status: bytes) -> None:
        found = (Package(f.get("Package", ""), text, f) for text, f in paragraphs(decode(status)))
        self.installed = {p.name: p for p in sorted(found, key=lambda package: package.name)}

    @cached_property
    def known(self) -> Mapping[str, Package]:
        """With the names that only relations give."""
        mentioned = {
            need.name
            for package in self.installed.values()
            for relation in (*RELATIONS, "Provides")
            for need in package.needs(relation)
        }
        names = sorted({*mentioned, *self.installed})
        return {name: self.installed.get(name) or Package(name) for name in names}

    @cached_property
    def providers(self) -> Mapping[str, list[Package]]:
        found: dict[str, list[Package]] = {}
        for package in self.installed.values():
            for need in package.needs("Provides"):
                found.setdefault(need.name, []).append(package)
        return found

    def find(self, name: str) -> Package | None:
        plain, _, architecture = name.partition(":")
        if architecture not in ("", ARCHITECTURE, "all", "any"):
            return None
        return self.installed.get(plain) or self.known.get(plain)

    def matching(self, process: Process, pattern: str) -> list[Package]:
        if not is_glob(pattern):
            return list(filter(None, [self.find(pattern)]))
        process.machine.budget.spend(len(self.known) * (1 + len(pattern) // 16))
        matches = compile_glob(pattern.removesuffix(f":{ARCHITECTURE}"))
        return [package for name, package in self.known.items() if matches(name)]


_parsed = lru_cache(maxsize=4)(Database)


def is_glob(text: str) -> bool:
    return any(character in text for character in "*?[")


def _content(process: Process, path: str) -> bytes:
    inode = process.files.find(path)
    if inode is not None and inode.size > _MAX_BYTES:
        process.unsupported(f"{path} larger than {_MAX_BYTES >> 10} KiB")
    content = process.files.read(path) if inode else b""
    process.machine.budget.spend(len(content) >> 4)
    return content


def load(process: Process) -> Database:
    database = _parsed(_content(process, STATUS))
    for name, package in database.installed.items():
        if not (name and package.version and package.get("Status").endswith(" ok installed")):
            process.unsupported(f"a damaged or unfinished entry in {STATUS}")
    return database


def select(process: Process, package: Package, selection: str) -> None:
    before = f"Status: {package.selection} "
    edited = package.text.replace(before, f"Status: {selection} ", 1)
    process.machine.budget.spend(500)
    process.files.write(STATUS, process.files.read_text(STATUS).replace(package.text, edited, 1))


def automatic(process: Process) -> set[str]:
    """The packages that were installed only because another needs them."""
    marks = paragraphs(decode(_content(process, MARKS)))
    return {f.get("Package", "") for _, f in marks if f.get("Auto-Installed") == "1"}


def marks_text(names: set[str]) -> str:
    entry = "Package: {}\nArchitecture: " + ARCHITECTURE + "\nAuto-Installed: 1\n\n"
    return "".join(map(entry.format, sorted(names)))
