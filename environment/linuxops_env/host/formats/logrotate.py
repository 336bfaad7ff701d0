"""What logrotate and its readers agree on."""

import re
from typing import Final

_ENDINGS: Final = """
,v .bak .cfsaved .disabled .dpkg-bak .dpkg-del .dpkg-dist .dpkg-new .dpkg-old .dpkg-tmp
.rhn-cfg-tmp-* .rpmnew .rpmorig .rpmsave .swp .ucf-dist .ucf-new .ucf-old ~
"""
# By default, it skips the files of an included directory whose names match one of these.
TABOO_PATTERNS: Final = tuple(f"*{ending}" for ending in _ENDINGS.split())
END_OF_SCRIPT: Final = re.compile(r"(?m)^[ \t]*+endscript(?![A-Za-z])")
_NAME: Final = re.compile(r"""(?:"[^"]*+"?|'[^']*+'?|\\.|[^\s"'])++""", re.DOTALL)
_QUOTING: Final = re.compile(r""""([^"]*+)"?|'([^']*+)'?|\\(.)""", re.DOTALL)


def log_patterns(head: str) -> list[str]:
    """What stands before a block, unquoted."""
    words = _NAME.findall(head)
    return [_QUOTING.sub(lambda match: match[match.lastindex or 0], word) for word in words]
