"""Services that nobody needs any more. They look like the rest, and the change log tells."""

from typing import Final

from linuxops_env.tasks.faults.parts import Part
from linuxops_env.tasks.faults.units import AT_BOOT

_DESCRIPTIONS: Final = (
    "Statistics relay",
    "Preview renderer",
    "Event buffer",
    "Cache warmer",
    "Session broker",
    "Thumbnail service",
    "Usage collector",
    "Feed adapter",
)
_FAREWELLS: Final = (
    "Nothing uses {} any more. It can go when convenient.",
    "The last client of {} has moved to the new platform.",
    "{} is no longer needed; its project has closed.",
    "The trial of {} is over, and we are not taking it further.",
)


def add_leftover(part: Part, script: str, *, unit: str = "", service: str = "") -> str:
    """An enabled service that a repair may remove. Gives its name.

    `unit` and `service` are more lines for those sections.
    """
    plan, name = part.plan, part.names.take("leftover")
    program = plan.file(part.program(name, "libexec"), f"#!/bin/bash\n{script}\n", 0o755)
    head = f"[Unit]\nDescription={part.rng.choice(_DESCRIPTIONS)}\n{unit}"
    plan.unit(f"{name}.service", f"{head}\n[Service]\nExecStart={program}\n{service}\n{AT_BOOT}")
    plan.decisions.append(part.rng.choice(_FAREWELLS).format(name))
    return name


def removal(name: str) -> dict[str, str]:
    return {"remove its unit": f"systemctl stop {name}; rm /etc/systemd/system/{name}.service"}
