"""Carrying out `name=value` and `name=(...)`."""

from typing import NamedTuple

from linuxops_env.host.formats.bash.scanner import Quoting
from linuxops_env.host.formats.bash.syntax import Assignment, Text, Tilde, Word
from linuxops_env.host.sim.bash.errors import AssignmentError, SubscriptError
from linuxops_env.host.sim.bash.shell import Shell
from linuxops_env.host.sim.bash.variables import ELEMENT_BYTES, Array
from linuxops_env.host.sim.bash.words import expansion, values


class Element(NamedTuple):
    """One that has a key, which is expanded but not yet worked out as a number."""

    key: str
    appends: bool
    value: str

    @property
    def text(self) -> str:
        return f"[{self.key}]{'+=' if self.appends else '='}{self.value}"


def expand_elements(
    shell: Shell, assignment: Assignment, is_associative: bool
) -> list[str | Element]:
    elements: list[str | Element] = []
    are_pairs = is_associative and any(isinstance(each, Word) for each in assignment.elements[:1])
    for each in assignment.elements:
        if isinstance(each, Word):
            if is_associative:
                elements.append(expansion.expand_string(shell, each))
            else:
                elements += expansion.expand_words(shell, (each,))
        elif not is_associative and (word := expansion.as_braced_word(shell, each)):
            elements += expansion.expand_words(shell, (word,))
        else:
            element = _keyed(shell, each, is_associative)
            elements.append(element.text if are_pairs else element)
    return elements


def _keyed(shell: Shell, element: Assignment, is_associative: bool) -> Element:
    key = expansion.expand_text(shell, element.subscript or "", Quoting.NONE)
    word = element.value or Word("", (), "")
    if is_associative:
        # bash 5.2 leaves a tilde alone here.
        parts = (Text(f"~{p.user}", True) if type(p) is Tilde else p for p in word.parts)
        word = word._replace(parts=tuple(parts))
    return Element(key, element.appends, expansion.expand_string(shell, word))


def assign_elements(
    shell: Shell, name: str, elements: list[str | Element], appends: bool, scope: int | None = None
) -> None:
    held, flags, depth, _ = values.writable(shell, name, scope)
    if "d" in flags:
        return
    texts = [each if isinstance(each, str) else each.text for each in elements]
    shell.spend(len(texts))
    shell.keep(sum(map(len, texts)) + ELEMENT_BYTES * len(texts))
    array = values.as_array(shell, held if appends else None, "A" in flags)
    flags = flags.replace("n", "") + "a" * ("a" not in flags.lower())
    shell.variables.store(name, array, flags, depth)
    place = values.Place(name, None, scope)
    if "A" not in flags:
        if flags.strip("ax") or not all(isinstance(each, str) for each in elements):
            _assign_indexed(shell, place, elements, array.end)
        else:
            array.extend(texts)
    elif elements and isinstance(elements[0], str):
        for key, value in zip(texts[::2], [*texts[1::2], ""], strict=False):
            _assign_one(shell, place._replace(key=key), Element(key, False, value))
    else:
        _assign_associative(shell, place, elements, None if appends else held or Array(True))


def _assign_one(shell: Shell, place: values.Place, element: Element) -> bool:
    shell.spend(3)
    try:
        values.assign(shell, place, element.value, appends=element.appends)
    except SubscriptError:
        shell.complain(f"{element.text}: bad array subscript")
        return False
    return True


def _assign_indexed(
    shell: Shell, place: values.Place, elements: list[str | Element], following: int
) -> None:
    for each in elements:
        if isinstance(each, str):
            each, index = Element(str(following), False, each), following
        else:
            index = values.calculate(shell, each.key) if each.key else -(2**63)
        if _assign_one(shell, place._replace(key=index), each):
            following = index + 1


def _assign_associative(
    shell: Shell, place: values.Place, elements: list[str | Element], replaced: str | Array | None
) -> None:
    for each in elements:
        if isinstance(each, str):
            problem = "must use subscript when assigning associative array"
            shell.complain(f"{place.name}: {each}: {problem}")
            continue
        target = place._replace(key=each.key)
        if each.appends and each.key and isinstance(replaced, Array):
            # `[key]+=` adds to what was there before the whole assignment.
            values.assign(shell, target, replaced.items.get(each.key, ""))
        _assign_one(shell, target, each)


def perform(shell: Shell, assignment: Assignment) -> str | None:
    """Gives the value, unless it is an array."""
    name = assignment.name
    if assignment.value is not None:
        text = expansion.expand_string(shell, assignment.value)
        place = values.locate(shell, name, assignment.subscript)
        values.assign(shell, place, text, appends=assignment.appends)
        return text
    if assignment.subscript is not None:
        raise AssignmentError(f"{name}[{assignment.subscript}]: cannot assign list to array member")
    name, subscript = values.follow(shell, name)
    if subscript is not None:
        raise AssignmentError(f"`{name}[{subscript}]': not a valid identifier")
    is_associative = "A" in values.writable(shell, name).flags
    elements = expand_elements(shell, assignment, is_associative)
    assign_elements(shell, name, elements, assignment.appends)
    return None


def bind(shell: Shell, assignment: Assignment) -> str | None:
    """For one command, whose scope is the innermost. Gives the value, unless it is refused."""
    name, variables = assignment.name, shell.variables
    if assignment.subscript is not None:
        shell.complain(f"`{name}[{assignment.subscript}]': not a valid identifier")
        return None
    if assignment.value is None:
        value = assignment.raw.partition("=")[2]
    else:
        value = expansion.expand_string(shell, assignment.value)
    name = values.follow(shell, name)[0]
    try:
        flags = values.writable(shell, name).flags
    except AssignmentError as error:
        if shell.dash or "posix" in shell.options:
            raise
        shell.complain(error.message)
        return None
    if assignment.appends:
        value = values.converted(shell, flags, values.value_of(shell, name), value)
    shell.spend(len(variables.scopes[-1].names) >> 6)
    shell.keep(len(value))
    variables.store(name, value, "x", len(variables.scopes) - 1)
    return value


def export(shell: Shell, assignments: tuple[Assignment, ...]) -> None:
    """Those before a special builtin, which last in POSIX mode and in dash."""
    for assignment in assignments:
        variable = shell.variables.visible.get(assignment.name)
        if variable is not None and "x" not in variable.flags:
            flags = f"{variable.flags}x"
            shell.variables.store(assignment.name, variable.value, flags, variable.scope)
