"""Writes what the simulation knows of Debian's packages, from the twin. Run it after the twin's
recipe changes: `python tests/package_data.py`.
"""

import lzma
import re
from pathlib import Path

from linuxops_env import LinuxOpsEnv
from linuxops_env.host.real.image import location
from linuxops_env.host.sim.kernel import registry
from linuxops_env.host.sim.programs.packages import catalog

_LIBRARIES = r"""
cd /; for path in usr/bin/* usr/sbin/*; do
  found=$(ldd "$path" 2>/dev/null | awk '$2 == "=>" {printf "%s ", $1} /statically/ {print "-"}')
  [ -z "$found" ] || echo "${path##*/}" $found
done
"""


def _ask(env: LinuxOpsEnv, script: str) -> str:
    return env.step({"command": "bash", "args": {"script": script}}).observation.stdout


def _status(text: str, edited: list[str]) -> str:
    """Without long descriptions. A configuration file keeps its checksum only if it was edited."""
    text = re.sub(r"(?m)^(Description: .*\n)(?: .*\n)+", r"\1", text)
    return re.sub(r"(?m)^ (/\S+) \w{32}", lambda m: m[0] if m[1] in edited else f" {m[1]} -", text)


def _row(root: Path, path: str) -> str:
    """A link to another program has its target too, and the name at the end of the chain."""
    start = end = root / path[1:]
    while end.is_symlink():
        target = end.readlink()
        end = root / target.relative_to("/") if target.is_absolute() else end.parent / target
    if end == start or end.parent.name not in ("bin", "sbin"):
        return path
    return f"{path} {start.readlink()} {end.name}"


def main() -> None:
    root = location() / "rootfs"
    with LinuxOpsEnv("scratch", backend="real") as env:
        env.reset(seed=0)
        edited = _ask(env, "dpkg -V | awk '/^..5/ {print $NF}'").split()
        libraries = _ask(env, _LIBRARIES)
    dpkg = root / "var/lib/dpkg"
    automatic = re.findall(r"Package: (.*)", (root / "var/lib/apt/extended_states").read_text())
    lists = {path.stem.partition(":")[0]: path for path in dpkg.glob("info/*.list")}
    parts = {
        "status": _status((dpkg / "status").read_text(), edited),
        "automatic": "".join(f"{name}\n" for name in sorted(automatic)),
        "alternatives": "".join(
            f"{path.name}\n{path.read_text()}\f" for path in sorted(dpkg.glob("alternatives/*"))
        ),
        "libraries": libraries,
        "contents": "".join(f"{name}\n{lists[name].read_text()}\n" for name in sorted(lists)),
    }
    for name, text in parts.items():
        path = Path(catalog.__file__).with_name("data") / f"{name}.xz"
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(lzma.compress(text.encode()))
    # /usr/sbin/ip is only a link to the program of the same name.
    found = {
        p.name: f"/{p.relative_to(root)}"
        for d in ("sbin", "bin")
        for p in (root / "usr" / d).iterdir()
    }
    programs = Path(registry.__file__).with_name("debian_programs.txt")
    programs.write_text("".join(f"{_row(root, path)}\n" for path in sorted(found.values())))


if __name__ == "__main__":
    main()
