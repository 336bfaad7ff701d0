"""declare and its kin."""

import re
from typing import Final

from linuxops_env.host.formats.bash.escapes import (
    ansi_quoted,
    has_special,
    is_printable,
    quoted_if_needed,
    single_quoted,
)
from linuxops_env.host.formats.bash.parser import parse_assignment
from linuxops_env.host.formats.bash.printing import function_text
from linuxops_env.host.formats.bash.scanner import NAME
from linuxops_env.host.formats.bash.syntax import ParseError
from linuxops_env.host.sim.bash.builtins.registry import builtin, take_options
from linuxops_env.host.sim.bash.errors import AssignmentError, BuiltinError, ShellError
from linuxops_env.host.sim.bash.listing import array_text, attribute_letters, declaration
from linuxops_env.host.sim.bash.running.functions import FunctionCall
from linuxops_env.host.sim.bash.running.simple import ArrayArgument, has_own_scope
from linuxops_env.host.sim.bash.running.tracing import trace
from linuxops_env.host.sim.bash.shell import Shell
from linuxops_env.host.sim.bash.variables import ELEMENT_BYTES, Array, Variable
from linuxops_env.host.sim.bash.words import assigning, values

_OPERAND: Final = re.compile(r"([A-Za-z_][A-Za-z0-9_]*)(?:\[(.+?)\])?(?:(\+?)=(.*))?", re.DOTALL)
_DECLARE: Final = "[-aAfFgiIlnrtux] [name[=value] ...] or declare -p [-aAfFilnrtux] [name ...]"
_ATTRIBUTES: Final = "aAcilnrtux"


def variable_names(shell: Shell) -> list[str]:
    shell.spend(len(shell.variables.visible))
    return sorted(filter(NAME.fullmatch, shell.variables.visible))


def _dash_quoted(text: str) -> str:
    return "'" + text.replace("'", "'\"'\"'") + "'"


def list_variables(shell: Shell, names: list[str] | None = None) -> None:
    """As `set` does."""
    for name in variable_names(shell) if names is None else names:
        value = values.content(shell, name)
        if isinstance(value, Array):
            shell.process.print(f"{name}={array_text(shell, value)}")
        elif value is not None:
            shell.spend(2 + (len(value) >> 3))
            text = single_quoted(value) if has_special(value) else value
            text = text if is_printable(value) else ansi_quoted(value)
            shell.process.print(f"{name}={_dash_quoted(value) if shell.dash else text}")
    if names is None and not shell.dash and "posix" not in shell.options:
        for name in sorted(shell.functions):
            print_function(shell, name)


def print_function(shell: Shell, name: str) -> None:
    text = function_text(name, shell.functions[name].body)
    shell.spend(len(text) >> 1)
    shell.process.print(text)


def _list_declarations(shell: Shell, wanted: str, command: str = "") -> None:
    """Those of the wanted kind of array, if any, that have one of the other attributes."""
    kinds, others = set(wanted) & set("aA"), set(wanted) - set("aA")
    for name in variable_names(shell):
        variable = shell.variables.visible[name]
        if not kinds.issubset(variable.flags) or (others and others.isdisjoint(variable.flags)):
            continue
        if shell.dash:
            value = "" if variable.value is None else f"={_dash_quoted(str(variable.value))}"
            shell.process.print(f"{command} {name}{value}")
        elif command and "posix" in shell.options:
            kind = "".join(f" -{letter}" for letter in "aA" if letter in variable.flags)
            shell.process.print(f"{command}{kind} {declaration(shell, name).split(' ', 2)[2]}")
        else:
            shell.process.print(declaration(shell, name))


def _functions(shell: Shell, options: dict[str, str], names: list[str]) -> int:
    adding = "".join(letter for letter in "rtx" if letter in options)
    removing, status = [letter for letter in "tx" if f"+{letter}" in options], 0
    for name in names or sorted(shell.functions):
        function = shell.functions.get(name)
        if function is None:
            status = 1
        elif names and (adding or removing) and "p" not in options:
            flags = "".join(sorted({*function.flags, *adding}.difference(removing)))
            shell.spend(len(shell.functions) >> 4)
            shell.functions = {**shell.functions, name: function._replace(flags=flags)}
        elif names or set(adding) <= set(function.flags):
            attributes = f"declare -f{function.flags} {name}"
            if "F" not in options:
                print_function(shell, name)
            if "F" in options and names and "p" not in options:
                where = f" {function.line} {function.source}" * ("extdebug" in shell.options)
                shell.process.print(name + where)
            elif "F" in options or (function.flags and (not names or "p" in options)):
                shell.process.print(attributes)
    return status


class _Declaration:
    """`scope` is where the variables are made, or None for wherever they already are."""

    def __init__(
        self, shell: Shell, command: str, options: dict[str, str], scope: int | None
    ) -> None:
        self._shell, self._command, self._scope = shell, command, scope
        self._removing = "".join(letter for letter in _ATTRIBUTES if f"+{letter}" in options)
        self._adding = "".join(c for c in _ATTRIBUTES if c in options and c not in self._removing)
        if sum(letter in self._adding for letter in "clu") > 1:
            # They cancel out.
            self._adding = self._adding.translate(dict.fromkeys(map(ord, "clu")))
            self._removing += "clu"
        self._is_marking = command in ("export", "readonly")
        self._inherits = "I" in options or "localvar_inherit" in shell.options or shell.dash

    def run(self, operands: list[str]) -> int:
        shell, status = self._shell, 0
        for operand in operands:
            try:
                self._declare(operand)
            except AssignmentError as error:
                if shell.dash or (self._is_marking and "posix" in shell.options):
                    raise
                is_global_array = isinstance(operand, ArrayArgument) and not self._scope
                if is_global_array and "n" not in self._adding:
                    raise ShellError(error.message) from None
                is_bare = self._is_marking and "readonly" in error.message
                shell.complain(error.message if is_bare else f"{self._command}: {error.message}")
                status = 1
        return status

    def _parse(self, operand: str) -> tuple[str, str | None, bool, str | None]:
        """Its name and subscript, whether it appends, and its value."""
        found = _OPERAND.fullmatch(operand)
        if found is None or (found[2] is not None and (self._is_marking or self._shell.dash)):
            name = operand.partition("=")[0]
            if self._shell.dash:
                raise AssignmentError(f"{name}: bad variable name")
            raise AssignmentError(f"`{name if found else operand}': not a valid identifier")
        return found[1], found[2], bool(found[3]), found[4]

    def _scope_for(self, name: str) -> int | None:
        """A local takes the place of an assignment before its function, or before an `eval`."""
        variables, scope = self._shell.variables, self._scope
        variable = variables.visible.get(name)
        if not scope or variable is None or not variables.is_temporary(variable):
            return scope
        if variable.scope == scope - 1:
            variables.remove(name)
            variables.store(name, variable.value, variable.flags, scope)
        elif variable.scope > scope:
            if variable.scope < len(variables.scopes) - 1 or not has_own_scope(self._shell):
                flags = variable.flags.replace("o", "") + "o"
                variables.store(name, variable.value, flags, variable.scope)
                return variable.scope
            values.writable(self._shell, name, scope)
            variables.store(name, variable.value, variable.flags, scope)
        return scope

    def _declare(self, operand: str) -> None:
        shell, adding = self._shell, self._adding
        name, subscript, appends, text = self._parse(operand)
        scope = self._scope_for(name)
        own = shell.variables.find(name, scope)
        shell.spend(3 + (len(shell.variables.scopes[scope or 0].names) >> 6))
        if scope == 0:
            # A global lies under every local of the same name.
            shell.spend(2 * len(shell.variables.scopes))
        is_new_local = bool(scope) and (own is None or own.scope != scope)
        if "n" in adding:
            if isinstance(operand, ArrayArgument):
                assigning.assign_elements(shell, name, operand.elements, appends, scope)
                raise AssignmentError(f"{name}: reference variable cannot be an array")
            self._check_reference(name, subscript, text, None if is_new_local else own)
            if text == name:
                # It would lead to the variable that it hides, so it is enough to hide nothing.
                shell.complain(f"{self._command}: warning: {name}: circular name reference")
                return
        elif "n" in self._removing and text is not None and own and "n" in own.flags:
            values.set_text(shell, name, text)
            text = None
        elif "n" not in self._removing and not is_new_local:
            target, inner = values.follow(shell, name)
            scope = scope if target == name else None
            name, subscript = target, inner or subscript
        variable = self._prepare(name, scope, text is not None)
        if self._is_marking and text is None:
            adding = adding.replace("a", "").replace("A", "")
        is_array = isinstance(operand, ArrayArgument) or subscript is not None
        if is_array and "A" not in adding + variable.flags and "a" not in adding:
            adding += "a"
        scope = self._mark(name, variable, adding.replace("r", ""))
        if text is not None:
            self._assign(operand, values.Place(name, None, scope), subscript, appends, text)
        if "r" in adding and (marked := shell.variables.find(name, scope)):
            flags = marked.flags.replace("r", "") + "r"
            shell.variables.store(name, marked.value, flags, marked.scope)

    def _check_reference(
        self, name: str, subscript: str | None, text: str | None, own: Variable | None
    ) -> None:
        held = own.value if own else None
        if subscript is not None or isinstance(held, Array):
            raise AssignmentError(f"{name}: reference variable cannot be an array")
        target = held if text is None else text
        if target is not None and not values.REFERENCE.fullmatch(target):
            raise AssignmentError(f"`{target}': invalid variable name for name reference")
        if target == name and not self._scope:
            raise AssignmentError(f"{name}: nameref variable self references not allowed")

    def _prepare(self, name: str, scope: int | None, is_assigned: bool) -> Variable:
        """The variable as it stands, or as it would be made."""
        shell = self._shell
        outer = shell.variables.find(name, scope)
        if outer is not None and (not scope or outer.scope == scope):
            if is_assigned or "r" in self._removing:
                values.writable(shell, name, scope)
            return outer
        if outer is None:
            return Variable(None, "", scope or 0)
        if not outer.scope:
            values.writable(shell, name, scope)
        if self._inherits or (shell.variables.is_temporary(outer) and "o" not in outer.flags):
            return Variable(outer.value, outer.flags.replace("d", ""), scope or 0)
        return Variable(None, "x" * ("x" in outer.flags), scope or 0)

    def _mark(self, name: str, variable: Variable, adding: str) -> int:
        """Gives the scope that it ends up in."""
        shell, (value, flags, scope, _) = self._shell, variable
        for wanted, other, problem in (
            ("a", "A", "associative to indexed"),
            ("A", "a", "indexed to associative"),
        ):
            if wanted in adding and other in flags:
                raise AssignmentError(f"{name}: cannot convert {problem} array")
            if wanted in self._removing and wanted in flags:
                raise AssignmentError(f"{name}: cannot destroy array variables in this way")
        adding = adding.replace("a", "") if "A" in adding else adding
        if isinstance(value, str) and "a" in adding.lower():
            value = values.as_array(shell, value, "A" in adding)
        removing = self._removing + "clu" * any(letter in adding for letter in "clu")
        flags = "".join(c for c in flags if c not in removing and c not in adding) + adding
        is_lasting = self._scope is None and not set(self._adding).isdisjoint("rx")
        if is_lasting and shell.variables.is_temporary(variable) and "o" not in flags:
            # `x=1 export x` outlasts its command.
            scope = variable.hidden.scope if variable.hidden else 0
            shell.variables.remove(name)
        shell.keep(len(name) + ELEMENT_BYTES)
        shell.variables.store(name, value, flags, scope)
        if name == "PATH":
            values.changed(shell, name)
        return scope

    def _assign(
        self, operand: str, place: values.Place, subscript: str | None, appends: bool, text: str
    ) -> None:
        shell, name, scope = self._shell, place.name, place.scope
        flags = (shell.variables.find(name, scope) or Variable(None)).flags
        if isinstance(operand, ArrayArgument):
            return assigning.assign_elements(shell, name, operand.elements, appends, scope)
        is_listed = text.startswith("(") and text.endswith(")") and subscript is None
        takes_list = not self._is_marking or "a" in self._adding.lower()
        if is_listed and takes_list and "a" in flags.lower():
            shell.spend(3 * len(text))
            try:
                assignment = parse_assignment(f"{name}={text}", shell.dialect)
            except ParseError as error:
                raise ShellError(error.message) from None
            if assignment is not None and assignment.value is None:
                elements = assigning.expand_elements(shell, assignment, "A" in flags)
                return assigning.assign_elements(shell, name, elements, appends, scope)
        if "xtrace" in shell.options and self._is_marking and not shell.dash:
            trace(shell, f"{name}={text and quoted_if_needed(text)}")
        place = values.locate(shell, name, subscript, scope)
        return values.assign(shell, place, text, appends=appends)


def _print_declarations(shell: Shell, command: str, names: list[str]) -> int:
    status, function = 0, shell.variables.function_scope
    for name in names:
        variable = shell.variables.visible.get(name)
        if variable is None or (command == "local" and variable.scope < function):
            shell.complain(f"{command}: {name}: not found")
            status = 1
        else:
            shell.process.print(declaration(shell, name))
    return status


def _make_options_local(shell: Shell) -> None:
    call = next((each for each in reversed(shell.frames) if isinstance(each, FunctionCall)), None)
    if call is not None and call.outer_options is None:
        call.outer_options = shell.options


def _declare(shell: Shell, command: str, args: list[str]) -> int:
    usage = "local [option] name[=value] ..." if command == "local" else f"{command} {_DECLARE}"
    options, operands = dict[str, str](), args
    if not shell.dash:
        options, operands = take_options(shell, args, f"{_ATTRIBUTES}fFgIp", usage, plus=True)
    variables, scope = shell.variables, shell.variables.function_scope
    if "f" in options or "F" in options:
        return _functions(shell, options, operands)
    if not operands and command == "local":
        names = sorted(
            {name for name in variables.scopes[scope].names if name in variables.visible}
        )
        return 0 if shell.dash else _print_declarations(shell, "declare", names)
    if not operands and options.keys() - {"g"}:
        _list_declarations(shell, attribute_letters("".join(options)))
    elif not operands:
        list_variables(shell)
    elif "p" in options:
        return _print_declarations(shell, command, operands)
    if "-" in operands and command == "local":
        _make_options_local(shell)
        operands = [operand for operand in operands if operand != "-"]
    where = 0 if "g" in options else scope or None
    return _Declaration(shell, command, options, where).run(operands)


@builtin("declare", dash=False)
def _declare_builtin(shell: Shell, args: list[str]) -> int:
    return _declare(shell, "declare", args)


@builtin("typeset", dash=False)
def _typeset(shell: Shell, args: list[str]) -> int:
    return _declare(shell, "typeset", args)


@builtin("local")
def _local(shell: Shell, args: list[str]) -> int:
    if not shell.variables.function_scope:
        raise BuiltinError("not in a function" if shell.dash else "can only be used in a function")
    return _declare(shell, "local", args)


def _mark(shell: Shell, command: str, letter: str, args: list[str]) -> int:
    shown = "-fn" if letter == "x" else "-aAf"
    usage = f"{command} [{shown}] [name[=value] ...] or {command} -p"
    given, operands = take_options(shell, args, "p" if shell.dash else "aAfnp", usage)
    kinds = "".join(key for key in given if key in "aA")
    options = dict.fromkeys([*kinds, f"+{letter}" if "n" in given else letter], "")
    if "f" in given:
        for name in operands:
            if name not in shell.functions:
                shell.complain(f"{command}: {name}: not a function")
        return _functions(shell, options, operands)
    if not operands:
        _list_declarations(shell, letter + kinds, command)
    return _Declaration(shell, command, options, None).run(operands)


@builtin("export")
def _export(shell: Shell, args: list[str]) -> int:
    return _mark(shell, "export", "x", args)


@builtin("readonly")
def _readonly(shell: Shell, args: list[str]) -> int:
    return _mark(shell, "readonly", "r", args)
