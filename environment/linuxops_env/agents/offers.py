"""What an agent is given to work with in one episode."""

from typing import NamedTuple, Self

from linuxops_env.actions import Bash, CommandSet, Submit


class Offer(NamedTuple):
    """`withheld` are the task's other commands. `system` stands in for our system prompt."""

    commands: CommandSet
    withheld: frozenset[str] = frozenset()
    system: str | None = None

    def bash_only(self) -> Self:
        """`submit` stays, since no script can end an episode or give a verdict."""
        kept = {n: c for n, c in self.commands.items() if n in (Bash.command, Submit.command)}
        return self._replace(commands=kept, withheld=frozenset(self.commands.keys() - kept.keys()))
