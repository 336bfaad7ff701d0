"""GNU's date input formats: `2025-06-10 14:00`, `Jun 10`, `last friday`, `2 hours ago`, `@0`."""

import re
from datetime import datetime, timedelta, timezone
from typing import Final, NamedTuple

MONTHS: Final = (
    "January", "February", "March", "April", "May", "June", "July", "August", "September",
    "October", "November", "December",
)  # fmt: skip
DAYS: Final = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
MAX_LENGTH: Final = 400


class _Token(NamedTuple):
    """Kinds: n number, s signed number, f and g the same with a fraction, M month, D weekday,
    U unit, O ordinal, A ago, Y yesterday and kin, P am or pm, Z zone, T, and punctuation."""

    kind: str
    value: float = 0
    text: str = ""


_UNITS: Final = {
    "year": ("months", 12), "month": ("months", 1), "fortnight": ("days", 14), "week": ("days", 7),
    "day": ("days", 1), "hour": ("seconds", 3600), "minute": ("seconds", 60),
    "min": ("seconds", 60), "second": ("seconds", 1), "sec": ("seconds", 1),
}  # fmt: skip
_ORDINALS: Final = {
    "last": -1, "this": 0, "next": 1, "first": 1, "third": 3, "fourth": 4, "fifth": 5, "sixth": 6,
    "seventh": 7, "eighth": 8, "ninth": 9, "tenth": 10, "eleventh": 11, "twelfth": 12,
}  # fmt: skip
_ZONE_HOURS: Final = {
    "gmt": 0, "ut": 0, "utc": 0, "wet": 0, "west": 1, "bst": 1, "art": -3, "brt": -3, "brst": -2,
    "nst": -3.5, "ndt": -2.5, "ast": -4, "adt": -3, "clt": -4, "clst": -3, "est": -5, "edt": -4,
    "cst": -6, "cdt": -5, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7, "akst": -9, "akdt": -8,
    "hst": -10, "hast": -10, "hadt": -9, "sst": -12, "wat": 1, "cet": 1, "cest": 2, "met": 1,
    "mez": 1, "mest": 2, "mesz": 2, "eet": 2, "eest": 3, "cat": 2, "sast": 2, "eat": 3, "msk": 3,
    "msd": 4, "ist": 5.5, "sgt": 8, "kst": 9, "jst": 9, "gst": 10, "nzst": 12, "nzdt": 13, "z": 0,
    **{letter: hours for hours, letter in enumerate("abcdefghiklm", 1)},
    **{letter: -hours for hours, letter in enumerate("nopqrstuvwxy", 1)},
}  # fmt: skip
_WORDS: Final = {
    **{name: _Token("Z", hours * 3600) for name, hours in _ZONE_HOURS.items()},
    **{name: _Token("O", count) for name, count in _ORDINALS.items()},
    **{w + s: _Token("U", size, unit) for w, (unit, size) in _UNITS.items() for s in ("", "s")},
    **{name.lower()[:cut]: _Token("M", n) for n, name in enumerate(MONTHS, 1) for cut in (3, 9)},
    **{name.lower()[:cut]: _Token("D", n) for n, name in enumerate(DAYS) for cut in (3, 9)},
    "sept": _Token("M", 9), "tues": _Token("D", 1), "wednes": _Token("D", 2),
    "thur": _Token("D", 3), "thurs": _Token("D", 3), "am": _Token("P", 0), "pm": _Token("P", 12),
    "ago": _Token("A", -1), "hence": _Token("A", 1), "tomorrow": _Token("Y", 1),
    "yesterday": _Token("Y", -1), "today": _Token("Y", 0), "now": _Token("Y", 0),
    "t": _Token("T", -7 * 3600),
}  # fmt: skip
_LEXEME: Final = re.compile(r"([-+]\s*+)?(\d++)([.,]\d++)?|([a-z][a-z.]*+)|([^\s+-])", re.ASCII)
_CLOCK: Final = "n:n(?::[nf])?"
# The grammar over token kinds. Like GNU's parser, it takes the longest reading of each item.
_ITEM: Final = re.compile(
    rf"(?P<clock>(?:{_CLOCK}|n)P|{_CLOCK}(?:s(?::n)?)?)"
    r"|(?P<relative>[Onsfg]?UA?|Y)"
    r"|(?P<weekday>[On]D|D,?)"
    r"|(?P<date>nssT?|n/n(?:/n)?|nM[sn]?|Mss|Mn(?:,n)?)"
    r"|(?P<hour>ns(?!U)(?::n)?)"
    r"|(?P<zone>Zs(?!U)(?::n)?|[ZT])"
    r"|(?P<number>n)"
)


def read_date(text: str, now: datetime) -> float:
    """Seconds since the epoch. Raises ValueError or OverflowError if GNU would refuse the text."""
    if len(text) > MAX_LENGTH:
        raise ValueError(text)
    tokens = _tokens(re.sub(r"\([^()]*\)", " ", text.lower()))
    kinds = "".join(token.kind for token in tokens)
    if re.fullmatch("@[nsfg]", kinds):
        return tokens[1].value
    reading, position = _Reading(now), 0
    while position < len(tokens):
        match = _ITEM.match(kinds, position)
        if match is None:
            raise ValueError(text)
        reading.take(match.lastgroup or "", match.group(), tokens[position : match.end()])
        position = match.end()
    return reading.timestamp()


def _tokens(text: str) -> list[_Token]:
    tokens = []
    for sign, digits, fraction, word, other in _LEXEME.findall(text):
        if digits:
            kind = ("g" if sign else "f") if fraction else ("s" if sign else "n")
            value = float(f"{sign[:1]}{digits}.{fraction[1:]}")
            tokens.append(_Token(kind, value, sign[:1] + digits))
        elif other in tuple("@:/,"):
            tokens.append(_Token(other))
        elif word.replace(".", "") in _WORDS:
            tokens.append(_WORDS[word.replace(".", "")])
        else:
            raise ValueError(text)
    return tokens


def _zone_offset(tokens: list[_Token]) -> float:
    """From `+2`, `+0200` or `+02:00`."""
    size = abs(tokens[0].value)
    if len(tokens) > 1:
        minutes = size * 60 + tokens[2].value
    else:
        minutes = size * 60 if len(tokens[0].text) <= 3 else size // 100 * 60 + size % 100
    if minutes > 24 * 60:
        raise ValueError(tokens[0].text)
    return minutes * (-60 if tokens[0].text[0] == "-" else 60)


class _Reading:
    """What the items read so far say."""

    def __init__(self, now: datetime) -> None:
        self.now = now
        self.year, self.month, self.day = now.year, now.month, now.day
        self.seconds = self.offset = 0.0
        self.weekday = self.weeks = 0
        self.shift = {"months": 0.0, "days": 0.0, "seconds": 0.0}
        self.seen: set[str] = set()

    def take(self, item: str, kinds: str, tokens: list[_Token]) -> None:
        if item in ("clock", "hour"):
            self._clock(kinds, tokens)
        elif item == "relative":
            self._relative(kinds, tokens)
        elif item == "weekday":
            self._see("weekday")
            self.weekday = int(tokens[kinds.index("D")].value)
            self.weeks = 0 if kinds[0] == "D" else int(tokens[0].value)
        elif item == "date":
            self._date(kinds, [token for token in tokens if token.kind in "nsM"])
        elif item == "zone":
            self._see("zone")
            self.offset = tokens[0].value + (_zone_offset(tokens[1:]) if tokens[1:] else 0)
        else:
            self._number(tokens[0])

    def timestamp(self) -> float:
        now, seen = self.now, self.seen
        zone = timezone(timedelta(seconds=self.offset)) if "zone" in seen else now.tzinfo
        moment = datetime(self.year, self.month, self.day, tzinfo=zone)
        if "relative" in seen and not seen & {"clock", "date", "weekday"}:
            moment = now.replace(tzinfo=zone)
        moment += timedelta(seconds=self.seconds)
        if "weekday" in seen and "date" not in seen:
            ahead = (self.weekday - moment.weekday()) % 7
            moment += timedelta(ahead + 7 * (self.weeks - (self.weeks > 0 and ahead > 0)))
        # A day that the new month lacks runs over into the next one.
        year, month = divmod(moment.year * 12 + moment.month - 1 + int(self.shift["months"]), 12)
        days = timedelta(moment.day - 1 + self.shift["days"])
        return (moment.replace(year, month + 1, 1) + days).timestamp() + self.shift["seconds"]

    def _see(self, item: str) -> None:
        if item in self.seen:
            raise ValueError(f"more than one {item}")
        self.seen.add(item)

    def _set_clock(self, hour: float, minute: float = 0, second: float = 0) -> None:
        self._see("clock")
        if hour > 23 or minute > 59 or second >= 60:
            raise ValueError("no such time")
        self.seconds = hour * 3600 + minute * 60 + second

    def _set_year(self, digits: str) -> None:
        self.seen.add("year")
        self.year = int(digits)
        if len(digits) == 2:
            self.year += 2000 if self.year < 69 else 1900

    def _clock(self, kinds: str, tokens: list[_Token]) -> None:
        end = kinds.find("s")
        if end > 0:
            self._see("zone")
            self.offset, tokens = _zone_offset(tokens[end:]), tokens[:end]
        hour, *rest = (token.value for token in tokens if token.kind in "nf")
        if kinds[-1] == "P":
            if not 1 <= hour <= 12:
                raise ValueError("no such hour")
            hour = hour % 12 + tokens[-1].value
        self._set_clock(hour, *rest)

    def _relative(self, kinds: str, tokens: list[_Token]) -> None:
        self.seen.add("relative")
        if kinds == "Y":
            self.shift["days"] += tokens[0].value
            return
        unit = tokens[kinds.index("U")]
        if kinds[0] in "fg" and (unit.text, unit.value) != ("seconds", 1):
            raise ValueError("only seconds may have a fraction")
        count = 1 if kinds[0] == "U" else tokens[0].value
        self.shift[unit.text] += count * unit.value * (tokens[-1].value if "A" in kinds else 1)

    def _date(self, kinds: str, parts: list[_Token]) -> None:
        self._see("date")
        if kinds.startswith("nss") or (kinds == "n/n/n" and len(parts[0].text) >= 4):
            parts = [parts[1], parts[2], parts[0]]
        elif kinds.startswith("nM"):
            parts = [parts[1], parts[0], *parts[2:]]
        if any(part.text.startswith("+") for part in parts):
            raise ValueError("no such date")
        self.month, self.day = abs(int(parts[0].value)), abs(int(parts[1].value))
        if len(parts) > 2:
            self._set_year(parts[2].text.lstrip("-"))

    def _number(self, token: _Token) -> None:
        digits, value, seen = token.text, int(token.value), self.seen
        wants_year = "date" in seen and not seen & {"year", "relative"}
        if wants_year and ("clock" in seen or len(digits) > 2):
            self._set_year(digits)
        elif len(digits) > 4:
            self._see("date")
            self.month, self.day = value // 100 % 100, value % 100
            self._set_year(digits[:-4])
        else:
            self._set_clock(*((value, 0) if len(digits) <= 2 else divmod(value, 100)))
