"""The verbs of systemctl that change settings with no unit file being edited."""

from typing import Final

from linuxops_env.host.formats import unit_keys
from linuxops_env.host.formats.unit_syntax import VARIABLE
from linuxops_env.host.sim.kernel.records import DEFAULT_PATH
from linuxops_env.host.sim.programs.systemd.invocation import Invocation, unit_name
from linuxops_env.host.sim.systemd.unit_files import CONTROL, RUNTIME_CONTROL
from linuxops_env.host.sim.systemd.values import RULES, parse_bytes, without_effect

_RESOURCES: Final = ("CPU", "Memory", "Tasks", "IO", "BlockIO", "Allowed", "Startup")
_HEADER: Final = """\
# This is a drop-in unit file extension, created via "systemctl set-property"
# or an equivalent operation. Do not edit.
"""
_MAX_VARIABLES: Final = 256


def set_property(call: Invocation) -> None:
    if len(call.args) < 2:
        call.fail("Too few arguments.")
    name, settings = unit_name(call.process, call.args[0]), {}
    failure = f"Failed to set unit properties on {name}"
    for assignment in call.args[1:]:
        key, equals, value = assignment.partition("=")
        if not equals or key not in unit_keys.SECTIONS["Service"] | unit_keys.SECTIONS["Unit"]:
            call.fail(f"{'Unknown' if equals else 'Not an'} assignment: {assignment}")
        if not key.startswith(_RESOURCES) or "Scheduling" in key or key == "MemoryDenyWriteExecute":
            call.fail(f"{failure}: Cannot set property {key}, or unknown property.")
        if "\n" in value or (value and key in RULES and not RULES[key].accepts(value)):
            call.fail(f"Failed to parse {assignment}: Invalid argument")
        size = parse_bytes(value) if key in unit_keys.MEMORY_LIMITS else None
        settings[key] = str(size) if size and size > 0 else value
    call.require_root(failure)
    units, files = call.units, call.process.machine.files
    with units.acting():
        unit = units.load(name)
    if unit.load != "loaded":
        call.fail(f"{failure}: Unit {name} not found.")
    if unit.kind != "service" or without_effect(settings):
        call.process.unsupported(f"these properties of a {unit.kind}")
    directory = f"{RUNTIME_CONTROL if 'runtime' in call.options else CONTROL}/{unit.name}.d"
    files.makedirs(directory)
    for key, value in settings.items():
        files.write(f"{directory}/50-{key}.conf", f"{_HEADER}[Service]\n{key}={value}\n")
    units.adopt_settings(unit.name, settings)


def environment(call: Invocation) -> list[str]:
    variables = {"LANG": "C.UTF-8", "PATH": DEFAULT_PATH, **call.units.environment}
    return [f"{name}={value}" for name, value in variables.items()]


def show_environment(call: Invocation) -> None:
    call.process.print("\n".join(environment(call)))


def change_environment(call: Invocation) -> None:
    """set-environment and unset-environment."""
    call.require_root("Failed to set environment")
    variables, sets = dict(call.units.environment), call.verb == "set-environment"
    for name, equals, value in (arg.partition("=") for arg in call.args):
        if not VARIABLE.fullmatch(name) or (sets and not equals):
            call.fail("Failed to set environment: Invalid environment assignments")
        if sets:
            variables[name] = value
        elif not equals or variables.get(name) == value:
            variables.pop(name, None)
    if len(variables) > _MAX_VARIABLES:
        call.process.unsupported("so many variables")
    call.units.environment = variables
