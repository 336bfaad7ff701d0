"""The syntax tree. It is immutable once parsed, so forks and episodes share it.

`waits` marks a command whose words hold a substitution, and so may have to wait part way.
"""

from typing import NamedTuple, Union

# Words


class Text(NamedTuple):
    text: str
    quoted: bool


class Tilde(NamedTuple):
    user: str


class Quoted(NamedTuple):
    """In double quotes."""

    parts: tuple["Part", ...]


class Parameter(NamedTuple):
    """`${PREFIX NAME [SUBSCRIPT] OPERATOR FIRST SECOND}`."""

    name: str
    subscript: str | None = None
    prefix: str = ""
    operator: str = ""
    first: Union["Word", None] = None
    second: Union["Word", None] = None


class BadSubstitution(NamedTuple):
    """An error only if it is expanded."""

    raw: str


class Substitution(NamedTuple):
    """Text in backquotes is not parsed until it runs. `raw` is as it was typed."""

    body: Union["Node", str]
    raw: str = ""


class ProcessSubstitution(NamedTuple):
    direction: str
    body: "Node"
    raw: str


class Arithmetic(NamedTuple):
    expression: "Word"


Part = (
    Text
    | Tilde
    | Quoted
    | Parameter
    | BadSubstitution
    | Substitution
    | ProcessSubstitution
    | Arithmetic
)


class Word(NamedTuple):
    """`plain` is its value, if it has nothing to expand.

    If it may have braces to expand, `mask` is `raw` with all but the unquoted text blanked out.
    """

    raw: str
    parts: tuple[Part, ...]
    plain: str | None = None
    mask: str = ""


class Assignment(NamedTuple):
    """The value of an array is its elements, in which `[KEY]=VALUE` is an assignment to no name.

    One that has braces is also read `as_word`, which counts instead if they expand.
    """

    raw: str
    name: str
    subscript: str | None
    appends: bool
    value: Word | None
    elements: tuple[Union[Word, "Assignment"], ...] = ()
    as_word: Word | None = None


class HereDocument:
    """Filled in when the parser reaches the end of the line."""

    def __init__(self, delimiter: str, is_quoted: bool, strips_tabs: bool) -> None:
        self.delimiter, self.is_quoted, self.strips_tabs = delimiter, is_quoted, strips_tabs
        self.text = ""


class Redirect(NamedTuple):
    """`variable` is set for `{NAME}>`."""

    fd: int | None
    variable: str
    operator: str
    target: Word
    document: HereDocument | None = None


# Commands


class Simple(NamedTuple):
    """An assignment among the words is an argument of a command such as `declare`."""

    assignments: tuple[Assignment, ...]
    words: tuple[Word | Assignment, ...]
    redirects: tuple[Redirect, ...]
    line: int
    waits: bool


class Pipeline(NamedTuple):
    commands: tuple["Node", ...]
    line: int


class Negated(NamedTuple):
    body: "Node"


class Timed(NamedTuple):
    body: "Node"
    portable: bool


class AndOr(NamedTuple):
    """There is an operator before each command but the first."""

    commands: tuple["Node", ...]
    operators: tuple[str, ...]


class Sequence(NamedTuple):
    commands: tuple["Node", ...]


class Background(NamedTuple):
    body: "Node"


class Coprocess(NamedTuple):
    name: str
    body: "Node"


class Group(NamedTuple):
    body: "Node"


class Subshell(NamedTuple):
    body: "Node"
    line: int


class If(NamedTuple):
    branches: tuple[tuple["Node", "Node"], ...]
    otherwise: Union["Node", None]


class While(NamedTuple):
    condition: "Node"
    body: "Node"
    until: bool


class For(NamedTuple):
    """`keyword` is for or select."""

    keyword: str
    name: str
    words: tuple[Word, ...]
    body: "Node"
    line: int
    waits: bool


class CountingFor(NamedTuple):
    expressions: tuple[Word, ...]
    body: "Node"
    line: int
    waits: bool


class CaseItem(NamedTuple):
    patterns: tuple[Word, ...]
    body: "Node"
    ending: str


class Case(NamedTuple):
    word: Word
    items: tuple[CaseItem, ...]
    line: int
    waits: bool


class ArithmeticCommand(NamedTuple):
    expression: Word
    line: int
    waits: bool


class Test(NamedTuple):
    """Part of `[[ ]]`. `&&`, `||`, `!` and `(` act on tests, and the rest on words."""

    operator: str
    words: tuple[Word, ...] = ()
    tests: tuple["Test", ...] = ()


class Conditional(NamedTuple):
    test: Test
    line: int
    waits: bool


class Definition(NamedTuple):
    """`size` is about how many bytes its body keeps alive."""

    name: Word
    body: "Node"
    line: int
    size: int


class Redirected(NamedTuple):
    body: "Node"
    redirects: tuple[Redirect, ...]
    line: int
    waits: bool


class FileContent(NamedTuple):
    """What `$(< file)` runs."""

    redirect: Redirect
    line: int


Node = (
    FileContent
    | Simple
    | Pipeline
    | Negated
    | Timed
    | AndOr
    | Sequence
    | Background
    | Coprocess
    | Group
    | Subshell
    | If
    | While
    | For
    | CountingFor
    | Case
    | ArithmeticCommand
    | Conditional
    | Definition
    | Redirected
)
NOTHING = Sequence(())


class ParseError(Exception):
    """`token` is the one that was not expected, if that is the trouble."""

    # How much had been parsed before it.
    work = 0

    def __init__(self, message: str, line: int, token: str | None = None, at: int = -1) -> None:
        self.message, self.line, self.token, self.at = message, line, token, at


class TooDeepError(ParseError):
    """Valid perhaps, but longer, or nested further, than we follow."""


class ConditionError(ParseError):
    """Inside `[[ ]]`. bash 5.2 then ends a script with the status of its last command."""


class ElementError(ParseError):
    """Inside `name=(...)`. bash drops the rest of the line, and carries on."""
