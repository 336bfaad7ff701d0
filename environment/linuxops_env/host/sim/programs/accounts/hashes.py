"""Password hashes. `$5$` and `$6$` are the real SHA-crypt; `$y$` has only yescrypt's shape."""

import hashlib
from functools import lru_cache
from typing import Final

from linuxops_env.host.sim.kernel.files import encode
from linuxops_env.host.sim.kernel.machine import Machine

YESCRYPT: Final = "$y$j9T$"
SCHEMES: Final = {"YESCRYPT": YESCRYPT, "SHA512": "$6$", "SHA256": "$5$"}
MAX_PASSWORD_BYTES: Final = 512
_ALPHABET: Final = "./0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
_DEFAULT_ROUNDS: Final = 5000


def new_hash(machine: Machine, password: str, scheme: str = YESCRYPT) -> str:
    salt = machine.random().choices(_ALPHABET, k=22 if scheme == YESCRYPT else 16)
    return crypt(machine, password, scheme + "".join(salt)) or "*"


def matches(machine: Machine, password: str, stored: str) -> bool:
    return crypt(machine, password, stored) == stored


def crypt(machine: Machine, password: str, setting: str) -> str | None:
    """As crypt(3): hash with the scheme and salt of `setting`. None if it names no known scheme."""
    secret = encode(password)[:MAX_PASSWORD_BYTES]
    if setting.startswith(YESCRYPT):
        salt = setting.removeprefix(YESCRYPT).partition("$")[0]
        return f"{YESCRYPT}{salt}${_text(hashlib.sha256(encode(salt) + secret).digest())}"
    scheme, rest = setting[:3], setting[3:]
    if scheme not in ("$5$", "$6$"):
        return None
    rounds, prefix = _DEFAULT_ROUNDS, scheme
    if rest.startswith("rounds="):
        count, _, rest = rest.removeprefix("rounds=").partition("$")
        if not (count.isascii() and count.isdigit() and len(count) < 10):
            return None
        rounds = max(1000, int(count))
        prefix += f"rounds={rounds}$"
    salt = rest.partition("$")[0][:16]
    machine.budget.spend(rounds * (2 + len(secret) // 64))
    return f"{prefix}{salt}${_sha_crypt(scheme == '$6$', secret, encode(salt), rounds)}"


def _text(data: bytes) -> str:
    number = int.from_bytes(data, "little")
    return "".join(_ALPHABET[number >> shift & 63] for shift in range(0, 8 * len(data), 6))


@lru_cache(maxsize=128)
def _sha_crypt(wide: bool, secret: bytes, salt: bytes, rounds: int) -> str:
    algorithm = hashlib.sha512 if wide else hashlib.sha256

    def stretched(data: bytes, length: int) -> bytes:
        return (algorithm(data).digest() * (length // 32 + 1))[:length]

    size = len(secret)
    alternate = algorithm(secret + salt + secret).digest()
    by_bit = (alternate if size >> bit & 1 else secret for bit in range(size.bit_length()))
    start = secret + salt + stretched(secret + salt + secret, size) + b"".join(by_bit)
    digest = algorithm(start).digest()
    key, seasoning = stretched(secret * size, size), stretched(salt * (16 + digest[0]), len(salt))
    for turn in range(rounds):
        middle = (seasoning if turn % 3 else b"") + (key if turn % 7 else b"")
        digest = algorithm(key + middle + digest if turn & 1 else digest + middle + key).digest()
    # The scheme prints the digest's bytes in rotating threes.
    third, direction = len(digest) // 3, 1 if wide else -1
    order = [i + third * ((direction * i + k) % 3) for i in range(third) for k in (2, 1, 0)]
    return _text(bytes(digest[index] for index in order) + digest[3 * third :])
