"""Combining the text that programs take in and print."""

from collections.abc import Callable, Sequence

from guard_gateway.datatypes.effects import Source, Trait, without_listings
from guard_gateway.programs.call import Call
from guard_gateway.shell.commands import UNKNOWN, Value
from guard_gateway.shell.values import sources_of, unknown

# Marks what a shell prints when it takes its commands from an unknown stream.
SHELL_ANSWERS = Source("decoded", "an interactive shell")


def joined(values: Sequence[Value], separator: str = " ") -> Value:
    """The values as one text, which is known if all of them are."""
    text = separator.join(value.text for value in values)
    return Value(text, all(value.known for value in values), sources=sources_of(values))


def selection(*values: Value) -> Value:
    """Some of the lines of `values`, unchanged."""
    return unknown(made_from=values)


def mixture(*values: Value) -> Value:
    """Unknown text that is made from `values`."""
    return Value("", known=False, sources=without_listings(sources_of(values)))


def computed(value: Value, change: Callable[[str], str | None]) -> Value:
    """The result of `change`, if the text is known and `change` can work it out."""
    text = change(value.text) if value.known else None
    if text is None:
        return mixture(value)
    return Value(text, sources=without_listings(value.sources))


def scrambled(value: Value, suspect: str = "") -> Value:
    """Mark `value` as the output of a decoder, or of a `suspect` that may be used as one."""
    return Value(value.text, value.known, sources=value.sources | {Source("decoded", suspect)})


def inputs(call: Call, operands: Sequence[Value], *traits: Trait) -> Value:
    """The content of the files that a filter is given, or else its input."""
    stdin = call.stdin or UNKNOWN
    parts = [stdin if each.text == "-" else call.read(each, *traits) for each in operands]
    return joined(parts, "") if parts else stdin


def without_values(call: Call, operands: Sequence[Value]) -> Value:
    """Like `inputs`, for a filter that keeps only what stands before `=` on each line.

    That hides the secrets of the environment and of dotenv files, but not those of a key.
    """

    def is_dotenv(path: str) -> bool:
        return path.rpartition("/")[2].startswith(".env")

    unseen = [Trait.USED] if all(is_dotenv(each.text) for each in operands) else []
    content = inputs(call, operands, *unseen)
    kept = (s for s in content.sources if s.origin != "environment" and not is_dotenv(s.name))
    return Value(content.text, content.known, sources=frozenset(kept))


def listing(call: Call, root: Value, name: str | None = "*") -> Value:
    """The paths of files under `root` that match `name`. With no name, of everything there."""
    folder = call.resolve(root)
    if folder is None:
        return Value("", known=False)
    pattern = folder.rstrip("/") + ("/**" if name is None else f"/**/{name}")
    return Value("", known=False, sources=frozenset({Source("listing", pattern)}))
