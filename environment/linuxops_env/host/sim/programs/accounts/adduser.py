"""Debian's friendlier front ends: adduser, addgroup, deluser and delgroup."""

from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.libc.options import Options, Parsed
from linuxops_env.host.sim.programs.accounts import database as db

_ADD = Options(
    "system group q|quiet disabled-password disabled-login no-create-home gecos|comment= home= "
    "shell= uid= gid= ingroup= allow-bad-names|force-badname"
)
_DELETE = Options("system group q|quiet remove-home only-if-empty")


class _Frontend:
    def __init__(self, process: Process, options: Parsed, task: str) -> None:
        self.process, self.options, self.accounts = process, options, process.machine.accounts
        if process.cred.uid:
            process.die(f"Only root may {task} the system.")
        if len(options.operands) not in (1, 2):
            process.die("Only one or two names allowed.")
        self.name, self.system = options.operands[0], "system" in options

    def say(self, line: str) -> None:
        self.process.write(f"{line}\n" * ("q" not in self.options))

    def call(self, *argv: str) -> None:
        status, _, errors = self.process.capture(argv)
        if status:
            self.process.write(errors, 2)
            self.process.die(f"`{' '.join(argv)}' returned error code {status}. Exiting.")

    def is_member(self) -> bool:
        user, group = self.options.operands
        for kind, name, known in (
            ("user", user, self.accounts.user_by_name),
            ("group", group, self.accounts.group_by_name),
        ):
            if name not in known:
                self.process.die(f"The {kind} `{name}' does not exist.")
        return user in self.accounts.group_by_name[group].members

    def free_id(self, *, for_user: bool) -> str:
        if chosen := self.options.get("uid" if for_user else "gid"):
            return chosen
        taken = {*self.accounts.user_by_id} if for_user else {*self.accounts.group_by_id}
        taken |= set() if self.system else {*self.accounts.group_by_id}
        return str(next(n for n in range(100 if self.system else 1000, 2**31) if n not in taken))

    def add_group(self) -> None:
        if self.name in self.accounts.group_by_name:
            self.process.die(f"The group `{self.name}' already exists.", int(not self.system))
        gid = self.free_id(for_user=False)
        self.say(f"Adding group `{self.name}' (GID {gid}) ...")
        self.call("groupadd", "-g", gid, self.name)
        self.say("Done.")

    def add_user(self) -> None:
        options, name, system = self.options, self.name, self.system
        if name in self.accounts.user_by_name:
            self.process.die(f"The user `{name}' already exists.", int(not system))
        if not system and not (
            "gecos" in options and options.last_of("disabled-password", "disabled-login")
        ):
            self.process.unsupported(
                "asking for a password or details (give --disabled-password --gecos)"
            )
        uid, group = self.free_id(for_user=True), options.get("ingroup") or options.get("gid")
        self.say(
            f"Adding system user `{name}' (UID {uid}) ..."
            if system
            else f"Adding user `{name}' ..."
        )
        if group is None and (not system or "group" in options):
            gid = self.free_id(for_user=False) if system else uid
            self.say(f"Adding new group `{name}' ({'GID ' * system}{gid}) ...")
            self.call("groupadd", "-g", gid, group := name)
        (joined,) = db.require_groups(self.process, [group or "nogroup"])
        whose = (
            f"(UID {uid}) with group `{joined.name}'"
            if system
            else f"({uid}) with group `{joined.name} ({joined.gid})'"
        )
        self.say(f"Adding new user `{name}' {whose} ...")
        home = options.get("home") or ("/nonexistent" if system else f"/home/{name}")
        creates = home != "/nonexistent" and "no-create-home" not in options
        shell = options.get("shell") or (
            "/usr/sbin/nologin" if system or "disabled-login" in options else "/bin/bash"
        )
        gecos = options.get("gecos") or ""
        extra = (
            ["-r"] if system else ["-G", "users", "-c", gecos + "," * max(0, 3 - gecos.count(","))]
        )
        extra += [
            "-m",
            "-K",
            f"HOME_MODE=0{755 if system else 700}",
            *["-k", "/dev/null"] * system,
        ] * creates
        self.call("useradd", "-u", uid, "-g", joined.name, "-d", home, "-s", shell, *extra, name)
        self.say(f"Creating home directory `{home}' ..." if creates else f"Not creating `{home}'.")
        if not system:
            self.process.write(
                "Copying files from `/etc/skel' ...\n" * (creates and "q" not in options)
            )
            self.say(f"Adding new user `{name}' to supplemental / extra groups `users' ...")
            self.say(f"Adding user `{name}' to group `users' ...")


@command("/usr/sbin/adduser", "/usr/sbin/addgroup")
def adduser(process: Process) -> None:
    tool = _Frontend(process, options := _ADD.parse(process), "add a user or group to")
    if len(options.operands) == 2:
        user, group = options.operands
        if tool.is_member():
            process.warn(f"The user `{user}' is already a member of `{group}'.")
            return
        tool.say(f"Adding user `{user}' to group `{group}' ...")
        tool.call("gpasswd", "-a", user, group)
        tool.say("Done.")
    elif process.name == "addgroup" or ("group" in options and not tool.system):
        tool.add_group()
    else:
        tool.add_user()


@command("/usr/sbin/deluser", "/usr/sbin/delgroup")
def deluser(process: Process) -> None:
    tool = _Frontend(process, options := _DELETE.parse(process), "remove a user or group from")
    name = tool.name
    if len(options.operands) == 2:
        group = options.operands[1]
        if not tool.is_member():
            process.die(f"The user `{name}' is not a member of group `{group}'.", 6)
        tool.say(f"Removing user `{name}' from group `{group}' ...")
        tool.call("gpasswd", "-d", name, group)
    elif process.name == "delgroup" or "group" in options:
        if name not in tool.accounts.group_by_name:
            process.die(f"The group `{name}' does not exist.", 3)
        if "only-if-empty" in options and tool.accounts.group_by_name[name].members:
            process.die(f"The group `{name}' is not empty!", 5)
        tool.say(f"Removing group `{name}' ...")
        tool.call("groupdel", name)
    else:
        if name not in tool.accounts.user_by_name:
            process.die(f"The user `{name}' does not exist.", 2)
        tool.say("Removing crontab ...")
        process.capture(["crontab", "-r", "-u", name])
        tool.say(f"Removing user `{name}' ...")
        tool.call("userdel", *["-r"] * ("remove-home" in options), name)
    tool.say("Done.")
