"""How a table read a command's words, kept so that the words left over can be named."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from guard_gateway.programs.arguments import Arguments
from guard_gateway.programs.tables.entry import Entry
from guard_gateway.shell.commands import Value


class Reading(NamedTuple):
    """Some words of a command, as one entry parsed them.

    Attributes:
        spare: The operands to which it gives no role.
    """

    entry: Entry
    parsed: Arguments
    spare: Sequence[Value] = ()

    def unlisted_options(self) -> Iterator[str]:
        """The options, as they were written, that the entry does not explain."""
        for option in self.parsed.options:
            if not self.entry.explains(option):
                yield option.written or option.name

    def possible_options(self) -> Sequence[Value]:
        """The operands that the program would take for options, if they began with a dash."""
        return () if self.entry.takes_any_word else self.parsed.operands[: self.parsed.exposed]
