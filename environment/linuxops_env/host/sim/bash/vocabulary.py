"""The words that bash itself knows."""

from typing import Final

_BUILTINS = """
. : [ alias bg bind break builtin caller cd command compgen complete compopt continue declare dirs
disown echo enable eval exec exit export false fc fg getopts hash help history jobs kill let local
mapfile popd printf pushd pwd read readarray readonly return set shift shopt source test times trap
true type typeset ulimit umask unalias unset wait
"""
_KEYWORDS = """
! [[ ]] { } case coproc do done elif else esac fi for function if in select then time until while
"""

SHELL_BUILTINS: Final = frozenset(_BUILTINS.split())
KEYWORDS: Final = frozenset(_KEYWORDS.split())
# Builtins that share the code of the program of the same name, and need no file to run.
BUILTIN_PROGRAMS: Final = frozenset({"[", "test"})
