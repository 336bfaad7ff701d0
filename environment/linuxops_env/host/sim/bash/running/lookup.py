"""Finding the file that a command names, and the environment that it gets."""

from collections.abc import Iterator, Mapping
from typing import Final

from linuxops_env.host.formats.acl import EXECUTE
from linuxops_env.host.formats.bash.printing import exported_text
from linuxops_env.host.sim.bash.shell import Shell
from linuxops_env.host.sim.bash.specials import DYNAMIC
from linuxops_env.host.sim.kernel.execute import is_trusted

STANDARD_PATH: Final = "/bin:/usr/bin"
FUNCTION_PREFIX: Final = "BASH_FUNC_"

# Putting this many names in bash's order is slow, since their hashes are no longer all cached.
_LARGE_ENVIRONMENT: Final = 256


def files_on_path(shell: Shell, name: str, search: str | None = None) -> Iterator[tuple[str, bool]]:
    """Each file of that name, and whether it is executable."""
    files = shell.process.files
    search = (shell.variables.text("PATH") or "") if search is None else search
    shell.spend(len(search) >> 6)
    for directory in search.split(":"):
        # Most directories lack the name, and asking them so is cheaper than a failed lookup.
        parent = files.find(directory or ".")
        if parent is not None and name in parent.entries:
            path = f"{directory.removesuffix('/') if directory else '.'}/{name}"
            if (inode := files.find(path)) is not None and not inode.is_dir:
                yield path, files.allows(inode, EXECUTE)


def search_path(shell: Shell, name: str, search: str | None = None) -> str | None:
    """The first that is executable, or failing that, the first."""
    machine, first = shell.process.machine, None
    if machine.trusts_programs and is_trusted(machine, name):
        return f"/usr/bin/{name}"
    for path, is_executable in files_on_path(shell, name, search):
        if is_executable:
            return path
        first = first or path
    return first


def find_program(shell: Shell, name: str, search: str | None = None) -> str | None:
    """As bash does, it remembers where each was, and does not look again."""
    variable = shell.variables.visible.get("PATH")
    if "/" in name:
        return name
    if search is None and not (variable and variable.value):
        return f"./{name}"
    remembers = search is None and "hashall" in shell.options and not (variable and variable.scope)
    path, hits = shell.hashed.get(name, (None, 0)) if remembers else (None, 0)
    if path and (shell.dash or "checkhash" in shell.options) and not shell.process.files.find(path):
        path = None
    path = path or search_path(shell, name, search)
    if path is not None and remembers:
        shell.spend(len(shell.hashed) >> 5)
        shell.hashed = {**shell.hashed, name: (path, hits + 1)}
    return path


def environment_for(shell: Shell, path: str, *, is_last: bool = False) -> Mapping[str, str]:
    """With `is_last`, the shell is replacing itself."""
    variables = shell.variables
    env = dict(variables.environment())
    shell.spend(len(env) >> 2 if len(env) < _LARGE_ENVIRONMENT else 3 * len(env))
    shell.spend((len(variables.visible) + len(variables.scopes)) >> 3)
    if shell.dash:
        return env
    if is_last and (level := env.get("SHLVL", "")).isdigit() and len(level) < 9:
        env["SHLVL"] = str(max(0, int(level) - 1))
    for name in ("SHELLOPTS", "BASHOPTS"):
        if (variable := shell.variables.visible.get(name)) and "x" in variable.flags:
            env[name] = str(DYNAMIC[name](shell))
    for name, function in shell.functions.items():
        if "x" in function.flags:
            env[f"{FUNCTION_PREFIX}{name}%%"] = text = exported_text(function.body)
            shell.spend(len(text) >> 1)
    shell.spend(len(shell.functions) >> 4)
    env["_"] = path
    return env
