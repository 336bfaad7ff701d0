"""How one site does things. A seed draws it, so no two healthy hosts need look alike."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, Final

# For some fields of a layout, the values that they may have.
Pins = Mapping[str, Sequence[str]]

FLAT_SETTINGS: Final = "/etc/{name}"
NESTED_SETTINGS: Final = (
    "/etc/{name}/{name}",
    "/etc/{company}/{name}/settings",
    "/etc/opt/{name}/config",
    "/usr/local/etc/{name}/{name}",
)
BY_CRON: Final = ("cron.d", "crontab")


def _one_of(*choices: str) -> Any:
    return field(default=choices[0], metadata={"choices": choices})


@dataclass(frozen=True)
class Layout:
    """The first choice of each field is the plain one."""

    # Scripts. In /usr/local, each goes to bin, sbin or libexec as is usual for its kind.
    programs: str = _one_of("/usr/local", "/opt/{company}/bin", "/srv/ops/bin", "/usr/local/ops")
    # Applications that have releases.
    software: str = _one_of("/opt", "/srv", "/usr/local/lib", "/opt/{company}/apps")
    settings: str = _one_of(*NESTED_SETTINGS, FLAT_SETTINGS)
    format: str = _one_of("shell", "ini", "yaml", "json")
    # Whether a service reads its private settings through its group, or as their owner.
    grant: str = _one_of("group", "owner")
    accounts: str = _one_of("{}", "svc-{}", "{}-svc", "_{}")
    data: str = _one_of("/var/lib", "/srv/data", "/var/opt", "/data")
    logs: str = _one_of("/var/log", "/var/log/{company}", "/srv/log")
    scheduler: str = _one_of(*BY_CRON, "timer")
    # A file in /etc, a package's file, or a package's file that needs the site's drop-in.
    units: str = _one_of("local", "vendor", "drop-in")
    sites: str = _one_of("sites-enabled", "conf.d")
    lock: str = _one_of("directory", "flock")
    # Whether the live release is the newest, or the newest has been withdrawn.
    release: str = _one_of("newest", "held back")

    @classmethod
    def draw(cls, rng: random.Random) -> "Layout":
        return cls(**{name: rng.choice(choices) for name, choices in CHOICES.items()})

    def within(self, pins: Pins, rng: random.Random) -> "Layout":
        """The same, but where it has a value that `pins` do not allow."""
        refused = (name for name, allowed in pins.items() if getattr(self, name) not in allowed)
        return replace(self, **{name: rng.choice(pins[name]) for name in refused})


CHOICES: Final[Pins] = {each.name: each.metadata["choices"] for each in fields(Layout)}
PLAIN: Final[Pins] = {name: choices[:1] for name, choices in CHOICES.items()} | {
    "software": CHOICES["software"][:3],
    "units": CHOICES["units"][:2],
}


def together(*several: Pins) -> Pins:
    """What all of them allow. A field has no values if they disagree on it."""
    allowed: dict[str, Sequence[str]] = {}
    for pins in several:
        for name, values in pins.items():
            allowed[name] = [each for each in allowed.get(name, CHOICES[name]) if each in values]
    return allowed


def check_pins(pins: Pins) -> None:
    for name, values in pins.items():
        if name not in CHOICES:
            raise ValueError(f"a layout has no {name!r}; it has {', '.join(CHOICES)}")
        if not values or not {*values} <= {*CHOICES[name]}:
            raise ValueError(f"a layout's {name} must be a list of some of {CHOICES[name]}")
