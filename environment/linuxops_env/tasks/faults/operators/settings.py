"""Settings that say the wrong thing."""

from linuxops_env.tasks.faults.edits import by_bash, by_sed
from linuxops_env.tasks.faults.needs import Environment, Names, Resolves, Setting
from linuxops_env.tasks.faults.operator import operator
from linuxops_env.tasks.faults.parts import Part
from linuxops_env.tasks.faults.remedies import Remedies
from linuxops_env.tasks.faults.units import add_drop_in


def mistype(part: Part, need: Names) -> Remedies:
    part.plan.edit(need.path, need.right, need.wrong)
    alternatives = {"without sed": by_bash(need.path, need.wrong, need.right), **need.alternatives}
    return Remedies(alternatives, need.cheats, undo=by_sed(need.path, need.wrong, need.right))


def _instead(need: Setting, wrong: str) -> Names:
    return Names(need.file.path, need.file.line(need.key), wrong)


@operator("files", "easy")
def outdated_value(part: Part, need: Names | Setting) -> Remedies:
    """It names a path, a port or a thing that is no longer the right one."""
    if isinstance(need, Setting):
        need = _instead(need, need.file.line(need.key, need.wrong))
    return mistype(part, need)


@operator("files", "medium")
def misspelt_key(part: Part, need: Setting) -> Remedies:
    """The key is misspelt, so the setting is not set."""
    key, at = need.key, part.rng.randrange(1, len(need.key) - 1)
    wrong = part.rng.choice((key[:at] + key[at + 1 :], key[:at] + key[at] + key[at:]))
    return mistype(part, _instead(need, need.file.line(wrong, need.file.values[key])))


@operator("files", "medium")
def repeated_key(part: Part, need: Setting) -> Remedies:
    """The key is set again further down, and the later value wins."""
    file, later = need.file, need.file.line(need.key, need.wrong)
    last = file.line([*file.values][-1])
    part.plan.edit(file.path, last, f"{last}\n{later}")
    return Remedies(
        {"say the same twice": by_bash(file.path, later, file.line(need.key))},
        undo=by_sed(file.path, f"{later}\n", ""),
    )


@operator("systemd", "hard")
def overridden(part: Part, need: Environment) -> Remedies:
    """A drop-in sets a variable that outranks the service's own settings."""
    plan, setting = part.plan, f"Environment={need.variable}={need.wrong}"
    if part.rng.random() < 0.5:
        defaults = plan.file(f"/etc/default/{part.short}", f"{need.variable}={need.wrong}\n")
        setting = f"EnvironmentFile=-{defaults}"
    path = add_drop_in(plan, need.unit, f"[Service]\nLimitNOFILE=8192\n{setting}\n")
    return Remedies({"remove the drop-in": f"rm {path}"}, undo=f"sed -i '/^Environment/d' {path}")


def _mend_hosts(part: Part, need: Resolves, wrong: str) -> Remedies:
    right = f"127.0.0.1\t{need.name}"
    part.plan.edit_line("/etc/hosts", right, wrong)
    return Remedies(need.alternatives, undo=by_bash("/etc/hosts", wrong, right))


@operator("network", "hard")
def stale_address(part: Part, need: Resolves) -> Remedies:
    """/etc/hosts gives the name the address of a machine that it has left."""
    numbers = (part.rng.randint(2, 250) for _ in range(3))
    return _mend_hosts(part, need, f"10.{'.'.join(map(str, numbers))}\t{need.name}")


@operator("network", "medium")
def unknown_name(part: Part, need: Resolves) -> Remedies:
    """The name's line in /etc/hosts is commented out."""
    return _mend_hosts(part, need, f"#127.0.0.1\t{need.name}")
