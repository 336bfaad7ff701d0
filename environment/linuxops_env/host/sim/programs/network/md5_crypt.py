"""The `$1$` and `$apr1$` password hashes, which htpasswd files hold."""

import hashlib
from typing import Final

from linuxops_env.host.sim.kernel.budget import Budget
from linuxops_env.host.sim.kernel.files import encode

ALPHABET: Final = "./0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
_BYTE_ORDER: Final = (12, 6, 0, 13, 7, 1, 14, 8, 2, 15, 9, 3, 5, 10, 4, 11)
_ROUNDS: Final = 1000


def md5_crypt(budget: Budget, password: str, setting: str) -> str:
    """`setting` is `$scheme$salt`, and may go on with an old hash."""
    _, scheme, salt_text, *_ = setting.split("$")
    secret, salt = encode(password)[:256], encode(salt_text[:8])
    budget.spend(3 * _ROUNDS)
    size, alternate = len(secret), hashlib.md5(secret + salt + secret).digest()
    by_bit = (b"\0" if size >> bit & 1 else secret[:1] for bit in range(size.bit_length()))
    start = secret + encode(f"${scheme}$") + salt + (alternate * 16)[:size] + b"".join(by_bit)
    digest = hashlib.md5(start).digest()
    for turn in range(_ROUNDS):
        middle = (salt if turn % 3 else b"") + (secret if turn % 7 else b"")
        first, last = (secret, digest) if turn & 1 else (digest, secret)
        digest = hashlib.md5(first + middle + last).digest()
    number = int.from_bytes(bytes(digest[index] for index in _BYTE_ORDER), "little")
    text = "".join(ALPHABET[number >> shift & 63] for shift in range(0, 128, 6))
    return f"${scheme}${salt_text[:8]}${text}"
