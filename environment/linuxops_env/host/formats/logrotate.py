"""What logrotate and its readers agree on."""

from typing import Final

_ENDINGS: Final = """
,v .bak .cfsaved .disabled .dpkg-bak .dpkg-del .dpkg-dist .dpkg-new .dpkg-old .dpkg-tmp
.rhn-cfg-tmp-* .rpmnew .rpmorig .rpmsave .swp .ucf-dist .ucf-new .ucf-old ~
"""
# By default, it skips the files of an included directory whose names match one of these.
TABOO_PATTERNS: Final = tuple(f"*{ending}" for ending in _ENDINGS.split())
