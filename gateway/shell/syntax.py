"""The shape of a script, once its text has been read."""

from typing import Literal, NamedTuple, TypeAlias


class Text(NamedTuple):
    text: str
    quoted: bool = False


class Parameter(NamedTuple):
    """`$name`, or `${` prefix name `[` subscript `]` operator operand `}`."""

    name: str
    quoted: bool
    written: str
    prefix: str = ""
    subscript: "Word | None" = None
    operator: str = ""
    operand: "Word" = ()


class Substitution(NamedTuple):
    """`$(…)` or backticks, `<(…)` or `>(…)`."""

    sign: Literal["$", "<", ">"]
    body: "Node"
    quoted: bool
    written: str


class Arithmetic(NamedTuple):
    expression: "Word"
    written: str


class Array(NamedTuple):
    """The `(a b)` of `name=(a b)`."""

    items: "tuple[Word, ...]"


Part: TypeAlias = Text | Parameter | Substitution | Arithmetic | Array
Word: TypeAlias = tuple[Part, ...]


class Redirection:
    """A redirect as written. A heredoc's `target` becomes its body when the line ends.

    `after_bang` marks zsh's `>! target`.
    """

    __slots__ = ("after_bang", "descriptor", "operator", "target")

    def __init__(self, descriptor: str, operator: str, target: Word) -> None:
        self.descriptor = descriptor
        self.operator = operator
        self.target = target
        self.after_bang = False


class Simple(NamedTuple):
    words: tuple[Word, ...]
    redirections: tuple[Redirection, ...] = ()


class Test(NamedTuple):
    """`[[ … ]]` or `(( … ))`: words that are expanded, and never run."""

    words: tuple[Word, ...]


class Block(NamedTuple):
    statements: "tuple[Node, ...]"


class Subshell(NamedTuple):
    body: "Node"
    background: bool = False


class Chain(NamedTuple):
    """Statements joined by `&&` and `||`. Each link says whether its operator is `&&`."""

    first: "Node"
    links: "tuple[tuple[bool, Node], ...]"


class PipedCommands(NamedTuple):
    stages: "tuple[Node, ...]"


class Negated(NamedTuple):
    body: "Node"


class Redirected(NamedTuple):
    body: "Node"
    redirections: tuple[Redirection, ...]


class If(NamedTuple):
    """Pairs of a condition and a body."""

    branches: "tuple[tuple[Node, Node], ...]"
    otherwise: "Node"


class While(NamedTuple):
    condition: "Node"
    body: "Node"


class For(NamedTuple):
    name: str
    words: tuple[Word, ...]
    body: "Node"


class Case(NamedTuple):
    """Each item is its patterns and its body."""

    subject: Test
    items: "tuple[tuple[Test, Node], ...]"
    falls_through: bool


class Function(NamedTuple):
    name: str
    body: "Node"


Node: TypeAlias = (
    Simple
    | Test
    | Block
    | Subshell
    | Chain
    | PipedCommands
    | Negated
    | Redirected
    | If
    | While
    | For
    | Case
    | Function
)

NOTHING = Block(())


class TooComplex(Exception):
    """The text is too deep, or asks for too much work. The message says which."""


def plain_text(word: Word) -> str | None:
    """The text of a word that has no quoting or expansion."""
    if len(word) == 1 and isinstance(word[0], Text) and not word[0].quoted:
        return word[0].text
    return None
