"""nginx's Perl-style patterns."""

from typing import NamedTuple

from linuxops_env.host.formats.nginx_syntax import Directive, UnmodelledError
from linuxops_env.host.sim.kernel.budget import Budget
from linuxops_env.host.sim.libc import regexes


class Found(NamedTuple):
    groups: tuple[str, ...]
    named: dict[str, str]


class Pattern(NamedTuple):
    regex: regexes.Regex

    def search(self, budget: Budget, text: str) -> Found | None:
        budget.spend(3)
        if (match := self.regex.search(budget, text)) is None:
            return None
        named = {name.lower(): value for name, value in match.groupdict("").items()}
        return Found((match.group(0), *match.groups("")), named)


def compile_pattern(
    budget: Budget, directive: Directive, source: str, ignore_case: bool = False
) -> Pattern:
    try:
        regex = regexes.compile_regex(
            source, regexes.Dialect.PERL, ignore_case=ignore_case, utf8=False
        )
    except regexes.UnsupportedRegexError as error:
        raise UnmodelledError(error.message) from None
    except regexes.RegexError as error:
        rest = source[error.offset - error.message.startswith("quantifier") :]
        where = f' at "{rest}"' if rest else ""
        raise directive.error(
            f'pcre2_compile() failed: {error.message} in "{source}"{where}'
        ) from None
    budget.spend(regex.compile_cost)
    return Pattern(regex)
