"""How a command ends early: errors, and the jumps of `break`, `return` and `exit`."""

from linuxops_env.host.sim.kernel.routines import Routine


class Jump(Exception):
    """Caught by the shell's main loop, which unwinds its frames."""

    status = 1


class ShellError(Jump):
    """Unless a command deals with it, it abandons the rest of the line."""

    def __init__(self, message: str) -> None:
        self.message = message


class FatalError(ShellError):
    """Ends a shell that is not interactive."""


class ArgumentsError(ShellError):
    """Abandons all of a `-c` string, and not only the line."""


class CalculationError(ShellError):
    pass


class AssignmentError(ShellError):
    pass


class SubscriptError(AssignmentError):
    pass


class BuiltinError(Exception):
    """A builtin fails. The shell puts its name before the message."""

    def __init__(self, message: str, status: int = 1, usage: str = "") -> None:
        self.message, self.status, self.usage = message, status, usage


class LeaveLoops(Jump):
    def __init__(self, count: int, continues: bool, status: int = 0) -> None:
        self.count, self.continues, self.status = count, continues, status


class Return(Jump):
    def __init__(self, status: int) -> None:
        self.status = status


class Leave(Jump):
    """The shell exits."""

    def __init__(self, status: int) -> None:
        self.status = status


class Become(Exception):
    """The process has loaded another program."""

    def __init__(self, routine: Routine) -> None:
        self.routine = routine


class Blocked(Exception):
    """A command substitution has not finished. See `Progress`."""
