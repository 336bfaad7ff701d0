"""A unit's dependencies as systemctl shows them, with those that change nothing here."""

from typing import Final

from linuxops_env.host.formats import unit_keys
from linuxops_env.host.sim.systemd import sandbox, stock
from linuxops_env.host.sim.systemd.manager import UnitManager
from linuxops_env.host.sim.systemd.sockets import connections
from linuxops_env.host.sim.systemd.transaction import is_after
from linuxops_env.host.sim.systemd.unit import Unit

INVERSES: Final = {
    "RequiredBy": "Requires",
    "RequisiteOf": "Requisite",
    "WantedBy": "Wants",
    "BoundBy": "BindsTo",
    "ConsistsOf": "PartOf",
    "ConflictedBy": "Conflicts",
    "TriggeredBy": "Triggers",
    "OnFailureOf": "OnFailure",
    "OnSuccessOf": "OnSuccess",
    "Before": "After",
    "After": "Before",
}
_STOCK_TRIGGERS: Final = {
    "dbus.service": ("dbus.socket",),
    "systemd-journald.service": (
        "systemd-journald.socket",
        "systemd-journald-dev-log.socket",
        "systemd-journald-audit.socket",
    ),
}


def related(units: UnitManager, unit: Unit, relation: str) -> list[str]:
    """Call it inside `acting`."""
    found = unit.related(relation)
    if relation in INVERSES:
        found += units.naming(unit.name, INVERSES[relation])
    if unit.load == "loaded":
        found += _unstated(units, unit, relation)
    return list(dict.fromkeys(found))


def _unstated(units: UnitManager, unit: Unit, relation: str) -> list[str]:
    usual = ["shutdown.target"] * (unit.flag("DefaultDependencies", True) and bool(unit.path))
    if relation == "Wants":
        return units.disk.wanted_scenery(unit.name) + ["tmp.mount"] * sandbox.has_private_tmp(unit)
    if relation == "WantedBy":
        wanted = (*stock.WANTED.items(), *stock.ENABLED.items())
        return [target for target, names in wanted if unit.name in names]
    if relation == "Requires":
        return ["system.slice"] * (unit.kind == "socket")
    if relation == "Triggers":
        return connections(units, unit.name)
    if relation == "TriggeredBy":
        return [*_STOCK_TRIGGERS.get(unit.name, ())]
    if relation == "Conflicts":
        return usual
    if relation == "Before":
        pulling = units.naming(unit.name, "Wants", "Requires")
        return [name for name in pulling if is_after(units.loaded[name], unit)] + usual
    if relation == "After":
        pulled = unit.related("Wants", "Requires")
        return [name for name in pulled if is_after(unit, units.load(name))] + _needed_first(unit)
    return []


def _needed_first(unit: Unit) -> list[str]:
    if unit.kind != "service":
        settings = (*unit.lists.get("Listen", ()), *unit.lists.get("Paths", ()))
        has_path = unit.flag("Persistent") or any("=/" in each for each in settings)
        clocks = ["time-set.target", "time-sync.target"] * ("OnCalendar" in unit.lists)
        return ["system.slice"] * (unit.kind == "socket") + ["-.mount"] * has_path + clocks
    streams = unit.values.get("StandardOutput", "journal"), unit.values.get("StandardError", "")
    private_tmp = sandbox.has_private_tmp(unit)
    return [
        *["systemd-journald.socket"] * any(s.startswith(("journal", "syslog")) for s in streams),
        *["-.mount"] * bool(mounts_needed(unit)),
        *["tmp.mount", "systemd-tmpfiles-setup.service"] * private_tmp,
    ]


def mounts_needed(unit: Unit) -> list[str]:
    paths = unit.values.get("RequiresMountsFor", "").split()
    paths += [path for path in [unit.values.get("WorkingDirectory", "")] if path.startswith("/")]
    paths += [
        f"{top}/{n}" for key, top in unit_keys.DIRECTORIES.items() for n in unit.lists.get(key, ())
    ]
    return paths + ["/var/tmp"] * sandbox.has_private_tmp(unit)


def listening(unit: Unit) -> list[tuple[str, str]]:
    """A socket's addresses, each with its type."""
    settings = (setting.partition("=") for setting in unit.lists.get("Listen", ()))
    return [
        (f"[::]:{text}" if text.isdigit() else text, key.removeprefix("Listen"))
        for key, _, text in settings
    ]
