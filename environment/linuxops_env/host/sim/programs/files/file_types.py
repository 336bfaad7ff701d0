"""Telling the common kinds of file by their content, in the words of file(1)."""

import codecs
import csv
import json
import re
import struct
import time
from typing import Final, NamedTuple


class Kind(NamedTuple):
    description: str
    mime: str = "text/plain"
    charset: str = "binary"


DATA: Final = Kind("data", "application/octet-stream")
# How much of a file the tests of text look at.
TEXT_SAMPLE: Final = 2**16
_LONG_LINE: Final = 300
_NOT_TEXT: Final = re.compile(rb"[\x00-\x06\x0e-\x19\x1c-\x1f\x7f]")
_SIGNATURES: Final = {
    b"\x7fELF": Kind(
        "ELF 64-bit LSB pie executable, x86-64, version 1 (SYSV), dynamically linked, interpreter "
        "/lib64/ld-linux-x86-64.so.2, for GNU/Linux 3.2.0, stripped",
        "application/x-pie-executable",
    ),
    b"\xfd7zXZ\0": Kind("XZ compressed data, checksum CRC64", "application/x-xz"),
    b"\x28\xb5\x2f\xfd": Kind("Zstandard compressed data (v0.8+)", "application/zstd"),
    b"\xff\xd8\xff": Kind("JPEG image data", "image/jpeg"),
    b"PK\5\6": Kind("Zip archive data (empty)", "application/zip"),
    b"SQLite format 3\0": Kind("SQLite 3.x database", "application/vnd.sqlite3"),
    b"-----BEGIN CERTIFICATE-----": Kind("PEM certificate"),
    b"-----BEGIN CERTIFICATE REQ": Kind("PEM certificate request"),
    b"-----BEGIN RSA PRIVATE": Kind("PEM RSA private key"),
    b"-----BEGIN EC PRIVATE": Kind("PEM EC private key"),
    b"-----BEGIN OPENSSH PRIVATE": Kind("OpenSSH private key"),
    b"ssh-rsa ": Kind("OpenSSH RSA public key"),
    b"ssh-ed25519 ": Kind("OpenSSH ED25519 public key"),
    b"ecdsa-sha2-": Kind("OpenSSH ECDSA public key"),
}
_PNG_COLOURS: Final = {0: " grayscale", 2: "/color RGB", 3: " colormap", 4: " gray+alpha"}
_PYTHON: Final = ("Python script", "text/x-script.python")
_INTERPRETERS: Final = {
    "sh": ("POSIX shell script", "text/x-shellscript"),
    "bash": ("Bourne-Again shell script", "text/x-shellscript"),
    "awk": ("awk script", "text/x-awk"),
    "gawk": ("GNU awk script", "text/x-gawk"),
    "node": ("Node.js script", "application/javascript"),
    "ruby": ("Ruby script", "text/x-ruby"),
    "perl": ("Perl script", "text/x-perl"),
    "python": _PYTHON,
}
_LANGUAGES: Final = (
    (r"\A<\?xml version=.1\.0", ("XML 1.0 document", "text/xml")),
    (r"\A<\?php", ("PHP script", "text/x-php")),
    (
        r"(?i)<!doctype html|<(html|head|title|script|style|table)[ >]|<a href=",
        ("HTML document", "text/html"),
    ),
    (r"\Adiff ", ("diff output", "text/x-diff")),
    (r"\A--- .*\n\+\+\+ .*\n@@", ("unified diff output", "text/x-diff")),
    (r"^import [\w.*]{1,200};$", ("Java source", "text/x-java")),
    (r"^#include", ("C source", "text/x-c")),
    (r'\A"""|^from [\w.]{1,200} import |^[ \t]{0,50}def \w{1,100} ?\([\w, ]{0,255}\):$', _PYTHON),
)


def identify(data: bytes) -> Kind:
    if len(data) < 2:
        return (
            Kind("very short file (no magic)", DATA.mime)
            if data
            else Kind("empty", "inode/x-empty")
        )
    text, encoding, charset = _as_text(data[:TEXT_SAMPLE])
    kind = _by_signature(data)
    if kind is None and text is not None:
        kind = _structured(data, text) or _prose(text, encoding)
    return (kind or DATA)._replace(charset=charset)


def _as_text(data: bytes) -> tuple[str | None, str, str]:
    """The text, how file describes its encoding, and the charset."""
    for mark, order in ((codecs.BOM_UTF16_LE, "little"), (codecs.BOM_UTF16_BE, "big")):
        if data.startswith(mark):
            encoding = f"Unicode text, UTF-16, {order}-endian"
            return data.decode("utf-16", "replace"), encoding, f"utf-16{order[0]}e"
    if _NOT_TEXT.search(data):
        return None, "", "binary"
    if data.isascii():
        return data.decode(), "ASCII", "us-ascii"
    try:
        text = codecs.getincrementaldecoder("utf-8-sig")().decode(data)
    except UnicodeDecodeError:
        if re.search(rb"[\x80-\x84\x86-\x9f]", data):
            return data.decode("latin-1"), "Non-ISO extended-ASCII", "unknown-8bit"
        return data.decode("latin-1"), "ISO-8859", "iso-8859-1"
    return text, "Unicode text, UTF-8" + " (with BOM)" * data.startswith(codecs.BOM_UTF8), "utf-8"


def _by_signature(data: bytes) -> Kind | None:
    head = data[:512].ljust(512, b"\0")
    if head[257:262] == b"ustar":
        return Kind("POSIX tar archive" + " (GNU)" * (head[262:263] == b" "), "application/x-tar")
    if head.startswith(b"\x1f\x8b"):
        return Kind(_gzip(head, data[-4:].rjust(4, b"\0")), "application/gzip")
    if match := re.match(rb"BZh([1-9])", head):
        return Kind(
            f"bzip2 compressed data, block size = {int(match[1])}00k", "application/x-bzip2"
        )
    if head.startswith(b"PK\3\4"):
        version = f"at least v{head[4] / 10:.1f} to extract"
        method = "deflate" if head[8] else "store"
        return Kind(f"Zip archive data, {version}, compression method={method}", "application/zip")
    if head.startswith(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"):
        width, height, depth, colour, interlaced = struct.unpack_from(">IIBBxxB", head, 16)
        pixels = f"{width} x {height}, {depth}-bit{_PNG_COLOURS.get(colour, '/color RGBA')}"
        return Kind(
            f"PNG image data, {pixels}, {'' if interlaced else 'non-'}interlaced", "image/png"
        )
    if head.startswith((b"GIF87a", b"GIF89a")):
        size = "{} x {}".format(*struct.unpack_from("<HH", head, 6))
        return Kind(f"GIF image data, version {head[3:6].decode()}, {size}", "image/gif")
    if match := re.match(rb"%PDF-(\d\.\d)", head):
        return Kind(f"PDF document, version {match[1].decode()}", "application/pdf")
    return next((kind for start, kind in _SIGNATURES.items() if head.startswith(start)), None)


def _gzip(head: bytes, tail: bytes) -> str:
    flags, modified, effort, system = struct.unpack_from("<BIBB", head, 3)
    parts = ["gzip compressed data"]
    if flags & 0xC == 0x8:
        parts.append('was "{}"'.format(head[10:].partition(b"\0")[0].decode(errors="replace")))
    parts += [f"last modified: {time.asctime(time.gmtime(modified))}"] if modified else []
    parts += {2: ["max compression"], 4: ["max speed"]}.get(effort, [])
    parts += ["from Unix"] if system == 3 else []
    return ", ".join([*parts, f"original size modulo 2^32 {int.from_bytes(tail, 'little')}"])


def _is_json(data: bytes) -> bool:
    try:
        return isinstance(json.loads(data), dict | list)
    except (ValueError, RecursionError):
        return False


def _structured(data: bytes, text: str) -> Kind | None:
    if text.lstrip()[:1] in ("{", "["):
        if _is_json(data):
            return Kind("JSON text data", "application/json")
        if all(map(_is_json, data.split(b"\n", 2)[:2])):
            return Kind("New Line Delimited JSON text data", "application/x-ndjson")
    lines = text.split("\n", 10)[:-1]
    try:
        widths = {len(row) for row in csv.reader(lines)}
    except csv.Error:
        return None
    is_table = len(lines) > 2 and len(widths) == 1 and min(widths) > 1
    return Kind("CSV text", "text/csv") if is_table else None


def _language(text: str) -> tuple[str, str] | None:
    if not text.startswith("#!"):
        return next((kind for pattern, kind in _LANGUAGES if re.search(pattern, text, re.M)), None)
    line = text[2:200].splitlines()[0].strip() if text[2:] else ""
    line = line.removeprefix("/usr/bin/env ").strip()
    name = line.partition(" ")[0].rpartition("/")[2].rstrip("0123456789.")
    known = _INTERPRETERS.get(name) if line != "sh" else None
    return known or (f"a {line} script", "text/plain")


def _prose(text: str, encoding: str) -> Kind:
    language, mime = _language(text) or ("", "text/plain")
    if mime == "text/x-perl":
        return Kind(f"{language} text executable", mime)
    runs = text.startswith("#!") or (language, mime) == _PYTHON
    parts = [language] * bool(language) + [f"{encoding} text{' executable' * runs}"]
    if (longest := max(map(len, re.split("[\r\n]", text)))) > _LONG_LINE:
        parts.append(f"with very long lines ({longest})")
    bare = text.replace("\r\n", "")
    found = {"CRLF": bare != text, "CR": "\r" in bare, "LF": "\n" in bare, "NEL": "\x85" in bare}
    endings = ", ".join(name for name, present in found.items() if present)
    parts += [f"with {endings or 'no'} line terminators"] if endings != "LF" else []
    parts += ["with escape sequences"] * ("\x1b" in text) + ["with overstriking"] * ("\b" in text)
    return Kind(", ".join(parts), mime)
