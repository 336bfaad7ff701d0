"""OpenSSH's key files. The formats are real; their numbers are stand-ins and protect nothing."""

import base64
import binascii
import hashlib
from typing import Final, NamedTuple

from linuxops_env.host.formats.parse_cache import parse_cache

_MAGIC: Final = b"openssh-key-v1\0"
_BEGIN: Final = "-----BEGIN OPENSSH PRIVATE KEY-----"
_END: Final = "-----END OPENSSH PRIVATE KEY-----"
# How many fields a private key holds between its type and its comment.
_PRIVATE_FIELDS: Final = {"ED25519": 2, "ECDSA": 3, "RSA": 6}
_LABELS: Final = {
    "ssh-ed25519": "ED25519",
    "ssh-rsa": "RSA",
    **{f"ecdsa-sha2-nistp{bits}": "ECDSA" for bits in (256, 384, 521)},
}
DEFAULT_BITS: Final = {"rsa": 3072, "ecdsa": 256, "ed25519": 256}


class PublicKey(NamedTuple):
    type: str
    blob: bytes
    comment: str = ""

    @property
    def label(self) -> str:
        return _LABELS[self.type]

    @property
    def bits(self) -> int:
        if self.label == "RSA":
            return int.from_bytes(_unpack(self.blob, 3)[0][2]).bit_length()
        return int(self.type[-3:]) if self.label == "ECDSA" else 256

    @property
    def fingerprint(self) -> str:
        return "SHA256:" + base64.b64encode(hashlib.sha256(self.blob).digest()).decode().rstrip("=")

    @property
    def text(self) -> str:
        return f"{self.type} {base64.b64encode(self.blob).decode()}"

    @property
    def line(self) -> str:
        return f"{self.text} {self.comment}".rstrip(" ") + "\n"


class PrivateKey(NamedTuple):
    public: PublicKey
    # Behind a passphrase that was not given. The public half is readable all the same.
    locked: bool


def _pack(*fields: bytes) -> bytes:
    return b"".join(len(field).to_bytes(4) + field for field in fields)


def _unpack(data: bytes, count: int) -> tuple[list[bytes], bytes]:
    fields = []
    for _ in range(count):
        end = 4 + int.from_bytes(data[:4])
        if end > len(data):
            raise ValueError("a field runs past the end")
        fields.append(data[4:end])
        data = data[end:]
    return fields, data


def _scramble(data: bytes, passphrase: str, options: bytes) -> bytes:
    stream = hashlib.shake_128(options + passphrase.encode(errors="replace")).digest(len(data))
    return (int.from_bytes(data) ^ int.from_bytes(stream)).to_bytes(len(data))


def generate(
    seed: bytes, kind: str, bits: int, comment: str, passphrase: str = ""
) -> tuple[str, PublicKey]:
    """A private key file's text, and its public key. `kind` is a key of DEFAULT_BITS."""

    def noise(purpose: str, size: int) -> bytes:
        return hashlib.shake_128(seed + purpose.encode()).digest(size)

    def number(purpose: str, width: int) -> bytes:
        value = int.from_bytes(noise(purpose, width // 8 + 1)) % (1 << width) | 1 << width - 1 | 1
        return value.to_bytes(width // 8 + 1)

    if kind == "rsa":
        name, exponent, modulus = "ssh-rsa", b"\1\0\1", number("n", bits)
        public = [exponent, modulus]
        private = [modulus, exponent, number("d", bits), *(number(x, bits // 2) for x in "ipq")]
    elif kind == "ecdsa":
        name = f"ecdsa-sha2-nistp{bits}"
        public = [name[-8:].encode(), b"\4" + noise("point", 2 * -(-bits // 8))]
        private = [*public, number("d", bits - 1)]
    else:
        name, public = "ssh-ed25519", [noise("point", 32)]
        private = [*public, noise("d", 32) + public[0]]
    key = PublicKey(name, _pack(name.encode(), *public), comment)
    secret = noise("check", 4) * 2 + _pack(
        name.encode(), *private, comment.encode(errors="replace")
    )
    secret += bytes(range(1, 1 + -len(secret) % (16 if passphrase else 8)))
    header = _pack(b"none", b"none", b"")
    if passphrase:
        options = _pack(noise("salt", 16)) + (16).to_bytes(4)
        header = _pack(b"aes256-ctr", b"bcrypt", options)
        secret = _scramble(secret, passphrase, options)
    body = base64.b64encode(_MAGIC + header + (1).to_bytes(4) + _pack(key.blob, secret)).decode()
    lines = (body[start : start + 70] for start in range(0, len(body), 70))
    return "\n".join([_BEGIN, *lines, _END, ""]), key


def _public(blob: bytes, comment: str) -> PublicKey:
    name = _unpack(blob, 1)[0][0].decode()
    if name not in _LABELS or _unpack(blob, 2 if name == "ssh-ed25519" else 3)[1]:
        raise ValueError("not a public key")
    return PublicKey(name, blob, comment)


def parse_public(line: str) -> PublicKey | None:
    """`type base64 [comment]`."""
    name, encoded, comment, *_ = [*line.strip().split(None, 2), "", "", ""]
    try:
        key = _public(base64.b64decode(encoded, validate=True), comment)
    except ValueError:
        return None
    return key if key.type == name else None


def parse_private(text: str, passphrase: str = "") -> PrivateKey | None:
    """As strict as OpenSSH, which refuses CRLF and a missing final newline."""
    return _parse_private(text, passphrase) if passphrase else _parse_clear(text)


@parse_cache(32, longest=4096)
def _parse_clear(text: str) -> PrivateKey | None:
    return _parse_private(text, "")


def _parse_private(text: str, passphrase: str) -> PrivateKey | None:
    body, end, _ = text.removeprefix(f"{_BEGIN}\n").partition(f"\n{_END}\n")
    if not text.startswith(f"{_BEGIN}\n") or not end:
        return None
    try:
        (cipher, _, options), rest = _unpack(base64.b64decode(body).removeprefix(_MAGIC), 3)
        (blob, secret), _ = _unpack(rest[4:], 2)
        key = _public(blob, "")
        if cipher != b"none":
            secret = _scramble(secret, passphrase, options)
        if secret[:4] != secret[4:8]:
            return PrivateKey(key, True) if cipher != b"none" else None
        comment = _unpack(secret[8:], _PRIVATE_FIELDS[key.label] + 2)[0][-1]
    except (ValueError, binascii.Error):
        return None
    return PrivateKey(key._replace(comment=comment.decode(errors="replace")), False)
