"""What apt and apt-cache can say. With no package lists, they know only what is installed."""

from typing import Final

from linuxops_env.host.sim.libc.patterns import compile_regex
from linuxops_env.host.sim.programs.packages import database
from linuxops_env.host.sim.programs.packages.apt_request import Request
from linuxops_env.host.sim.programs.packages.database import RELATIONS, STATUS, Package

_SHOWN_FIRST: Final = (
    "Package", "Version", "Status", "Priority", "Essential", "Section", "Source", "Maintainer",
    "Installed-Size", "Provides", "Pre-Depends", "Depends", "Recommends", "Suggests", "Conflicts",
    "Breaks", "Replaces", "Enhances", "Homepage",
)  # fmt: skip
_LEFT_OUT: Final = ("Architecture", "Multi-Arch", "Conffiles", "Description")


def _entry(package: Package) -> str:
    return f"{package.name}/now {package.version} {package.get('Architecture')} [installed,local]"


def listing(request: Request) -> None:
    request.say("Listing...")
    if any(name.startswith(("?", "~")) for name in request.names):
        request.process.unsupported("search patterns")
    process, options = request.process, request.options
    hidden = database.automatic(process) if "manual-installed" in options else set()
    found = (p for name in request.names or ["*"] for p in request.packages.matching(process, name))
    entries = {_entry(package) for package in found if package.text and package.name not in hidden}
    for entry in () if "upgradable" in options else sorted(entries):
        process.print(entry + "\n" * ("a" in options))


def _size(kib: str) -> str:
    size = float(kib if kib.isdecimal() and len(kib) < 12 else 0) * 1024
    for unit in ("", "k", "M", "G"):
        if unit and size < 100:
            return f"{size:.1f} {unit}B"
        if size < 10000:
            break
        size /= 1000
    return f"{size:.0f} {unit}B"


def show(request: Request) -> None:
    process = request.process
    automatic = database.automatic(process)
    for package in request.named():
        if process.name != "apt":
            process.write(f"{package.text}\n" if package.text else "")
        elif not package.text:
            process.print(f"Package: {package.name}\nState: not a real package (virtual)")
        else:
            fields = {key: package.get(key) for key in (*_SHOWN_FIRST, *package.fields)}
            fields = {key: value for key, value in fields.items() if key not in _LEFT_OUT} | {
                "Installed-Size": _size(package.get("Installed-Size")),
                "Download-Size": "unknown",
                "APT-Manual-Installed": "no" if package.name in automatic else "yes",
                "APT-Sources": STATUS,
                "Description": package.get("Description"),
            }
            process.print("".join(f"{key}: {value}\n" for key, value in fields.items() if value))


def policy(request: Request) -> None:
    process = request.process
    if not request.names:
        process.print(f"Package files:\n 100 {STATUS}\n     release a=now\nPinned packages:")
    for name in request.names:
        for package in request.packages.matching(process, name):
            version = package.version or "(none)"
            process.print(
                f"{package.name}:\n  Installed: {version}\n  Candidate: {version}\n  Version table:"
            )
            if package.text:
                process.print(f" *** {version} 100\n        100 {STATUS}")


def search(request: Request) -> None:
    process, is_apt = request.process, request.process.name == "apt"
    if not request.names:
        request.fail("You must give at least one search pattern")
    found = list(request.packages.installed.values())
    for word in request.names:
        process.machine.budget.spend(10 * len(found))
        regex = compile_regex(process, word, extended=True, ignore_case=True)
        by_text = "n" not in request.options
        found = [p for p in found if regex.search(p.name) or (by_text and regex.search(p.summary))]
    if is_apt:
        request.say("Sorting...\nFull Text Search...")
    for p in found:
        process.print(f"{_entry(p)}\n  {p.summary}\n" if is_apt else f"{p.name} - {p.summary}")


def depends(request: Request) -> None:
    process, packages = request.process, request.packages
    for package in request.named():
        process.print(package.name if package.text else f"<{package.name}>")
        for relation in RELATIONS:
            for need in package.needs(relation):
                process.machine.budget.spend(5)
                name = need.name if need.name in packages.installed else f"<{need.name}>"
                version = f" {need.version}" if need.version and process.name == "apt" else ""
                label = relation.replace("-", "")
                process.print(f" {'|' if need.has_other else ' '}{label}: {name}{version}")
                for provider in packages.providers.get(need.name, ()):
                    if provider is not package or relation not in ("Conflicts", "Breaks"):
                        process.print(f"    {provider.name}")


def reverse_depends(request: Request) -> None:
    process = request.process
    for package in request.named():
        process.print(f"{package.name}\nReverse Depends:")
        for other in request.packages.installed.values():
            process.machine.budget.spend(20 + (len(other.text) >> 4))
            for relation in RELATIONS:
                for need in other.needs(relation):
                    if need.name == package.name:
                        line = other.name
                        if process.name == "apt":
                            line = f"{relation.replace('-', '')}: {line} {need.version}".rstrip()
                        process.print(f" {'|' if need.has_other else ' '}{line}")


def names(request: Request) -> None:
    for name in request.packages.installed:
        if name.startswith("".join(request.names[:1])):
            request.process.print(name)


def madison(request: Request) -> None:
    """It lists the versions in the package lists, and there are none."""
