"""ldd, ldconfig and locale: what the C library says of itself."""

from typing import Final

from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.registry import command, program_name
from linuxops_env.host.sim.libc.options import Options
from linuxops_env.host.sim.programs.packages import catalog, database
from linuxops_env.host.sim.programs.packages.catalog import LIBRARY_DIRECTORY

_LDD: Final = Options("version")
_LDCONFIG: Final = Options("p|print-cache")
_LOCALE: Final = Options("a|all-locales")
_CATEGORIES: Final = (
    "LC_CTYPE", "LC_NUMERIC", "LC_TIME", "LC_COLLATE", "LC_MONETARY", "LC_MESSAGES", "LC_PAPER",
    "LC_NAME", "LC_ADDRESS", "LC_TELEPHONE", "LC_MEASUREMENT", "LC_IDENTIFICATION",
)  # fmt: skip
_LOCALES: Final = ("C", "POSIX", "C.UTF-8", "C.utf8", "C.utf-8", "C.UTF8")


def _list_libraries(process: Process, needed: tuple[str, ...]) -> None:
    random = process.machine.random()
    paths = {name: f"{LIBRARY_DIRECTORY}/{name}" for name in needed}
    found = [f"{n} => {p if process.files.find(p) else 'not found'}" for n, p in paths.items()]
    for line in ("linux-vdso.so.1", *found, "/lib64/ld-linux-x86-64.so.2"):
        address = (
            "" if line.endswith("not found") else f" (0x00007f{random.getrandbits(28):07x}000)"
        )
        process.print(f"\t{line}{address}")


@command("/usr/bin/ldd")
def ldd(process: Process) -> int:
    if process.args == ["--version"]:
        libc = database.load(process).installed.get("libc6") or database.Package("libc6")
        process.print(f"ldd (Debian GLIBC {libc.version}) {libc.version.partition('-')[0]}")
        return 0
    paths, status = _LDD.parse(process).operands, 0
    if not paths:
        process.die("missing file arguments\nTry `ldd --help' for more information.")
    for path in paths:
        process.machine.budget.spend(100)
        process.write(f"{path}:\n" * (len(paths) > 1))
        inode = process.files.find(path)
        name = program_name(inode) if inode and inode.is_file else None
        needed = catalog.libraries().get(name or "")
        if needed:
            _list_libraries(process, needed)
        elif needed is not None:
            process.print("\tstatically linked")
        elif name == "":
            process.unsupported("listing what a library needs")
        else:
            status, shown = 1, path if "/" in path else f"./{path}"
            if inode and inode.is_file:
                process.eprint("\tnot a dynamic executable")
            else:
                process.warn(
                    f"{shown}: {'not regular file' if inode else 'No such file or directory'}"
                )
    return status


@command("/usr/sbin/ldconfig")
def ldconfig(process: Process) -> None:
    if "p" in _LDCONFIG.parse(process):
        names = sorted(process.files.listdir(LIBRARY_DIRECTORY), reverse=True)
        process.print(f"{len(names)} libs found in cache `/etc/ld.so.cache'")
        process.write("".join(f"\t{n} (libc6,x86-64) => {LIBRARY_DIRECTORY}/{n}\n" for n in names))
    elif process.cred.uid:
        process.die("Can't create temporary cache file /etc/ld.so.cache~: Permission denied")


@command("/usr/bin/locale")
def locale(process: Process) -> None:
    options, env = _LOCALE.parse(process), process.env
    everything, language = env.get("LC_ALL", ""), env.get("LANG", "")
    values = {name: everything or env.get(name) or language or "POSIX" for name in _CATEGORIES}
    missing = [name for name, value in values.items() if value not in _LOCALES]
    complaints: list[str] = [name for name in ("LC_CTYPE", "LC_MESSAGES") if name in missing]
    last = "LC_COLLATE" if "a" in options else "LC_ALL"
    complaints += [last] * bool(last in missing if "a" in options else missing)
    for name in complaints:
        process.warn(f"Cannot set {name} to default locale: No such file or directory")
    if "a" in options:
        process.print("C\nC.utf8\nPOSIX")
    elif options.operands == ["charmap"]:
        is_unicode = "." in values["LC_CTYPE"] and "LC_CTYPE" not in missing
        process.print("UTF-8" if is_unicode else "ANSI_X3.4-1968")
    elif options.operands:
        process.unsupported(f"the keyword {options.operands[0]}")
    else:
        process.print(f"LANG={language}\nLANGUAGE={env.get('LANGUAGE', '')}")
        for name, value in values.items():
            quote = "" if env.get(name) and not everything else '"'
            process.print(f"{name}={quote}{value}{quote}")
        process.print(f"LC_ALL={everything}")
