"""Marks up a script, so that the host and not the interpreter does what bashkit gets wrong.

bashkit has no hook for starting a program, a job or a redirect, and reads the real clock. Each
such place is found with tree-sitter and pointed at one of the hidden builtins in `builtins`.
Edits keep line numbers. Text that tree-sitter cannot parse is left to the interpreter.
"""

import re
import shlex
import threading
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import Final, NamedTuple

import tree_sitter_bash
from tree_sitter import Language, Node, Parser, Query, QueryCursor

from linuxops_env.host.sim.bash.vocabulary import KEYWORDS, SHELL_BUILTINS
from linuxops_env.host.sim.kernel.registry import programs

# Naming /dev/stdin is what makes bashkit offer a builtin its streams as bytes.
LAUNCH: Final = "__launch /dev/stdin"
MARKUP: Final = re.compile(
    r"(\$\((declare -F \S+ >/dev/null|\[\[ \S+ != /\* \]\]) \|\| echo )?"
    r"__launch /dev/stdin \d+[mx]?\)? "
)
EXPORTED_FUNCTIONS: Final = "BASH_FUNCTIONS"
MERGE_STREAMS: Final = "exec 2>&1"

_LANGUAGE: Final = Language(tree_sitter_bash.language())
_CLOCK_VARIABLES: Final = ("SECONDS", "EPOCHSECONDS", "EPOCHREALTIME", "SRANDOM")
_RENAMED: Final = {"!": "${__job-}", "$": "${__pid}", "BASHPID": "${__pid}"}
_SPECIAL_VARIABLE: Final = re.compile(r"~[a-z_]|\$\{?[!$]|SECONDS|EPOCHREALTIME|SRANDOM|BASHPID")
_NEEDS_PYTHON: Final = re.compile(
    r"/dev/(zero|u?random)|^tail\b.* (-\w*[fF]|--follow)"
    r"|^cat\b.*(/(\s|$)|/\.\./)"
    r"|^sed\b.* (-[a-zA-Z]*i[^\s]|--in-place=)"
    r"|^sed\b.*[^a-zA-Z][aic].*\\[nt]"
    r"|^g?awk\b.*(systime|strftime|srand| -f)|^jq\b.*(\bnow\b| -\w*f|--from-file)",
    re.DOTALL,
)
# A hex escape that is zero, or whose digits come from an expansion.
_MAYBE_HEX_NUL: Final = re.compile(r"\\x(?!0?[1-9a-fA-F])")
_VARIABLE: Final = re.compile(r'"?\$\{?(\w+)\}?"?')
_COMPUTED_PATH: Final = re.compile(r'"?((\$\{?\w+\}?"?)?/|\$\()')
_HOME: Final = re.compile(r"~([a-z_][a-z0-9_-]*)(?=/|$)")
_QUOTED: Final = re.compile(r"""'[^']*'|"[^"$`\\]*"|\\.|\d?> ?/dev/null|&&""")
_NOT_PLAIN: Final = re.compile(r"""[&>$`("]|\s-v\s.*\]|(export|declare) -x?f""")
_FIRST_WORDS: Final = re.compile(r"(?:^|[|;\n])\s*([^\s|;]+)")
_PLANNED_BUILTINS: Final = frozenset(
    {"command", "exec", "type", "history", "fc", "test", "alias", "eval", "source", "."}
)
_REDIRECTING: Final = re.compile(r"\bexec\s+(?!2>&1)[12&]?>")
_OUTPUT_OPERATORS: Final = {">": ">", ">|": ">|", ">>": ">>", "&>": ">", "&>>": ">>"}
_HEREDOC: Final = re.compile(rb"""(?<!<)<<(-?)\s*['"\\]?([A-Za-z_]\w*)""")
_local = threading.local()


class Knowledge(NamedTuple):
    """What a shell's earlier scripts have defined. `opaque`: there may be functions besides."""

    functions: frozenset[str] = frozenset()
    opaque: bool = False
    sets_umask: bool = False


class Plan(NamedTuple):
    script: str
    knowledge: Knowledge


@cache
def _plain_names() -> frozenset[str]:
    names = {name for name, program in programs().items() if not program.binary}
    return frozenset((names | SHELL_BUILTINS) - _PLANNED_BUILTINS - {"bash", "sh", "time"})


@cache
def _query() -> Query:
    return Query(
        _LANGUAGE,
        """(command) @command (function_definition name: (_) @function) "&" @job
        (redirected_statement) @redirect (test_command) @test (declaration_command) @declaration
        [(subshell) (command_substitution)] @scope (pipeline) @pipeline""",
    )


@cache
def _variable_query() -> Query:
    return Query(_LANGUAGE, "[(variable_name) (special_variable_name) (word)] @variable")


def plan(script: str, knowledge: Knowledge) -> Plan:
    return (_recent_plan if len(script) < 4096 else _plan)(script, knowledge)


def _plan(script: str, knowledge: Knowledge) -> Plan:
    """Most lines are pipelines of ordinary programs, and are let through without a parse."""
    bare = _QUOTED.sub(lambda match: ";" if match[0] == "&&" else "_", script)
    if (
        not _NOT_PLAIN.search(bare)
        and _plain_names().issuperset(_FIRST_WORDS.findall(bare))
        and not re.search(
            r"~[a-z_]|/dev/[zur]|time|srand|now|%\(|(awk|jq|tail).* -[-\w]*[fF]|sed.* -\S*i\S"
            r"|(?s:sed.*\\[nt])"
            r"|\\x.?0",
            script,
        )
    ):
        return Plan(script, knowledge)
    return _Planner(script, knowledge).plan()


_recent_plan: Final = lru_cache(maxsize=512)(_plan)


def _with_plain_heredocs(source: bytes) -> bytes:
    """tree-sitter ends a here-document at any line that starts with its word, so hide those."""
    if b"<<" not in source:
        return source
    lines, open_ones = source.split(b"\n"), list[tuple[bytes, bytes]]()
    for index, line in enumerate(lines):
        if not open_ones:
            open_ones = _HEREDOC.findall(line)
        elif (line.lstrip(b"\t") if open_ones[0][0] else line) == open_ones[0][1]:
            del open_ones[0]
        elif line.lstrip().startswith(open_ones[0][1]):
            lines[index] = line.replace(open_ones[0][1], b"." + open_ones[0][1][1:], 1)
    return b"\n".join(lines)


def _text(node: Node) -> str:
    return (node.text or b"").decode()


def _ancestors(node: Node) -> Iterator[Node]:
    while node.parent is not None:
        node = node.parent
        yield node


def _literal(node: Node) -> str | None:
    text = _text(node)
    if re.search(r"[$`*?{]", text):
        return None
    return re.sub(r"""["'\\]""", "", text)


def _redirects(command: Node) -> list[Node]:
    """tree-sitter hangs the last command's redirects on the whole pipeline or list."""
    node = command
    for parent in _ancestors(command):
        if parent.type == "redirected_statement" and parent.child_by_field_name("body") == node:
            return parent.children_by_field_name("redirect")
        if parent.type not in ("pipeline", "list", "negated_command") or node.next_sibling:
            break
        node = parent
    return []


def _operator(redirect: Node) -> str:
    return next((child.type for child in redirect.children if not child.is_named), "")


class _Planner:
    def __init__(self, script: str, knowledge: Knowledge) -> None:
        self._script, self._source, self._known = script, script.encode(), knowledge
        # (start, end, order, replacement). At one position, what closes sorts before what opens.
        self._edits: list[tuple[int, int, int, str]] = []
        self._replaced: list[tuple[int, int]] = []
        self._job_commands: set[int] = set()
        self._drainers: list[Node] = []

    def plan(self) -> Plan:
        if not hasattr(_local, "parser"):
            _local.parser = Parser(_LANGUAGE)
        root = _local.parser.parse(_with_plain_heredocs(self._source)).root_node
        found = QueryCursor(_query()).captures(root)
        commands = found.get("command", [])
        names = {_text(n) for c in commands if (n := c.child_by_field_name("name")) is not None}
        self._known = Knowledge(
            self._known.functions | set(map(_text, found.get("function", []))),
            self._known.opaque or not names.isdisjoint(("source", ".", "eval", "alias")),
            self._known.sets_umask or "umask" in names,
        )
        if _SPECIAL_VARIABLE.search(self._script):
            found |= QueryCursor(_variable_query()).captures(root)
        self._drainers = [node for node in found.get("pipeline", []) if self._drains(node)]
        for kind, edit in (
            ("job", self._job),
            ("scope", self._scope),
            ("redirect", self._merge_streams),
            ("redirect", self._open_first),
            ("pipeline", self._keep_input),
            ("command", self._command),
            ("test", self._test),
            ("declaration", self._export_functions),
            ("variable", self._variable),
        ):
            for node in sorted(found.get(kind, []), key=lambda n: (n.start_byte, -n.end_byte)):
                if not any(start <= node.start_byte < end for start, end in self._replaced):
                    edit(node)
        return Plan(self._edited(), self._known)

    def _edited(self) -> str:
        parts, position = [], 0
        for start, end, _, replacement in sorted(self._edits):
            parts += [self._source[position:start].decode(), replacement]
            position = max(position, end)
        return "".join(parts) + self._source[position:].decode()

    def _replace(self, start: int, end: int, text: str) -> None:
        self._edits.append((start, end, len(self._edits), text))

    def _wrap(self, start: int, end: int, before: str, after: str) -> None:
        self._replace(start, start, before)
        self._edits.append((end, end, -len(self._edits), after))

    # Programs

    def _command(self, node: Node) -> None:
        name_node = node.child_by_field_name("name")
        if name_node is None or node.id in self._job_commands:
            return
        words = [name_node, *node.children_by_field_name("argument")]
        if _text(words[0]) == "time" and len(words) > 1:
            words = self._time(node, words)
        name = _literal(words[0])
        if name in self._known.functions or self._builtin(name, words):
            return
        replaces = name == "exec" and not _redirects(node)
        if name in ("command", "exec") and len(words) > 1 and _text(words[1])[0] != "-":
            words = words[1:]
            name = _literal(words[0])
        targets = [re.sub(r"\s", "", _text(redirect)) for redirect in _redirects(node)]
        merged = bool(targets) and (targets[-1] == "2>&1" or targets[-1].startswith("&>"))
        # tree-sitter takes the end of an assignment such as `A=$B/$C.conf` for a command.
        starts_word = self._source[: words[0].start_byte][-1:] in b" \t\n;&|(){`!"
        launched = starts_word and self._is_launched(name, words[0], node, merged)
        launch = f"{LAUNCH} {node.start_point.row + 1}{'m' * merged}{'x' * replaces}"
        if launched is None and "IFS" not in self._script and "$?" not in _text(node):
            variable = _VARIABLE.fullmatch(_text(words[0]))
            test = (
                f"[[ ${{{variable[1]}-}} != /* ]]" if variable else f"declare -F {name} >/dev/null"
            )
            launched, launch = True, f"$({test} || echo {launch})"
        if launched:
            # A builtin needs no PATH, so neither may the program that stands in for it.
            directory = "/usr/bin/" if name == "printf" else ""
            self._replace(words[0].start_byte, words[0].start_byte, f"{launch} {directory}")

    def _is_launched(self, name: str | None, word: Node, node: Node, merged: bool) -> bool | None:
        """None if that depends on whether a function has the name when the line is reached."""
        if name is None:
            if _COMPUTED_PATH.match(_text(word)) or not (
                self._known.opaque or self._known.functions
            ):
                return True
            return None if _VARIABLE.fullmatch(_text(word)) else False
        if "/" in name or name in ("bash", "sh"):
            return True
        if name == "printf":
            return self._may_format_hex_nul(node)
        if name in SHELL_BUILTINS or name in KEYWORDS:
            return False
        if program := programs().get(name):
            if program.bundled:
                return bool(_NEEDS_PYTHON.search(_text(node)))
            return program.binary or merged or _text(node).startswith("exec ")
        # A function may call one that is defined later.
        in_function = any(parent.type == "function_definition" for parent in _ancestors(node))
        if self._known.opaque or in_function:
            return None if re.fullmatch(r"[\w.+-]+", name) else False
        return "=" not in name

    def _may_format_hex_nul(self, printf: Node) -> bool:
        """bashkit's builtin would drop it. The program does not, but is slower and has no -v."""
        if not _MAYBE_HEX_NUL.search(self._script):
            return False
        words = map(_text, printf.children_by_field_name("argument"))
        template = next((word for word in words if word not in ("printf", "--")), "")
        if template.startswith("-v"):
            return False
        # It takes the start of `\\x%02x` for such an escape too.
        return bool(re.search(r"[$`]|\\x[^1-9a-fA-F]?0", template))

    def _builtin(self, name: str | None, words: list[Node]) -> bool:
        """Edit a call of one of the builtins that need it, and say whether it was one."""
        first, args = words[0], [_text(word) for word in words[1:]]
        if name == "type" or (name == "command" and args and re.fullmatch(r"-p?[vV]", args[0])):
            self._replace(first.start_byte, first.end_byte, f'__type {name} "$(declare -F)"')
        elif name in ("history", "fc"):
            # A shell with no terminal keeps none.
            self._replace(first.start_byte, first.end_byte, ":")
        elif name == "test" and args[:1] == ["-v"]:
            self._replace(first.start_byte, first.end_byte, "[[")
            self._replace(words[-1].end_byte, words[-1].end_byte, " ]]")
        elif name == "printf" and any("%(" in arg for arg in args):
            now = '"$(__clock EPOCHSECONDS)"'
            for word in words:
                if _text(word) in ("-1", "-2"):
                    self._replace(word.start_byte, word.end_byte, now)
            if "%(" in args[-1]:
                self._replace(words[-1].end_byte, words[-1].end_byte, f" {now}")
        else:
            return False
        return True

    def _time(self, node: Node, words: list[Node]) -> list[Node]:
        posix = _text(words[1]) == "-p" and len(words) > 2
        timed, whole = words[2 if posix else 1 :], node
        while whole.parent is not None and whole.parent.type in (
            "pipeline",
            "redirected_statement",
        ):
            whole = whole.parent
        if _text(timed[0]) in KEYWORDS or b"<<" in (whole.text or b""):
            return words
        self._replace(words[0].start_byte, timed[0].start_byte - 1, "{ __timer;")
        self._edits.append(
            (
                whole.end_byte,
                whole.end_byte,
                -1 - len(self._edits),
                f"; __timed $? {int(posix)}; }}",
            )
        )
        return timed

    def _test(self, node: Node) -> None:
        if re.fullmatch(r"\[\s+(!\s+)?-v\s+\S+\s+\]", _text(node)):
            self._wrap(node.start_byte, node.end_byte, "[", "]")

    def _export_functions(self, node: Node) -> None:
        if exported := re.fullmatch(r"(?:export -f|declare -(?:fx|xf))\s([\w\s-]+)", _text(node)):
            text = f'"${{{EXPORTED_FUNCTIONS}-}}$(declare -f {exported[1]});"'
            self._replace(node.start_byte, node.end_byte, f"export {EXPORTED_FUNCTIONS}={text}")

    # Redirects and subshells

    def _merge_streams(self, node: Node) -> None:
        """After this `exec`, bashkit would drop what a function or group writes to stderr."""
        at_top = node.parent is not None and node.parent.type == "program"
        if at_top and _text(node) == MERGE_STREAMS and not _REDIRECTING.search(self._script):
            self._replace(node.start_byte, node.end_byte, "__merge")
            self._replaced.append((node.start_byte, node.end_byte))

    def _open_first(self, node: Node) -> None:
        """bashkit opens a target after the command, so `sort f > f` would keep its input."""
        body, text = node.child_by_field_name("body"), _text(node)
        while body is not None and body.type == "list":
            body = body.named_children[-1]
        if (
            body is None
            or node.has_error
            or re.search(r"<<|\$\?|PIPESTATUS", text)
            or re.search(r"noclobber|set -\w*C", self._script)
            or re.match(r"(echo|printf|exec|time|:|true)(\s[^|]*)?$|time\b", _text(body))
            or any(parent.type == "function_definition" for parent in [node.parent] if parent)
            or (node.parent is not None and node.parent.type == "pipeline")
        ):
            return
        opens = []
        for redirect in node.children_by_field_name("redirect"):
            targets = redirect.children_by_field_name("destination")
            operator = _OUTPUT_OPERATORS.get(_operator(redirect))
            if operator and len(targets) == 1:
                target = _text(targets[0])
                if not re.search(r"[`(\n]|^.?/dev/|RANDOM|SECONDS|\$\{?[$!]|BASHPID", target):
                    opens.append(f"{operator} {target}")
        if opens and body.id not in self._job_commands:
            self._wrap(body.start_byte, node.end_byte, f"{{ : {' '.join(opens)} && ", "; }")

    def _is_compound(self, stage: Node) -> bool:
        """Whether it is made of other commands, as a loop, a group or a function's call is."""
        if stage.type == "redirected_statement":
            stage = stage.child_by_field_name("body") or stage
        name = stage.child_by_field_name("name")
        return stage.type != "command" or (
            name is not None and (_text(name) in self._known.functions or _text(name) == "eval")
        )

    def _drains(self, pipeline: Node) -> bool:
        return self._is_compound(pipeline.named_children[0])

    def _keep_input(self, pipeline: Node) -> None:
        """In `a | while read x; do f | b; done`, bashkit would let `f` swallow the rest of `a`.

        It does not do so to a file, so such a stage is given its input as one.
        """
        if not self._drainers or pipeline.has_error:
            return
        above = [(node.id, node.type) for each in self._drainers for node in _ancestors(each)]
        in_function = any(kind == "function_definition" for _, kind in above)
        for stage in pipeline.named_children[1:]:
            words = re.findall(r"[\w.:-]+", _text(stage)) if in_function else []
            drained = (stage.id, stage.type) in above or not self._known.functions.isdisjoint(words)
            if drained and self._is_compound(stage) and stage.type != "redirected_statement":
                self._wrap(stage.start_byte, stage.end_byte, "", " < <(cat)")

    def _scope(self, node: Node) -> None:
        """The umask is the host's, so a subshell's change to it has to be undone."""
        text = _text(node)
        changes = "umask" in text or (self._known.sets_umask and self._known.functions)
        if not changes or node.has_error or text.startswith(("`", "$(<")):
            return
        if node.type == "subshell":
            self._wrap(node.start_byte, node.end_byte, "{ __enter; ", "; __leave $?; }")
        else:
            self._wrap(node.start_byte + 2, node.end_byte - 1, "__enter; ( ", " ); __leave $?")

    # Jobs

    def _job(self, ampersand: Node) -> None:
        statement, parent = ampersand.prev_sibling, ampersand.parent
        if statement is None or parent is None or parent.type == "binary_expression":
            return
        if statement.has_error or parent.is_error or not statement.is_named:
            return
        body, streams = statement, ""
        inner = statement.child_by_field_name("body")
        if statement.type == "redirected_statement" and inner is not None:
            peeled = _streams(statement.children_by_field_name("redirect"))
            if peeled is not None and inner.type not in ("list", "pipeline"):
                body, streams = inner, peeled
        name_node = body.child_by_field_name("name") if body.type == "command" else None
        name = _literal(name_node) if name_node else None
        tail = "; __job=$(__last_job); };"
        is_program = name and not (name in SHELL_BUILTINS or name in self._known.functions)
        if name_node and is_program and (name in programs() or not self._known.opaque):
            self._job_commands.add(body.id)
            self._replace(body.start_byte, body.start_byte, "{ ")
            self._replace(name_node.start_byte, name_node.start_byte, f"__spawn {streams}-- ")
            self._replace(body.end_byte, ampersand.end_byte, tail)
            self._replaced.append((body.end_byte, ampersand.end_byte))
        else:
            text = self._source[body.start_byte : body.end_byte].decode()
            state = f'"$(declare -p; declare -f)" {shlex.quote(text)} "$0" "$@"'
            start, end = statement.start_byte, ampersand.end_byte
            self._replace(start, end, f"{{ __spawn {streams}--shell {state}{tail}")
            self._replaced.append((start, end))

    # Variables

    def _variable(self, node: Node) -> None:
        name, parent = _text(node), node.parent
        if (home := _HOME.match(name)) and self._source[: node.start_byte][-1:] in b" \t\n=":
            self._replace(node.start_byte, node.start_byte + home.end(), f'"$(__home {home[1]})"')
        if parent is None or (name not in _RENAMED and name not in _CLOCK_VARIABLES):
            return
        value = _RENAMED.get(name) or f"$(__clock {name} ${{__seconds-}})"
        if _text(parent) in (f"${name}", f"${{{name}}}"):
            self._replace(parent.start_byte, parent.end_byte, value)
        elif parent.type == "variable_assignment" and name == "SECONDS":
            before = "__seconds=$(( $(__clock EPOCHSECONDS) - 0"
            self._replace(parent.start_byte, node.end_byte + 1, before + "- ")
            self._replace(parent.end_byte, parent.end_byte, " ))")
        elif parent.type.endswith(("_expression", "arithmetic_expansion")) and name not in _RENAMED:
            self._replace(node.start_byte, node.end_byte, value)


def _streams(redirects: list[Node]) -> str | None:
    """A job's redirects as `fd operator target` words, or None if one is of another kind."""
    words = []
    for redirect in redirects:
        targets, operator = redirect.children_by_field_name("destination"), _operator(redirect)
        descriptor = redirect.child_by_field_name("descriptor")
        fd = _text(descriptor) if descriptor else "0" if operator == "<" else "1"
        if len(targets) != 1 or fd not in "012" or operator not in (*_OUTPUT_OPERATORS, "<", ">&"):
            return None
        target = _text(targets[0])
        if operator == ">&" and target not in ("1", "2"):
            return None
        target = target.replace("$$", _RENAMED["$"])
        words.append(f"{fd} '{_OUTPUT_OPERATORS.get(operator, operator)}' {target} ")
        if operator.startswith("&"):
            words.append("2 '>&' 1 ")
    return "".join(words)
