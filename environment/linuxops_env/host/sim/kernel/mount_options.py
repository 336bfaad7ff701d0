"""Mount options: from what mount is given to what the kernel keeps and shows."""

import errno
import re
from collections.abc import Iterable
from typing import Final, NamedTuple

from linuxops_env.host.sim.kernel.hardware import TOTAL_MEMORY
from linuxops_env.host.sim.kernel.inodes import BLOCK, Volume, fail

_PAGES: Final = TOTAL_MEMORY * 1024 // BLOCK
_UNLIMITED: Final = 2**40
# The options that any volume has, in the order shown, and the word that takes each one back.
FLAGS: Final = {
    "sync": "async",
    "dirsync": "",
    "lazytime": "nolazytime",
    "nosuid": "suid",
    "nodev": "dev",
    "noexec": "exec",
    "noatime": "atime",
    "nodiratime": "diratime",
    "relatime": "strictatime",
}
_UNDOES: Final = {undo: flag for flag, undo in FLAGS.items()} | {"rw": "ro"}
_IMPLIED: Final = {
    **dict.fromkeys(("user", "users"), ("nosuid", "nodev", "noexec")),
    **dict.fromkeys(("owner", "group"), ("nosuid", "nodev")),
}
_NOT_FOR_THE_KERNEL: Final = re.compile(
    r"defaults|(no)?auto|nofail|nouser|remount|_netdev|norelatime|inode64|([xX]-|comment=).*"
)
_EXT4_SETTING: Final = re.compile(r"discard|errors=(continue|remount-ro|panic)|commit=[0-9]+")
_AMOUNT: Final = re.compile(r"([0-9]{1,15})([kmgt%]?)", re.IGNORECASE)


class Settings(NamedTuple):
    """`mode`, `uid` and `gid` are those of a new volume's top directory."""

    options: str
    blocks: int
    inodes: int
    mode: int
    uid: int
    gid: int


def _amount(text: str, *, percent_of: int = 0) -> int:
    match = _AMOUNT.fullmatch(text)
    if match is None or (match[2] == "%" and not percent_of):
        raise fail(errno.EINVAL)
    if match[2] == "%":
        return int(match[1]) * percent_of // 100
    return int(match[1]) << 10 * " kmgt".index(match[2].lower() or " ")


def _tmpfs_value(name: str, text: str) -> int:
    if name == "size":
        return -(-_amount(text, percent_of=_PAGES * BLOCK) // BLOCK)
    if name == "nr_inodes":
        return _amount(text)
    if name == "mode" and re.fullmatch("[0-7]{1,5}", text):
        return int(text, 8) & 0o7777
    if name in ("uid", "gid") and re.fullmatch("[0-9]{1,9}", text):
        return int(text)
    raise fail(errno.EINVAL)


def settle(words: Iterable[str], current: Volume | None = None) -> Settings:
    """For a new tmpfs, or for a volume that is remounted. EINVAL means a bad option."""
    defaults = {"size": _PAGES // 2, "nr_inodes": _PAGES // 2, "mode": 0o1777, "uid": 0, "gid": 0}
    flags, values, extras = {"relatime"}, dict(defaults), {}
    on_disk = current is not None and current.type == "ext4"
    for word in (*(current.options.split(",") if current else ()), *words):
        name, _, text = word.partition("=")
        if not word or _NOT_FOR_THE_KERNEL.fullmatch(word):
            continue
        if word in FLAGS or word == "ro" or word in _IMPLIED:
            flags.update(_IMPLIED.get(word, (word,)))
        elif word in _UNDOES:
            flags.discard(_UNDOES[word])
        elif not on_disk:
            values[name] = _tmpfs_value(name, text)
        elif _EXT4_SETTING.fullmatch(word):
            extras[name] = word
        else:
            raise fail(errno.EINVAL)
    flags -= {"relatime"} if "noatime" in flags else set()
    shown = ["ro" if "ro" in flags else "rw", *(flag for flag in FLAGS if flag in flags)]
    texts = {
        **values,
        "size": f"{values['size'] * BLOCK // 1024}k",
        "mode": f"{values['mode']:03o}",
    }
    shown += [f"{name}={texts[name]}" for name in defaults if values[name] != defaults[name]]
    blocks, inodes = values["size"] or _UNLIMITED, values["nr_inodes"] or _UNLIMITED
    if current is not None and on_disk:
        blocks, inodes = current.blocks, current.inodes
    options = ",".join([*shown, *extras.values()])
    return Settings(options, blocks, inodes, values["mode"], values["uid"], values["gid"])
