"""visudo."""

from contextlib import suppress
from typing import Final

from linuxops_env.host.sim.kernel.execute import find_executable
from linuxops_env.host.sim.kernel.files import decode
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.kernel.streams import STDIN_PATHS
from linuxops_env.host.sim.libc.options import Options
from linuxops_env.host.sim.programs.accounts.sudo_policy import SUDOERS, Policy

_VISUDO = Options("c|check f|file= O|owner P|perms q|quiet s|strict")
_EDITOR: Final = "/usr/bin/editor"


@command("/usr/sbin/visudo")
def visudo(process: Process) -> int:
    options = _VISUDO.parse(process)
    named = options.get("f") or next(iter(options.operands), None)
    if "c" not in options:
        return _edit(process, named or SUDOERS)
    policy = Policy(process, wary=False)
    if named and (named in STDIN_PATHS or named.startswith("/dev/fd/")):
        policy.add("stdin" if named == "-" else named, decode(process.read_operand(named)))
    else:
        policy.read(named or SUDOERS)
    faults, warnings, passed = list(policy.complaints), list[str](), []
    if not faults:
        undefined, warnings = _alias_notes(policy)
        (faults if "s" in options else warnings)[:0] = undefined
    for path in [] if faults else policy.paths:
        inode = process.files.find(path)
        if inode and (not named or "O" in options) and (inode.uid or inode.gid):
            faults.append(f"{path}: wrong owner (uid, gid) should be (0, 0)")
        elif inode and (not named or "P" in options) and inode.permissions != 0o440:
            faults.append(f"{path}: bad permissions, should be mode 0440")
        else:
            passed.append(path)
    if "q" not in options:
        process.write("".join(f"{line}\n" for line in warnings + faults), 2)
        process.write("".join(f"{path}: parsed OK\n" for path in passed))
    return int(bool(faults))


def _alias_notes(policy: Policy) -> tuple[list[str], list[str]]:
    """Aliases that are used and not defined, and those defined and not used."""
    used = {(reference.kind, reference.name) for _, reference in policy.references}
    undefined = [
        f'{path}:{place}: {kind}_Alias "{name}" referenced but not defined'
        for path, (kind, name, place) in policy.references
        if (kind, name) not in policy.aliases
    ]
    unused = [
        f'Warning: {path}:{alias.place}: unused {alias.kind}_Alias "{alias.name}"'
        for key, (path, alias) in policy.aliases.items()
        if key not in used
    ]
    return undefined, unused


def _edit(process: Process, path: str) -> int:
    """With no terminal this serves scripts, which set EDITOR to something like `tee -a`."""
    files, env, draft = process.files, process.env, f"{path}.tmp"
    with process.reporting(path):
        inode = files.open(path, mode=0o640)
    editor = (env.get("SUDO_EDITOR") or env.get("VISUAL") or env.get("EDITOR") or "").split()
    try:
        program = find_executable(files, editor[0] if editor else _EDITOR, env.get("PATH"))[0]
    except OSError:
        process.die(f"no editor found (editor path = {_EDITOR})")
    try:
        files.write(draft, files.read(path), mode=0o600)
        process.run([program, *editor[1:], "--", draft])
        policy, edited = Policy(process, wary=False), files.read_text(draft)
        if edited == files.read_text(path):
            process.warn(f"{draft} unchanged")
            return 0
        policy.add(path, edited)
        if policy.complaints:
            # The question meets the end of input, which discards the edit.
            process.eprint("\n".join(policy.complaints))
            process.write("What now? ")
            return 0
        files.chown(draft, *((0, 0) if path == SUDOERS else (inode.uid, inode.gid)))
        files.chmod(draft, 0o440 if path == SUDOERS else inode.permissions)
        files.rename(draft, path)
    finally:
        with suppress(OSError):
            files.unlink(draft)
    return 0
