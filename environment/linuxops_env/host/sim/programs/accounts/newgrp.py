"""newgrp and sg, which run a shell under another primary group."""

from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.kernel.routines import Routine
from linuxops_env.host.sim.programs.accounts.database import PASSWORD, Table, names_in
from linuxops_env.host.sim.programs.accounts.login import ask, shell_of


@command("/usr/bin/newgrp", "/usr/bin/sg", mode=0o4755)
def newgrp(process: Process) -> int | Routine:
    accounts, caller = process.machine.accounts, process.caller
    if process.args[:1] in (["-"], ["-l"]):
        process.unsupported("starting as a login")
    user = accounts.user_by_id.get(caller.uid) or process.die("Cannot determine your user name.")
    if not process.args and process.name == "sg":
        process.eprint("Usage: sg group [[-c] command]")
        return 1
    name, *rest = process.args or [accounts.group_name(user.gid)]
    group = accounts.group_by_name.get(name) or process.die(f"group '{name}' does not exist")
    secret = Table(process, "gshadow").find(name) or [name, "!", "", ",".join(group.members)]
    belongs = group.gid in (user.gid, *caller.groups) or user.name in names_in(secret[-1])
    if caller.uid and not belongs:
        if secret[PASSWORD][:1] not in ("", "!", "*"):
            process.unsupported("a group's password")
        ask(process, "Password: ")
        process.eprint("Invalid password.")
        return 1
    cred = caller._replace(gid=group.gid, groups=caller.groups | {group.gid})
    line = rest[1:2] if rest[:1] == ["-c"] else rest[:1]
    shell = process.env.get("SHELL") or shell_of(user)
    return process.exec(
        ["/bin/sh", "-c", *line] if line and process.name == "sg" else [shell], cred=cred
    )
