"""The names of the shell's options. A shell keeps those that are on in one set."""

from typing import Final

# In the order that `$-` has them.
LETTERS: Final = {
    "a": "allexport", "b": "notify", "e": "errexit", "f": "noglob", "h": "hashall", "k": "keyword",
    "m": "monitor", "n": "noexec", "p": "privileged", "t": "onecmd", "u": "nounset",
    "v": "verbose", "x": "xtrace", "B": "braceexpand", "C": "noclobber", "E": "errtrace",
    "H": "histexpand", "P": "physical", "T": "functrace",
}  # fmt: skip
DASH_LETTERS: Final = {
    "p": "privileged", "u": "nounset", "b": "notify", "a": "allexport", "C": "noclobber",
    "E": "emacs", "V": "vi", "v": "verbose", "x": "xtrace", "n": "noexec", "m": "monitor",
    "I": "ignoreeof", "f": "noglob", "e": "errexit",
}  # fmt: skip
_LONG_ONLY: Final = "emacs history ignoreeof interactive-comments nolog pipefail posix vi"
SET_OPTIONS: Final = tuple(sorted([*LETTERS.values(), *_LONG_ONLY.split()]))
DASH_OPTIONS: Final = (*reversed(DASH_LETTERS.values()), "nolog", "debug")
_SHOPT: Final = """
autocd assoc_expand_once cdable_vars cdspell checkhash checkjobs checkwinsize cmdhist compat31
compat32 compat40 compat41 compat42 compat43 compat44 complete_fullquote direxpand dirspell dotglob
execfail expand_aliases extdebug extglob extquote failglob force_fignore globasciiranges
globskipdots globstar gnu_errfmt histappend histreedit histverify hostcomplete huponexit
inherit_errexit interactive_comments lastpipe lithist localvar_inherit localvar_unset login_shell
mailwarn no_empty_cmd_completion nocaseglob nocasematch noexpand_translation nullglob
patsub_replacement progcomp progcomp_alias promptvars restricted_shell shift_verbose sourcepath
varredir_close xpg_echo
"""
SHOPT_OPTIONS: Final = tuple(_SHOPT.split())
_DEFAULTS: Final = """
braceexpand hashall interactive-comments checkwinsize cmdhist complete_fullquote extquote
force_fignore globasciiranges globskipdots hostcomplete interactive_comments patsub_replacement
progcomp promptvars sourcepath
"""
BASH_DEFAULTS: Final = frozenset(_DEFAULTS.split())
DASH_DEFAULTS: Final = frozenset({"expand_aliases", "hashall", "inherit_errexit", "sourcepath"})
POSIX_OPTIONS: Final = frozenset({"posix", "expand_aliases", "inherit_errexit", "shift_verbose"})
INTERACTIVE_OPTIONS: Final = frozenset({"expand_aliases", "emacs", "histexpand", "history"})
# These say how the shell was started, and `shopt` cannot change them.
FIXED: Final = frozenset({"login_shell", "restricted_shell"})
# These would change what a script does, and we do not model them.
UNMODELLED: Final = frozenset(
    {"keyword", "onecmd", "cdable_vars", "gnu_errfmt", "varredir_close"}
    | {name for name in SHOPT_OPTIONS if name.startswith("compat")}
)
