"""/etc/hosts and /etc/fstab."""

from typing import Final

from linuxops_env.tasks.survey.config.setting import Setting, Settings, meaningful_lines
from linuxops_env.tasks.survey.view import View

_FOR_SCRATCH: Final = ("/var/spool/", "/var/cache/", "/var/tmp/", "/mnt/", "/run/", "/srv/")


def address_of(name: str) -> str:
    return f"the address of {name}"


def mount_of(path: str) -> str:
    return f"the mount of {path}"


def hosts(view: View) -> Settings:
    found: Settings = {}
    for line in meaningful_lines(view.settings("/etc/hosts")):
        address, *names = line.partition("#")[0].split()
        for name in names:
            # The host's own name, or the short form of one that is beside it.
            own = (
                view.text("/etc/hostname").strip(),
                *(n.partition(".")[0] for n in names if "." in n),
            )
            is_own = name in own and address.startswith("127.")
            subject = address_of(name) + " in IPv6" * (":" in address)
            found.setdefault(subject, Setting(address, may_add=is_own))
    return found


def fstab(view: View) -> Settings:
    """A second line for one place counts as a change to its mount, however the place is spelt."""
    found: Settings = {}
    for row in (line.split() for line in meaningful_lines(view.settings("/etc/fstab"))):
        if len(row) > 2:
            place = view.real(row[1]) if row[1].startswith("/") else row[1]
            earlier = found[subject].value if (subject := mount_of(place)) in found else ()
            found[subject] = Setting(
                (earlier, row[0], row[2], {*[*row, "defaults"][3].split(",")}),
                may_add=row[2] == "tmpfs" and place.startswith(_FOR_SCRATCH),
            )
    return found
