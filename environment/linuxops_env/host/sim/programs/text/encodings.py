"""iconv."""

import codecs
import re
import unicodedata
from typing import Final

from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.libc.options import Options
from linuxops_env.host.sim.programs.text.inputs import read_all

_ICONV: Final = Options("f|from-code= t|to-code= c o|output= s|silent")
# Python's codec for each name. Looking up any name that an agent gives would import modules.
_CODECS: Final = {
    "": "utf-8", "utf8": "utf-8", "ascii": "ascii", "usascii": "ascii", "latin1": "latin-1",
    "latin2": "iso8859-2", "latin9": "iso8859-15", "koi8r": "koi8-r", "cp437": "cp437",
    "cp850": "cp850", "gbk": "gbk", "gb2312": "gb2312", "gb18030": "gb18030", "big5": "big5",
    "shiftjis": "shift_jis", "sjis": "shift_jis", "eucjp": "euc_jp", "euckr": "euc_kr",
    **{f"utf{n}{order}": f"utf-{n}{order}" for n in (16, 32) for order in ("", "le", "be")},
    **{f"iso8859{part}": f"iso8859-{part}" for part in (*range(1, 11), 13, 14, 15, 16)},
    **{f"{maker}{page}": f"cp{page}" for maker in ("cp", "windows") for page in range(1250, 1258)},
}  # fmt: skip
_LOOKALIKES: Final = {
    "ß": "ss", "æ": "ae", "Æ": "AE", "œ": "oe", "Œ": "OE", "ø": "o", "Ø": "O", "ł": "l", "Ł": "L",
    "đ": "d", "Đ": "D", "‘": "'", "’": "'", "“": '"', "”": '"', "\N{EN DASH}": "-", "—": "--",
    "€": "EUR", "£": "GBP", "©": "(C)", "®": "(R)", "™": "(TM)", "«": "<<", "»": ">>", "•": "o",
}  # fmt: skip


def _transliterated(text: str, codec: str) -> str:
    def nearest(char: str) -> str:
        bare = (c for c in unicodedata.normalize("NFKD", char) if not unicodedata.combining(c))
        choices = (char, _LOOKALIKES.get(char) or "".join(bare))
        return next((c for c in choices if c.encode(codec, "ignore").decode(codec) == c), "?")

    return text.translate({ord(char): nearest(char) for char in set(text)})


def _convert(data: bytes, source: str, target: str, modes: str) -> tuple[bytes, str | None]:
    """What could be converted, and what stopped the rest."""
    errors, stop = "ignore" if "IGNORE" in modes else "strict", None
    try:
        text = data.decode(source, errors)
    except UnicodeDecodeError as error:
        text, stop = data[: error.start].decode(source), error.start
    text = _transliterated(text, target) if "TRANSLIT" in modes else text
    try:
        result = codecs.encode(text, target, errors)
    except UnicodeEncodeError as error:
        result, stop = text[: error.start].encode(target), len(text[: error.start].encode(source))
    return result, None if stop is None else f"illegal input sequence at position {stop}"


@command("/usr/bin/iconv")
def iconv(process: Process) -> int:
    given, codec_names, modes = _ICONV.parse(process), [], ""
    for key in "ft":
        name, _, modes = (given.get(key) or "").upper().partition("//")
        codec = _CODECS.get(re.sub("[-_]", "", name.lower()))
        codec_names.append(codec or process.unsupported(f"the encoding {name}"))
    parts, status, problem = [], 0, None
    for path in given.operands or ["-"]:
        try:
            data = read_all(process, path)
        except OSError as error:
            process.warn(f"cannot open input file `{path}': {error.strerror}")
            status = 1
            continue
        process.machine.budget.spend(len(data) >> (2 if modes else 5))
        result, problem = _convert(
            data, codec_names[0], codec_names[1], modes + "IGNORE" * ("c" in given)
        )
        parts.append(result)
        if problem:
            break
    with process.reporting("cannot open output file"):
        process.write_operand(given.get("o") or "/dev/stdout", b"".join(parts))
    if problem:
        process.die(problem)
    return status
