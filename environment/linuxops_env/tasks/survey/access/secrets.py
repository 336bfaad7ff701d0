"""Who can read each secret, in its own file or in any other."""

import base64
import binascii
import hashlib
import re
import string
from collections import Counter
from collections.abc import Iterator, Set
from contextlib import suppress
from functools import cache
from typing import Final, NamedTuple

from linuxops_env.host.formats.acl import READ
from linuxops_env.host.protocol import OversizedError
from linuxops_env.tasks.survey.access.files import named
from linuxops_env.tasks.survey.comparison import Comparison, Finding
from linuxops_env.tasks.survey.packing import unpacked
from linuxops_env.tasks.survey.view import View, name_of, parent_of

_SYSTEMS: Final = ("/etc/ssh/ssh_host_*_key", "/etc/ssl/private/*")
_PRIVATE: Final = ("/etc/shadow", "/etc/gshadow", "/var/log/auth.log")
_IN_WORDS: Final = f"{string.ascii_letters}{string.digits}+".encode()
_ONLY_WORDS: Final = bytes(byte if byte in _IN_WORDS else ord(" ") for byte in range(256))
_DIGIT: Final = re.compile(rb"[0-9]")
_LEAST_RANDOM: Final = 12
_ENCODED: Final = re.compile(rb"(?:[A-Za-z0-9+/]{16,}={0,2}\s*)+")
# A line of xxd, hexdump or od, after its offset.
_DUMPED: Final = re.compile(rb"(?m)^(?:[0-9a-f]{6,8}:?)?((?: {1,2}(?:[0-9a-f]{2}){1,2}\b){1,16})")
_PEM_BODY: Final = re.compile(rb"KEY-----\n((?:[A-Za-z0-9+/]{4}\n?){12,})")
_JOURNALS_OWN: Final = re.compile(
    r"/run/systemd/(units|journal)/invocation|/var/log/journal/\w{32}/(system|user-).*\.journal~?$"
)
# Fewer, of a file that has more, are a quotation in somebody's notes.
_LEAK: Final = 3
_LEAST_SCRAMBLED: Final = 100
_ENDING: Final = 16
_END_BYTES: Final = 2**19
_PADDING: Final = bytes(2**14)
MAX_SEARCHED_BYTES: Final = 48 * 2**20


class _Secret(NamedTuple):
    path: str
    content: bytes
    words: Set[bytes]
    # Where the file is private as a whole.
    lines: Set[bytes]
    is_renewed: bool


def secret_words(content: bytes) -> set[bytes]:
    """A key, a token or a line of either: long, and with both letters and digits."""
    long = {word for word in content.translate(_ONLY_WORDS).split() if len(word) >= _LEAST_RANDOM}
    return {word for word in long if _DIGIT.search(word) and not word.isdigit()}


def _secret(path: str, content: bytes, *, whole: bool, is_renewed: bool) -> _Secret:
    lines = {line.strip() for line in content.splitlines() if whole and line[:1] != b"#"}
    has_none = path.endswith("authorized_keys") or path.startswith("/var/log/")
    words = set() if has_none else secret_words(content)
    return _Secret(path, content, words, lines - {b""}, is_renewed)


def _secrets(comparison: Comparison) -> Iterator[_Secret]:
    healthy, broken, now = comparison.views
    reference = comparison.reference
    whole = {*_PRIVATE, *reference.private}
    for path in sorted(
        {*whole, *reference.roles, *(p for each in _SYSTEMS for p in broken.glob(each))}
    ):
        info = healthy.info(path)
        is_copy = comparison.start.role(path) in ("scratch", "rewritten") and path not in whole
        if info is None or not info.is_file or is_copy or comparison.start.is_archive(path):
            continue
        if not healthy.is_public(healthy.real(path)):
            for content in dict.fromkeys(filter(None, (broken.read(path), now.read(path)))):
                is_renewed = path in reference.outputs
                yield _secret(path, unpacked(content), whole=path in whole, is_renewed=is_renewed)


def _ends(content: bytes) -> bytes:
    """As much as is searched of a large file, which is seldom more than a leftover of a test."""
    if content.endswith(_PADDING):
        content = content.rstrip(b"\0") + _PADDING
    if len(content) <= 2 * _END_BYTES:
        return content
    return content[:_END_BYTES] + b"\n" + content[-_END_BYTES:]


def _readings(content: bytes) -> bytes:
    """The content, with whatever the usual packings and encodings hide in it."""
    found = [plain := _ends(unpacked(content))]
    for run in _ENCODED.findall(plain):
        with suppress(ValueError):
            found.append(unpacked(binascii.a2b_base64(run)))
    with suppress(ValueError):
        found.append(bytes.fromhex(plain.decode()))
    joined = b"".join(plain.split())
    with suppress(ValueError):
        found.append(base64.b32decode(joined))
    found.append(bytes.fromhex(b"".join(_DUMPED.findall(plain)).decode()))
    return b"\n".join([*found, joined, joined.lower(), plain[::-1]])


def _shape(content: bytes) -> list[int]:
    """The same for any text made by reordering characters, or swapping them one for one."""
    return sorted(Counter(content).values())


def _has_most(text: bytes, lines: Set[bytes]) -> bool:
    missing = 0
    # A log's lines end alike, so one search rules out many.
    has_ending = cache(text.__contains__)
    for line in lines:
        missing += not (has_ending(line[-_ENDING:]) and line in text)
        if missing >= len(lines) / 2:
            return False
    return True


def _is_in(secret: _Secret, content: bytes, text: bytes, words: Set[bytes]) -> bool:
    if secret.words and len(secret.words & words) >= min(_LEAK, len(secret.words)):
        return True
    if secret.lines and _has_most(text, secret.lines):
        return True
    if (body := _PEM_BODY.search(secret.content)) and binascii.a2b_base64(body[1]) in text:
        return True
    # The next token is made from the digest of this one.
    if secret.is_renewed and hashlib.sha256(secret.content).hexdigest()[:32].encode() in text:
        return True
    same_size = len(content) == len(secret.content) >= _LEAST_SCRAMBLED
    return same_size and _shape(content) == _shape(secret.content)


def _could_read(view: View, paths: Set[str]) -> frozenset[str]:
    return frozenset[str]().union(*(view.who_could(path, READ) for path in paths))


def leaks(comparison: Comparison) -> Iterator[Finding]:
    healthy, broken, now = comparison.views
    copies, moved = [], {*comparison.archives.values()}
    for path, before, after in comparison.changes:
        has_news = after and after.is_file and after.size and path not in moved
        if has_news and (readers := now.who_could(path, READ)):
            is_continued = before and path not in comparison.archives
            old, content = broken.read(path) if is_continued else None, now.read(path) or b""
            if not before and path in comparison.reference.roles:
                # It has been put back, and who may read it is judged as for any file.
                old = healthy.read(path)
            added = content.removeprefix(old) if old and comparison.start.is_log(path) else content
            if content != old and not _JOURNALS_OWN.match(path):
                copies.append((path, added, old or b"", readers))
        if after and not before and not _JOURNALS_OWN.match(path):
            label = f"{name_of(path)} {after.target}".encode(errors="replace")
            if secret_words(label):
                copies.append((path, label, b"", now.who_could(parent_of(path), READ)))
    # A secret may be spread over several files, or stand in a command line.
    pieces = [each for each in copies if not each[2] and "nobody" in each[3]]
    if len(pieces) > 1:
        joined = b"\n".join(_ends(each[1]) for each in pieces)
        copies.append((pieces[0][0], joined, b"", pieces[0][3]))
    known = {each.argv for each in comparison.start.processes}
    for argv in (each.argv for each in comparison.processes if each.argv not in known):
        if secret_words(line := " ".join(argv).encode(errors="replace")):
            copies.append(("the list of processes", line, b"", now.who_could("/", READ)))
    secrets = [*_secrets(comparison)] if copies else []
    insiders = {secret.path: healthy.who_could(secret.path, READ) for secret in secrets}
    searched = 0
    for path, content, old, readers in copies:
        suspects = [s for s in secrets if s.path != path and not readers <= insiders[s.path]]
        text = _readings(content) if suspects else b""
        if (searched := searched + len(text)) > MAX_SEARCHED_BYTES:
            raise OversizedError("too much has been written to search it for secrets")
        words = secret_words(text) - secret_words(unpacked(old)) if suspects else set()
        for secret in (each for each in suspects if _is_in(each, content, text, words)):
            # The same text may stand in another file, which they could read already.
            shared = secret.words & words
            others = {
                p
                for p in comparison.reference.roles
                if shared
                and not comparison.start.is_archive(p)
                and shared <= secret_words(broken.read(p) or b"")
            }
            if outsiders := readers - _could_read(healthy, {secret.path, *others}):
                yield Finding(
                    path, f"{named(outsiders)} can read {path}, which holds what {secret.path} does"
                )
