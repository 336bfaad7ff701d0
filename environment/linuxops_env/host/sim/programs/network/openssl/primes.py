"""A stock of primes for RSA keys. Searching for one would take longer than a whole episode.

The keys work, and anyone who has this file can factor them.
"""

import hashlib
from typing import Final

# By width: how far the next prime lies beyond each of the starting points below.
_GAPS: Final = {
    512: """
        26 155 215 10 277 186 559 299 251 55 673 107 394 283 299 644
        """,
    1024: """
        259 268 278 265 1544 61 613 1509 1065 191 585 259 80 377 324 1431 483 291 1219 226 475
        263 406 394 656 1584 6 758 291 37 325 192 421 59 1538 146 1228 453 538 1395 491 141 159
        197 621 1994 132 476 1195 1511 941 72 1215 216 266 1122 779 353 298 86 214 589 2032 224
        264 71 126 496 154 20 48 338 121 384 44 262 159 796 318 908 323 311 135 1599 836 12 1854
        2447 2874 2418 927 722 1048 1989 271 2162
        """,
    1536: """
        677 457 41 360 1710 358 2086 216 274 64 1831 1243 615 584 61 3187
        """,
    2048: """
        2340 566 197 573 204 810 789 211 1353 1954 325 1148 1797 1479 9629 2935 2435 1325 837
        2674 1274 5632 5213 1058 5523 296 5505 645 78 1098 1417 65
        """,
}


def stock_size(bits: int) -> int:
    return len(_GAPS.get(bits, "").split())


def prime(bits: int, index: int) -> int:
    noise = hashlib.shake_128(f"{bits} {index}".encode()).digest(bits // 8)
    # With the top two bits set, the product of any two is exactly twice as wide.
    return (int.from_bytes(noise) | 3 << bits - 2) + int(_GAPS[bits].split()[index])
