"""Making a log of just the size that it was said to have before anybody read it."""

import random
import struct
import time
import zlib
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from operator import itemgetter
from typing import Final, NamedTuple

from linuxops_env.tasks.faults.plan import DAY

_MONTHS: Final = "JanFebMarAprMayJunJulAugSepOctNovDec"
_MINUTES: Final = [f"{minute // 60:02}:{minute % 60:02}:" for minute in range(1440)]
_SECONDS: Final = [f"{second:02}" for second in range(60)]
# Enough that some choice of lines fills it exactly.
_LAST_BYTES: Final = 2500
# As `gzip` writes it for its standard input.
_GZIP_HEADER: Final = b"\x1f\x8b\x08\0\0\0\0\0\0\x03"
# Deflate blocks that hold nothing, of five and of six bytes, and the one that ends a stream.
_EMPTY_5, _EMPTY_6, _LAST_BLOCK = b"\0\0\0\xff\xff", b"\x02\0\0\0\xff\xff", b"\x03\0"
# Any number from this on is a sum of fives and sixes.
_LEAST_PADDING: Final = 20

# A time, and some lines in which {0} is that time, {1} and {2} are process ids and {3} is a port.
Entry = tuple[float, str]
Stamp = Callable[[float], str]


class Span(NamedTuple):
    start: float
    end: float


@lru_cache(maxsize=64)
def _dates(day: int) -> tuple[str, str, str]:
    year, month, number, *_ = time.gmtime(day * DAY)
    return (
        f"{year}-{month:02}-{number:02}T",
        f"{number:02}/{_MONTHS[3 * month - 3 : 3 * month]}/{year}:",
        f"{year}/{month:02}/{number:02} ",
    )


def _stamp(style: int, when: float) -> str:
    second = int(when)
    return f"{_dates(second // DAY)[style]}{_MINUTES[second // 60 % 1440]}{_SECONDS[second % 60]}"


def syslog_stamp(when: float) -> str:
    return f"{_stamp(0, when)}.{int(when % 1 * 1e6):06}+00:00"


access_stamp: Final[Stamp] = partial(_stamp, 1)
error_stamp: Final[Stamp] = partial(_stamp, 2)


def render(entries: Sequence[Entry], stamp: Stamp) -> bytes:
    """What is put into a template has one width at any time. Logs agree on a moment's pids."""
    ordered = sorted(entries, key=itemgetter(0))
    if stamp is access_stamp:
        # Most lines are these, and they have nothing but a time.
        return "".join([text.format(stamp(when)) for when, text in ordered]).encode()
    return "".join(
        [
            text.format(stamp(when), pid := 100_000 + int(when) // 3 % 899_000, pid + 1, port)
            for when, text in ordered
            for port in (32768 + int(when * 7919) % 28000,)
        ]
    ).encode()


def fill(
    rng: random.Random, known: list[Entry], pool: Sequence[str], span: Span, size: int, stamp: Stamp
) -> list[Entry]:
    """`known` entries, and so many from `pool` at random times that all come to `size` bytes."""
    texts = dict.fromkeys([*pool, *(text for _, text in known)])
    lengths = {text: len(render([(span.start, text)], stamp)) for text in texts}
    entries, room = [*known], size - sum(lengths[text] for _, text in known)
    while entries and room < min(_LAST_BYTES // 2, size // 4):
        room += lengths[entries.pop(rng.randrange(len(entries)))[1]]
    chosen, longest = [], max(lengths[text] for text in pool)
    while (count := (room - _LAST_BYTES) // longest) > 0:
        chosen += (more := rng.choices(pool, k=count))
        room -= sum(map(lengths.__getitem__, more))
    chosen += _exactly(rng, room, {lengths[text]: text for text in pool})
    # Just short of the end, which belongs to the next file.
    start, length, draw = span.start, span.end - span.start - 1, rng.random
    return entries + [(start + length * draw(), text) for text in chosen]


def _exactly(rng: random.Random, room: int, by_length: dict[int, str]) -> list[str]:
    """Or as nearly as can be."""
    # Bit n is set if some lines come to n bytes.
    sums, all_bits = 1, (2 << room) - 1
    for length in by_length:
        for _ in range(room // length):
            sums |= sums << length & all_bits
    chosen, room = [], sums.bit_length() - 1
    while room:
        length = rng.choice([n for n in by_length if n <= room and sums >> room - n & 1])
        chosen.append(by_length[length])
        room -= length
    return chosen


def padded(text: bytes, size: int) -> bytes:
    """With blanks at the end of its last line, in the rare case that the lines fell short."""
    return text if len(text) == size else text[:-1].ljust(size - 1) + b"\n"


def gzipped(text: bytes, size: int) -> bytes:
    """Empty blocks make up the size. If the text cannot be made to fit, its first lines go."""
    while True:
        for level in (1, 6):
            packer = zlib.compressobj(level, wbits=-15)
            packed = _GZIP_HEADER + packer.compress(text) + packer.flush(zlib.Z_SYNC_FLUSH)
            end = _LAST_BLOCK + struct.pack("<II", zlib.crc32(text), len(text))
            if (room := size - len(packed) - len(end)) >= _LEAST_PADDING:
                sixes = room % 5
                return packed + _EMPTY_6 * sixes + _EMPTY_5 * (room // 5 - sixes) + end
        if not text:
            raise ValueError(f"no gzip file has only {size} bytes")
        text = text[len(text) // 10 :].partition(b"\n")[2]
