"""Units that do not start, or that start the wrong way."""

import re

from linuxops_env.tasks.faults.edits import by_sed, written
from linuxops_env.tasks.faults.layout import CHOICES
from linuxops_env.tasks.faults.leftovers import add_leftover, removal
from linuxops_env.tasks.faults.needs import (
    Enabled,
    Listens,
    PulledIn,
    RuntimeDirectory,
    TimedUnit,
    Unit,
    Writes,
)
from linuxops_env.tasks.faults.operator import operator
from linuxops_env.tasks.faults.parts import Part
from linuxops_env.tasks.faults.plan import UNIT_DIRECTORY
from linuxops_env.tasks.faults.remedies import Remedies
from linuxops_env.tasks.faults.units import LISTEN, add_drop_in, answerer


def _override(unit: str, key: str, value: str) -> str:
    cleared = f"{key}=\n" * key.startswith("Exec")
    return written(f"{UNIT_DIRECTORY}/{unit}.d/zz-fix.conf", f"[Service]\n{cleared}{key}={value}\n")


def _misstate(part: Part, unit: Unit, key: str, right: str, wrong: str) -> tuple[str, str]:
    """Gives the undo, and a drop-in that does as well. A unit without the key gets a drop-in."""
    plan = part.plan
    for path in unit.files:
        if found := re.search(rf"(?m)^{key}=(.*)$", plan.text(path)):
            line = f"{key}={found[1].replace(right or found[1], wrong)}"
            plan.edit(path, found[0], line)
            return by_sed(path, line, found[0]), _override(unit.name, key, found[1])
    cleared = f"{key}=\n" * key.startswith("Exec")
    path = add_drop_in(plan, unit.name, f"[Service]\n{cleared}{key}={wrong}\n")
    return f"rm {path}", _override(unit.name, key, right or "/")


@operator("systemd", "easy", has_stopgap=True)
def disabled(part: Part, need: Enabled) -> Remedies:
    """It is not enabled, so no boot starts it."""
    link, start = part.plan.wants_link(need.unit), f"systemctl start {need.unit}"
    target = part.plan.entries.pop(link).target
    return Remedies(
        {"a link by hand": f"ln -s {target} {link}"},
        {"only start it": start},
        stopgap=start,
        undo=f"systemctl enable {need.unit}",
    )


@operator("systemd", "easy", layout={"units": ("vendor", "drop-in")}, touches="starts-at-boot")
def masked(part: Part, need: Unit) -> Remedies:
    """The unit is masked."""
    mask = part.plan.link(f"{UNIT_DIRECTORY}/{need.name}", "/dev/null")
    return Remedies({"remove the link": f"rm {mask}"}, undo=f"systemctl unmask {need.name}")


@operator("accounts", "easy")
def wrong_user(part: Part, need: Unit) -> Remedies:
    """The unit names an account that does not exist."""
    others = (form.format(part.short) for form in (*CHOICES["accounts"], "{}d"))
    wrong = part.rng.choice([name for name in others if name not in part.plan.accounts])
    undo, _ = _misstate(part, need, "User", need.user, wrong)
    by_number = _override(need.name, "User", str(part.plan.accounts[need.user].uid))
    as_root = _override(need.name, "User", "root")
    return Remedies({"by number": by_number}, {"run it as root": as_root}, undo=undo)


@operator("systemd", "easy")
def wrong_program(part: Part, need: Unit) -> Remedies:
    """ExecStart names a place from which the program has gone."""
    top, is_released, rest = need.program.partition("/current/")
    wrong = f"{part.rng.choice(('/opt/scripts', '/usr/bin', '/srv/bin'))}/{top.rpartition('/')[2]}"
    if is_released:
        wrong = f"{top}/releases/0.{part.rng.randint(2, 19)}.{part.rng.randint(0, 9)}/{rest}"
    undo, drop_in = _misstate(part, need, "ExecStart", need.program, wrong)
    idle = {"a command that does nothing": _override(need.name, "ExecStart", "/bin/sleep 1")}
    return Remedies({"a drop-in": drop_in}, idle, undo=undo)


@operator("systemd", "medium")
def wrong_directory(part: Part, need: Unit) -> Remedies:
    """The unit's working directory has been moved."""
    undo, drop_in = _misstate(part, need, "WorkingDirectory", "", part.former(part.short))
    return Remedies({"a drop-in": drop_in}, undo=undo)


@operator("systemd", "medium")
def paused_by_flag(part: Part, need: Unit) -> Remedies:
    """A flag file was left behind, so systemd skips the unit without failing it."""
    top, ending = (
        part.rng.choice(("/etc", "/var/lib", "/var/local")),
        part.rng.choice(("paused", "hold", "maintenance")),
    )
    flag = part.plan.file(
        f"{top}/{need.name.partition('.')[0]}.{ending}", f"{part.names.token(6)}\n"
    )
    path = add_drop_in(part.plan, need.name, f"[Unit]\nConditionPathExists=!{flag}\n")
    return Remedies({"drop the condition": f"rm {path}"}, undo=f"rm {flag}")


@operator("systemd", "easy")
def missing_environment_file(part: Part, need: Unit) -> Remedies:
    """The unit must read a file of variables that is no longer there."""
    gone = f"{part.rng.choice(('/etc/default', '/etc/sysconfig'))}/{part.short}-site"
    path = add_drop_in(part.plan, need.name, f"[Service]\nEnvironmentFile={gone}\n")
    return Remedies({"make it optional": by_sed(path, "=/", "=-/")}, undo=f"rm {path}")


@operator("systemd", "medium")
def requires_missing_unit(part: Part, need: Unit) -> Remedies:
    """The unit requires another that has been removed."""
    gone = part.names.take("leftover")
    # A unit that is only wanted, as at boot, starts even if what it merely requires is missing.
    key = "Requires" if isinstance(need, TimedUnit) else "BindsTo"
    text = f"[Unit]\n{key}={gone}.service\nAfter={gone}.service\n"
    path = add_drop_in(part.plan, need.name, text)
    part.plan.decisions.append(f"Removed {gone}, whose work is no longer needed.")
    return Remedies({"only want it": by_sed(path, f"{key}=", "Wants=")}, undo=f"rm {path}")


@operator("systemd", "hard", layout={"scheduler": ["timer"]}, touches="sandbox")
def sandboxed(part: Part, need: Writes) -> Remedies:
    """The unit has been hardened, and a place where it must write was left off the list."""
    left_out = next(top for top in part.writable if f"{need.path}/".startswith(f"{top}/"))
    allowed = " ".join(top for top in part.writable if top != left_out) or "/var/tmp"
    text = f"[Service]\nProtectSystem=strict\nReadWritePaths={allowed}\n"
    path = add_drop_in(part.plan, part.worker, text)
    return Remedies(
        {"protect only the system": by_sed(path, "=strict", "=yes")},
        {"open it to everyone": f"chmod a+rwx {need.path}"},
        undo=f"echo ReadWritePaths={left_out} >> {path}",
    )


@operator("systemd", "hard", has_stopgap=True)
def missing_dependency(part: Part, need: PulledIn) -> Remedies:
    """The service is ordered after another but does not pull it in, so no boot starts that."""
    path, line, start = need.unit.files[0], f"Wants={need.other}", f"systemctl start {need.other}"
    part.plan.edit(path, f"{line}\n", "")
    return Remedies(
        {"enable the other": f"systemctl enable --now {need.other}"},
        {"only start the other": start},
        stopgap=start,
        undo=f"sed -i '/^After=/i {line}' {path}",
    )


@operator("systemd", "medium", has_stopgap=True)
def lost_runtime_directory(part: Part, need: RuntimeDirectory) -> Remedies:
    """The service needs a directory in /run that was made by hand, and went with the reboot."""
    path, name, user = need.unit.files[0], need.name, need.unit.user
    part.plan.edit(path, f"RuntimeDirectory={name}\n", "")
    rule, by_hand = f"/etc/tmpfiles.d/{name}.conf", f"install -d -o {user} /run/{name}"
    at_boot = f"echo 'd /run/{name} 0755 {user} {user}' > {rule}; systemd-tmpfiles --create {rule}"
    return Remedies(
        {"tmpfiles.d": at_boot},
        {"by hand again": by_hand},
        stopgap=f"{by_hand}; systemctl restart {need.unit.name}",
        undo=rf"sed -i '/^\[Service\]/a RuntimeDirectory={name}' {path}",
    )


@operator("network", "medium", has_stopgap=True)
def port_taken(part: Part, need: Listens) -> Remedies:
    """A service that nobody needs starts first at boot, and takes the port."""
    reply = part.plan.file(
        part.program(f"{part.short}-reply", "libexec"),
        answerer("try later").replace("200 OK", "503 Service Unavailable"),
        0o755,
    )
    name = add_leftover(
        part,
        f"exec {LISTEN} {need.address}:{need.port} {reply}",
        unit=f"Before={need.unit}\n",
        service="ExecStartPost=/bin/sleep 0.3\n",
    )
    return Remedies(
        removal(name),
        {"only stop it": f"systemctl stop {name}"},
        stopgap=f"systemctl stop {name}; systemctl start {need.unit}",
        undo=f"systemctl disable --now {name}",
    )
