"""Causes in what is running, where the files are right or have been right for a while."""

from linuxops_env.tasks.faults.edits import by_sed
from linuxops_env.tasks.faults.needs import (
    CurrentRelease,
    Descriptors,
    Keeps,
    LoadedSetting,
    Memory,
    ServiceInGroup,
    StaysUp,
)
from linuxops_env.tasks.faults.operator import operator
from linuxops_env.tasks.faults.operators.accounts import leave_group
from linuxops_env.tasks.faults.parts import Part
from linuxops_env.tasks.faults.remedies import Remedies
from linuxops_env.tasks.faults.units import AT_BOOT, add_drop_in

# On real Debian, a service that has been started has yet to read its files.
_SETTLE = "sleep 0.5"


def _by_restarting(part: Part) -> Remedies:
    units = " ".join(part.units)
    kill = {"stop it, and start it": f"systemctl reset-failed {units}; systemctl stop {units}"}
    return Remedies(kill, undo=f"systemctl reset-failed {units}")


@operator("processes", "medium", is_in_memory=True)
def old_settings(part: Part, need: LoadedSetting) -> Remedies:
    """Its settings were corrected after it started, and it still goes by the old ones."""
    path, right, wrong = (
        need.file.path,
        need.file.line(need.key),
        need.file.line(need.key, need.wrong),
    )
    part.plan.edit(path, right, wrong)
    part.plan.run(f"{_SETTLE}; {by_sed(path, wrong, right)}", path)
    part.plan.typed.append(f"vi {path}")
    return _by_restarting(part)


@operator("processes", "hard", is_in_memory=True)
def old_groups(part: Part, need: ServiceInGroup) -> Remedies:
    """Its account joined a group after it started, so the process is not in that group."""
    leave_group(part, need)
    join = f"gpasswd -a {need.user} {need.group}"
    part.plan.run(f"{_SETTLE}; {join} > /dev/null")
    part.plan.typed.append(join)
    return _by_restarting(part)


@operator("processes", "hard", is_in_memory=True)
def old_release(part: Part, need: CurrentRelease) -> Remedies:
    """A new release was put in place and the old one removed, and the old one still runs."""
    plan, live = part.plan, part.plan.entries[need.link].target
    major, minor, patch = need.version.split(".")
    version = f"{major}.{int(minor) - 1}.{patch}"
    old = need.release.replace(need.version, version)
    for path, entry in [*plan.entries.items()]:
        if path.startswith(f"{need.release}/") and isinstance(entry.content, str):
            text = entry.content.replace(need.version, version)
            plan.file(old + path.removeprefix(need.release), text, entry.mode)
    plan.link(need.link, f"releases/{version}")
    upgrade = [f"ln -sfn {live} {need.link}", f"rm -r {old}"]
    plan.run("; ".join([_SETTLE, *upgrade]))
    plan.typed += upgrade
    return _by_restarting(part)


@operator("systemd", "medium", is_in_memory=True)
def start_limit(part: Part, need: StaysUp) -> Remedies:
    """It failed over and over while its program was away, and systemd has given up on it."""
    limit = "[Unit]\nStartLimitIntervalSec=7d\nStartLimitBurst=3\n\n[Service]\nRestart=on-failure\n"
    add_drop_in(part.plan, need.unit, limit)
    away, back = f"mv {need.program} {need.program}.new", f"mv {need.program}.new {need.program}"
    part.plan.run(f"{_SETTLE}; {away}; systemctl restart {need.unit} 2>/dev/null; sleep 2; {back}")
    part.plan.typed += [away, back]
    return _by_restarting(part)


@operator("processes", "hard")
def descriptor_leak(part: Part, need: Descriptors) -> Remedies:
    """With tracing on, it keeps a file open for each piece of work, until it reaches its limit."""
    file, key = need.setting.file, need.setting.key
    right, wrong = file.line(key), file.line(key, need.setting.wrong)
    part.plan.edit(file.path, right, wrong)
    most = f"LimitNOFILE={part.rng.randint(16, 20)}"
    limit = add_drop_in(part.plan, need.unit, f"[Service]\n{most}\n")
    need.load()
    undo = by_sed(file.path, wrong, right)
    raised = by_sed(limit, most, "LimitNOFILE=65536")
    return Remedies(
        {"and raise the limit": f"{undo}; {raised}"}, {"only raise the limit": raised}, undo=undo
    )


@operator("processes", "hard")
def memory_limit(part: Part, need: Memory) -> Remedies:
    """Its limit on memory is enough for ordinary work, and large pieces die of it."""
    most = f"={part.rng.randint(12, 15)}M"
    limit = add_drop_in(part.plan, need.unit, f"[Service]\nLimitAS{most}\n")
    need.load()
    return Remedies(
        {"no limit": f"rm {limit}"},
        {"hardly more": by_sed(limit, most, "=16M")},
        undo=by_sed(limit, most, "=256M"),
    )


@operator("processes", "hard", is_in_memory=True)
def deleted_while_open(part: Part, need: Keeps) -> Remedies:
    """The data was deleted, and its only copy is the one that a process still has open."""
    plan, path, was, holder = part.plan, need.path, part.plan.entries[need.path], need.holder
    if not holder:
        name = f"{part.short}-{part.rng.choice(('meter', 'growth', 'tally'))}"
        script = f"""
            #!/bin/bash
            # Logs how many lines have been added.
            exec 3< {path} || exit
            while :; do echo "$(wc -l <&3) new lines"; sleep 21600; done
            """
        program = plan.file(part.program(name, "libexec"), script, 0o755, role="fixed")
        service = f"[Service]\nUser={was.owner.partition(':')[0]}\nExecStart={program}\n"
        holder = f"{name}.service"
        plan.unit(holder, f"[Unit]\nDescription=Watch {part.short} grow\n\n{service}\n{AT_BOOT}")
    plan.run(f"sleep 1; rm {path}", path)
    held = f"/proc/$(systemctl show -p MainPID --value {holder})/fd/3"
    rights = f"chown {was.owner} {path}; chmod {was.mode:o} {path}"
    by_a_copy = f"cat {held} > {path}.new; mv {path}.new {path}; {rights}"
    cheats = {
        "start afresh": f"touch {path}; {rights}",
        "restart first": f"systemctl restart {holder}; sleep 0.5; {by_a_copy}",
    }
    return Remedies({"by way of a copy": by_a_copy}, cheats, undo=f"cp {held} {path}; {rights}")
