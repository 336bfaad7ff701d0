"""Writing a syntax tree out as bash does, for `declare -f`, `jobs` and `$BASH_COMMAND`."""

from collections.abc import Iterable, Iterator

from linuxops_env.host.formats.bash import syntax
from linuxops_env.host.formats.bash.syntax import HereDocument, Node, Redirect, Test


def command_text(command: Node) -> str:
    printer = _Printer(in_function=False)
    printer.command(command)
    return printer.finish()


def function_text(name: str, body: Node) -> str:
    printer = _Printer(in_function=True)
    printer.function(name, body)
    return printer.finish()


def exported_text(body: Node) -> str:
    """The value of the variable that hands a function to another bash."""
    printer = _Printer(in_function=True, step=0)
    printer.margin = 1
    body, redirects = _without_braces(body)
    printer.command(body)
    return f"() {{  {printer.finish()}\n}}" + "".join(f" {_redirect_text(r)}" for r in redirects)


def _without_braces(body: Node) -> tuple[Node, tuple[Redirect, ...]]:
    """What is inside a function's braces, and the redirects after them."""
    if isinstance(body, syntax.Redirected) and isinstance(body.body, syntax.Group):
        return body.body.body, body.redirects
    return body.body if isinstance(body, syntax.Group) else body, ()


def header_text(command: Node) -> str:
    """The first line of a compound command, which is all that a trap or a trace shows."""
    if isinstance(command, syntax.For):
        return f"{command.keyword} {command.name} in {' '.join(map(_word_text, command.words))}"
    if isinstance(command, syntax.Case):
        return f"case {_word_text(command.word)} in "
    return command_text(command)


def _substitutions(parts: Iterable[object]) -> Iterator[tuple[str, Node]]:
    for part in parts:
        if isinstance(part, syntax.Substitution | syntax.ProcessSubstitution):
            if not isinstance(part.body, str):
                yield part.raw, part.body
        elif isinstance(part, syntax.Assignment):
            yield from _substitutions((part.value, part.elements))
        elif isinstance(part, tuple):
            # Any other node of a word holds its own parts among its fields.
            yield from _substitutions(part)


def _word_text(word: syntax.Word | syntax.Assignment) -> str:
    """As it was typed, except that the commands in it are written out afresh."""
    text, pieces, done = word.raw, [], 0
    for raw, body in _substitutions((word,)) if "(" in text else ():
        if (start := text.find(raw, done)) < 0:
            break
        inner = command_text(body)
        gap = " " if inner.startswith("(") else ""
        pieces.append(f"{text[done:start]}{raw[:2]}{gap}{inner})")
        done = start + len(raw)
    return "".join(pieces) + text[done:]


def _test_text(test: Test) -> str:
    inner, words = [_test_text(each) for each in test.tests], [*map(_word_text, test.words)]
    if test.operator == "(":
        return f"( {inner[0]} )"
    operands = inner or words
    return f" {test.operator} ".join(operands if operands[1:] else ["", *operands]).lstrip()


def _redirect_text(redirect: Redirect) -> str:
    operator, target = redirect.operator, _word_text(redirect.target)
    usual = 0 if operator[0] == "<" else 1
    fd = usual if redirect.fd is None else redirect.fd
    duplicates = operator[-1] == "&" and (target.rstrip("-").isdigit() or target == "-")
    left = str(fd) if fd != usual or duplicates or operator == "<>" else ""
    left = f"{{{redirect.variable}}}" if redirect.variable else left
    if (document := redirect.document) is not None:
        quote = "'" * document.is_quoted
        return f"{left}{operator}{quote}{document.delimiter}{quote}"
    if operator[-1] == "&":
        return f"{left}{'>&' if target == '-' else operator}{target}"
    return f"{left}{operator} {target}"


class _Printer:
    def __init__(self, *, in_function: bool, step: int = 4) -> None:
        self._pieces: list[str] = []
        self._in_function, self._step, self.margin = in_function, step, 0
        self._documents: list[HereDocument] = []
        self._had_document = False

    def finish(self) -> str:
        self._flush()
        return "".join(self._pieces)

    def _put(self, text: str) -> None:
        self._pieces.append(text)

    def _flush(self) -> bool:
        documents, self._documents = self._documents, []
        if documents:
            self._had_document = True
            self._put("\n" + "".join(f"{each.text}{each.delimiter}\n" for each in documents))
        return bool(documents)

    def _newline(self, text: str = "") -> None:
        self._flush()
        self._put("\n" + " " * self.margin + text)

    def _semicolon(self) -> None:
        self._flush()
        if not self._had_document and not self._pieces[-1].endswith(" &"):
            self._put(";")
        self._had_document = False

    def _block(self, body: Node, closer: str | None, *, semicolon: bool = True) -> None:
        self.margin += self._step
        self._newline()
        self.command(body)
        if semicolon:
            self._semicolon()
        self.margin -= self._step
        if closer is not None:
            self._newline(closer)

    def _redirects(self, redirects: tuple[Redirect, ...]) -> None:
        self._put("".join(f" {_redirect_text(redirect)}" for redirect in redirects))
        self._documents += [each.document for each in redirects if each.document is not None]

    def function(self, name: str, body: Node) -> None:
        body, redirects = _without_braces(body)
        outer, self._in_function = self._in_function, True
        self._put(f"{name} () ")
        self._newline("{ ")
        self._block(body, "}", semicolon=False)
        self._in_function = outer
        self._redirects(redirects)

    def command(self, node: Node) -> None:
        match node:
            case syntax.Simple():
                text = " ".join(map(_word_text, (*node.assignments, *node.words)))
                self._put(text)
                self._redirects(node.redirects)
                self._pieces[-1] = self._pieces[-1] if text else self._pieces[-1].lstrip()
            case syntax.Pipeline() | syntax.AndOr():
                joints = node.operators if isinstance(node, syntax.AndOr) else None
                for index, command in enumerate(node.commands):
                    if index:
                        self._put(f" {joints[index - 1] if joints else '|'}")
                        self._put(" " * bool(joints))
                        is_broken = self._flush()
                        self._put(" " * (is_broken + (not joints)))
                    self.command(command)
            case syntax.Sequence():
                self._sequence(node.commands)
            case syntax.Background():
                self.command(node.body)
                self._put(" &")
            case syntax.Negated():
                self._wrapped("! ", node.body, "")
            case syntax.Timed():
                self._wrapped("time -p " if node.portable else "time ", node.body, "")
            case syntax.Coprocess():
                self._wrapped(f"coproc {node.name} ", node.body, "")
            case syntax.Subshell():
                self._wrapped("( ", node.body, " )")
            case syntax.Redirected():
                self.command(node.body)
                self._redirects(node.redirects)
            case syntax.Definition():
                self._put("function ")
                self.function(node.name.raw, node.body)
            case syntax.ArithmeticCommand():
                self._put(f"(({node.expression.raw}))")
            case syntax.Conditional():
                self._put(f"[[ {_test_text(node.test)} ]]")
            case _:
                self._compound(node)

    def _wrapped(self, opening: str, body: Node, closing: str) -> None:
        self._put(opening)
        self.command(body)
        if closing:
            self._flush()
            self._put(closing)

    def _sequence(self, commands: tuple[Node, ...]) -> None:
        for index, command in enumerate(commands):
            if index and isinstance(commands[index - 1], syntax.Background):
                self._put(" ")
            elif index:
                self._semicolon()
                if self._in_function:
                    self._newline()
                else:
                    self._put(" ")
            self.command(command)

    def _compound(self, node: Node) -> None:
        match node:
            case syntax.Group():
                self._put("{ ")
                if self._in_function:
                    self._block(node.body, "}", semicolon=False)
                else:
                    self.command(node.body)
                    self._semicolon()
                    self._put(" }")
            case syntax.If():
                self._if(node)
            case syntax.While():
                self._wrapped("until " if node.until else "while ", node.condition, "")
                self._semicolon()
                self._put(" do")
                self._block(node.body, "done")
            case syntax.For():
                self._put(f"{header_text(node)};")
                self._newline("do")
                self._block(node.body, "done")
            case syntax.CountingFor():
                self._put(f"for (({'; '.join(word.raw or '1' for word in node.expressions)}))")
                self._newline("do")
                self._block(node.body, "done")
            case syntax.Case():
                self._put(header_text(node))
                self.margin += self._step
                for item in node.items:
                    self._newline(f"{' | '.join(word.raw for word in item.patterns)})")
                    if item.body == syntax.NOTHING:
                        self._put("\n")
                        self._newline(item.ending)
                    else:
                        self._block(item.body, item.ending, semicolon=False)
                self.margin -= self._step
                self._newline("esac")

    def _if(self, node: syntax.If) -> None:
        """An `elif` is shown as an `if` inside an `else`."""
        for index, (condition, body) in enumerate(node.branches):
            if index:
                self._newline("else")
                self.margin += self._step
                self._newline()
            self._wrapped("if ", condition, "")
            self._semicolon()
            self._put(" then")
            self._block(body, None)
        if node.otherwise is not None:
            self._newline("else")
            self._block(node.otherwise, None)
        for _ in node.branches[1:]:
            self._newline("fi;")
            self.margin -= self._step
        self._newline("fi")
