"""Reading a private key, as every OpenSSH program does."""

from collections.abc import Callable

from linuxops_env.host.sim.kernel.files import Files, decode
from linuxops_env.host.sim.services.ssh.key_formats import (
    PrivateKey,
    PublicKey,
    parse_private,
    parse_public,
)

MAX_KEY_BYTES = 2**16
KEY_WORK = 40


class BadKeyError(Exception):
    """The reason, in OpenSSH's words."""


def alarm(title: str) -> list[str]:
    return ["@" * 59, title, "@" * 59]


def read_private(
    files: Files, path: str, say: Callable[[str], None], passphrase: str = ""
) -> PrivateKey:
    files.table.budget.spend(KEY_WORK)
    try:
        inode, text = files.stat(path), decode(files.read(path, 0, MAX_KEY_BYTES))
    except OSError as error:
        raise BadKeyError(error.strerror) from None
    if inode.uid == files.cred.uid and inode.mode & 0o077:
        for line in (
            *alarm("@         WARNING: UNPROTECTED PRIVATE KEY FILE!          @"),
            f"Permissions 0{inode.mode & 0o777:03o} for '{path}' are too open.",
            "It is required that your private key files are NOT accessible by others.",
            "This private key will be ignored.",
        ):
            say(line)
        raise BadKeyError("bad permissions")
    key = parse_private(text, passphrase)
    if key is None:
        raise BadKeyError("error in libcrypto")
    return key


def read_public(files: Files, path: str) -> PublicKey | None:
    """From the file itself, from its `.pub`, or from the clear part of a private key."""
    files.table.budget.spend(KEY_WORK)
    texts = []
    for name in (path, f"{path}.pub"):
        try:
            texts.append(decode(files.read(name, 0, MAX_KEY_BYTES)))
        except OSError:
            texts.append("")
    private = parse_private(texts[0])
    found = (parse_public(text.partition("\n")[0]) for text in texts)
    return next(filter(None, found), private.public if private else None)
