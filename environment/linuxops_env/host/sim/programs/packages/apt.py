"""apt, apt-get, apt-cache and apt-mark, on a host whose package lists were never fetched."""

from collections.abc import Callable, Mapping
from typing import Final

from linuxops_env.host.formats.acl import WRITE
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.kernel.resolver import resolve
from linuxops_env.host.sim.libc.options import Options
from linuxops_env.host.sim.programs.packages import apt_queries, catalog, database
from linuxops_env.host.sim.programs.packages.apt_request import Request
from linuxops_env.host.sim.programs.packages.database import Package

_OPTIONS: Final = Options(
    "y|yes|assume-yes assume-no q quiet=? s|simulate|dry-run|just-print|no-act f|fix-broken "
    "m|fix-missing d|download-only u|show-upgraded V|verbose-versions o|option= v|version "
    "reinstall only-upgrade no-upgrade purge auto-remove|autoremove no-install-recommends "
    "no-install-suggests allow-unauthenticated allow-downgrades allow-releaseinfo-change "
    "allow-change-held-packages with-new-pkgs force-yes installed upgradable|upgradeable "
    "manual-installed a|all-versions n|names-only"
)
_LISTS: Final = "/var/lib/apt/lists"
_ARCHIVES: Final = "/var/cache/apt/archives"
_FRONTEND_LOCK: Final = f"{database.DPKG}/lock-frontend"
_NO_CHANGE: Final = "0 upgraded, 0 newly installed, 0 to remove and 0 not upgraded."
_RETRIES: Final = 3
_UNMODELLED: Final = (
    "source", "build-dep", "satisfy", "download", "changelog", "edit-sources", "dselect-upgrade",
    "indextargets", "showsrc", "showpkg", "stats", "dump", "dumpavail", "unmet", "dotty",
    "gencaches", "minimize-manual", "showinstall", "help", "moo",
)  # fmt: skip
_Verb = Callable[[Request], None]


def _may_lock(request: Request, path: str, failure: str = "") -> bool:
    files, directory = request.process.files, path.rpartition("/")[0]
    if files.access(path if files.find(path) else directory, WRITE):
        return True
    reason = "13: Permission denied" if files.find(directory) else "2: No such file or directory"
    request.error(f"Could not open lock file {path} - open ({reason})")
    request.error(failure or f"Unable to lock directory {directory}/")
    return False


def _lock_frontend(request: Request) -> None:
    failure = f"Unable to acquire the dpkg frontend lock ({_FRONTEND_LOCK}), are you root?"
    if "s" not in request.options and not _may_lock(request, _FRONTEND_LOCK, failure):
        request.fail()


def _update(request: Request) -> None:
    process = request.process
    if not _may_lock(request, f"{_LISTS}/lock"):
        return request.say("Reading package lists...")
    sources, failures = request.sources(), dict[str, str]()
    for uri, _ in sources:
        scheme, _, rest = uri.partition("://")
        host = rest.partition("/")[0].rpartition("@")[2].partition(":")[0]
        if scheme not in ("http", "https") or resolve(process.files, host):
            process.unsupported(f"fetching from {uri}")
        failures[uri] = f"Temporary failure resolving '{host}'"
    for attempt in range(_RETRIES + 1):
        for number, (uri, suite) in enumerate(sources, 1):
            item = f"{number} {uri} {suite} InRelease"
            request.say(f"Ign:{item}" if attempt < _RETRIES else f"Err:{item}\n  {failures[uri]}")
    for uri, suite in sources:
        place = suite if suite.endswith("/") else f"dists/{suite}/"
        request.warn(f"Failed to fetch {uri}/{place}InRelease  {failures[uri]}")
    if sources:
        request.warn(
            "Some index files failed to download. They have been ignored, or old ones used instead."
        )
    if process.name != "apt":
        return request.say("Reading package lists...")
    request.read_state()
    return request.say("All packages are up to date.")


def _locate(request: Request, name: str) -> list[Package]:
    found = request.packages.matching(request.process, name)
    if not found and not database.is_glob(name):
        request.error(f"Unable to locate package {name}")
        for kind in ("glob", "regex") if "." in name else ():
            request.error(f"Couldn't find any package by {kind} '{name}'")
    return [package for package in found if package.text or not database.is_glob(name)]


def _unavailable(request: Request, name: str) -> None:
    request.say(
        f"Package {name} is not available, but is referred to by another package.\n"
        "This may mean that the package is missing, has been obsoleted, or\n"
        "is only available from another source"
    )
    installed = request.packages.installed.values()
    request.process.machine.budget.spend(5 * len(installed))
    others = [p.name for p in installed if any(n.name == name for n in p.needs("Replaces"))]
    if others:
        request.say(f"However the following packages replace it:\n  {' '.join(others)}")
    request.say("")


def _candidates(request: Request) -> list[Package]:
    chosen = []
    for operand in request.names:
        name, _, version = operand.partition("=")
        for package in _locate(request, name):
            providers = (
                [package] if package.text else request.packages.providers.get(package.name, [])
            )
            if len(providers) == 1 and version in ("", providers[0].version):
                chosen += providers
                continue
            if len(providers) > 1:
                lines = "".join(f"  {p.name} {p.version}\n" for p in reversed(providers))
                request.say(f"Package {name} is a virtual package provided by:\n{lines}")
            else:
                _unavailable(request, name)
            request.error(
                f"Version '{version}' for '{name}' was not found"
                if version
                else f"Package '{name}' has no installation candidate"
            )
    if request.has_failed:
        request.fail()
    return chosen


def _install(request: Request) -> None:
    process, options = request.process, request.options
    _lock_frontend(request)
    for name in request.names:
        if name.startswith((".", "/")):
            if process.files.find(name):
                process.unsupported("installing a package")
            request.say("Reading package lists...")
            request.fail(f"Unsupported file {name} given on commandline")
    request.read_state()
    automatic = database.automatic(process)
    for package in _candidates(request):
        if "reinstall" in options or request.verb == "reinstall":
            request.say(
                f"Reinstallation of {package.name} is not possible, it cannot be downloaded."
            )
            continue
        request.say(f"{package.name} is already the newest version ({package.version}).")
        if package.name in automatic and "only-upgrade" not in options:
            request.say(f"{package.name} set to manually installed.")
            automatic.remove(package.name)
            if "s" not in options:
                process.files.write(database.MARKS, database.marks_text(automatic))
    if request.verb.endswith("upgrade"):
        request.say("Calculating upgrade...")
    request.say(_NO_CHANGE)


def _remove(request: Request) -> None:
    _lock_frontend(request)
    request.read_state()
    found = [package for name in request.names for package in _locate(request, name)]
    if request.has_failed:
        return
    unneeded = database.automatic(request.process) - {*catalog.read("automatic").split()}
    if unneeded and request.verb.startswith("auto"):
        request.process.unsupported("removing a package")
    for package in found:
        if package.text:
            request.process.unsupported("removing a package")
        request.say(f"Package '{package.name}' is not installed, so not removed")
    request.say(_NO_CHANGE)


def _clean(request: Request) -> None:
    files = request.process.files
    locked = [_may_lock(request, f"{directory}/lock") for directory in (_ARCHIVES, _LISTS)]
    if not all(locked):
        return
    if request.verb == "autoclean":
        request.read_state()
    elif "s" not in request.options:
        for directory in filter(files.is_dir, (_ARCHIVES, f"{_ARCHIVES}/partial")):
            for name, inode in files.scandir(directory):
                if not inode.is_dir and name != "lock":
                    files.unlink(f"{directory}/{name}")


def _check(request: Request) -> None:
    _lock_frontend(request)
    request.read_state()


def _show_marks(request: Request) -> None:
    automatic, packages = database.automatic(request.process), request.packages
    for package in request.named() if request.names else packages.installed.values():
        marks = {
            "showauto" if package.name in automatic else "showmanual",
            f"show{package.selection}",
        }
        if package.text and request.verb in marks:
            request.process.print(package.name)


def _to_mark(request: Request) -> list[Package]:
    found = [package for name in request.names for package in _locate(request, name)]
    if any(not package.text for package in found):
        request.process.unsupported("marking a package that is not installed")
    return found or request.fail("No packages found")


def _hold(request: Request) -> None:
    process, holds = request.process, request.verb == "hold"
    for package in _to_mark(request):
        name = package.name
        if (package.selection == "hold") == holds:
            process.print(f"{name} was already {'set' if holds else 'not'} on hold.")
        elif not process.files.access(database.DPKG, WRITE):
            process.eprint(
                "dpkg: error: required read/write access to the dpkg database directory "
                + database.DPKG
            )
            request.fail(
                "Sub-process dpkg --set-selections returned an error code (2)",
                "Executing dpkg failed. Are you root?",
            )
        else:
            database.select(process, package, "hold" if holds else "install")
            process.print(f"{name} set on hold." if holds else f"Canceled hold on {name}.")


def _mark(request: Request) -> None:
    process, wanted = request.process, request.verb == "auto"
    automatic, how = database.automatic(process), "automatically" if wanted else "manually"
    for package in _to_mark(request):
        already = "was already " * ((package.name in automatic) == wanted)
        process.print(f"{package.name} {already}set to {how} installed.")
        (automatic.add if wanted else automatic.discard)(package.name)
    process.files.write(database.MARKS, database.marks_text(automatic))


_CHANGES: Final[dict[str, _Verb]] = {
    **dict.fromkeys(("install", "reinstall", "upgrade", "dist-upgrade", "full-upgrade"), _install),
    **dict.fromkeys(("remove", "purge", "autoremove", "autopurge", "auto-remove"), _remove),
    **dict.fromkeys(("clean", "autoclean"), _clean),
    "update": _update,
}
_QUERIES: Final[dict[str, _Verb]] = {
    "show": apt_queries.show,
    "policy": apt_queries.policy,
    "search": apt_queries.search,
    "depends": apt_queries.depends,
    "rdepends": apt_queries.reverse_depends,
}
_VERBS: Final[dict[str, Mapping[str, _Verb]]] = {
    "apt": {**_CHANGES, **_QUERIES, "list": apt_queries.listing, "info": apt_queries.show},
    "apt-get": {**_CHANGES, "check": _check},
    "apt-cache": {**_QUERIES, "pkgnames": apt_queries.names, "madison": apt_queries.madison},
    "apt-mark": {
        **dict.fromkeys(("showauto", "showmanual", "showhold"), _show_marks),
        **dict.fromkeys(("hold", "unhold"), _hold),
        **dict.fromkeys(("auto", "manual"), _mark),
    },
}


@command(*(f"/usr/bin/{name}" for name in _VERBS))
def apt(process: Process) -> int:
    request = Request(process, _OPTIONS.parse(process))
    if "v" in request.options:
        own = request.packages.installed.get("apt") or Package("apt")
        process.print(f"apt {own.version} ({database.ARCHITECTURE})")
        return 0
    if process.name == "apt":
        process.eprint(
            "\nWARNING: apt does not have a stable CLI interface. Use with caution in scripts.\n"
        )
    if not request.verb or request.verb in _UNMODELLED:
        process.unsupported(f"the operation '{request.verb}'")
    verb = _VERBS[process.name].get(request.verb) or request.fail(
        f"Invalid operation {request.verb}"
    )
    request.sources()
    verb(request)
    return request.finish()
