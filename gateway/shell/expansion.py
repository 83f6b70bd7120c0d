"""Expands the words of one command, as far as the text allows."""

import itertools
import math
import posixpath
import re
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import replace

from guard_gateway.shell import zsh
from guard_gateway.shell.braces import expand_braces
from guard_gateway.shell.commands import Value
from guard_gateway.shell.fields import DEFAULT_SEPARATORS, Fields
from guard_gateway.shell.grammar import parse_expandable
from guard_gateway.shell.parameters import expand_parameter
from guard_gateway.shell.state import MAX_POSSIBILITIES, State, WorkLimit, blurred
from guard_gateway.shell.syntax import (
    Arithmetic,
    Array,
    Node,
    Parameter,
    Part,
    Substitution,
    Text,
    Word,
)
from guard_gateway.shell.values import EMPTY, concatenate, join_words, unknown, with_text
from guard_gateway.shell.variables import Content
from guard_gateway.text.patterns import lazy_pattern

_SPECIAL = lazy_pattern(r"[*?\[{~(]|^=")
_IDENTIFIER = lazy_pattern(r"\b[A-Za-z_]\w*+", re.A)
_CHANGES = lazy_pattern(r"(?<![=!<>])=(?!=)|\+\+|--|[<>]{2}=")
_ASSIGNED_TILDE = lazy_pattern(r"[A-Za-z_]\w*+=(?=~)", re.A)
# Bash numbers the paths of process substitutions down from here.
_FIRST_PIPE = 63


def _is_bare_variable(part: Part) -> bool:
    return isinstance(part, Parameter) and not part.quoted and not part.prefix


def _is_extended(word: Word) -> bool:
    text = word[-1].text if isinstance(word[-1], Text) else ""
    return text[: text.rfind("(")].endswith(tuple("?*+@!"))


class Expander:
    """Expands words in a state that the expansions may change.

    Where a variable has several possible contents, `passes` goes through them. Substitutions are
    run once, by `capture`, however many passes there are.

    Attributes:
        pipes: The content of each `<(…)`, by its path.
        consumers: The body of each `>(…)`, by its path.
    """

    def __init__(
        self,
        state: State,
        capture: Callable[[Node, State], Value],
        budget: WorkLimit,
        depth: int,
        exists: Callable[[str], bool] | None = None,
    ) -> None:
        """`exists` tests an absolute path. Without it, the shell is known not to be zsh."""
        self._exists = exists
        self.state = state
        self.budget = budget
        self.pipes: dict[str, Value] = {}
        self.consumers: dict[str, Node] = {}
        self.captured = False
        self._capture = capture
        self._depth = depth
        self._results: dict[int, tuple[Substitution, Value]] = {}
        self._widths: dict[Hashable, int] = {}
        self._picks: dict[Hashable, int] = {}
        self._blurred = False

    def passes(self) -> Iterator[None]:
        """Yield once for each combination of the choices that the words turn out to have."""
        start = self.state
        yield
        done: set[tuple[tuple[Hashable, int], ...]] = {()}
        widths: dict[Hashable, int] = {}
        while widths != self._widths:
            widths = dict(self._widths)
            self._blurred = math.prod(widths.values()) > 2 * MAX_POSSIBILITIES
            if self._blurred:
                self.state = start
                yield
                self._blurred = False
                combinations = [(each,) * len(widths) for each in range(max(widths.values()))]
            else:
                combinations = list(itertools.product(*map(range, widths.values())))
            for combination in combinations:
                picks = tuple(pair for pair in zip(widths, combination, strict=True) if pair[1])
                if picks not in done:
                    done.add(picks)
                    self.state, self._picks = start, dict(picks)
                    yield

    def choose(self, key: Hashable, width: int) -> int:
        """Which of `width` possibilities this pass takes."""
        self._widths[key] = max(width, self._widths.get(key, 0))
        return self._picks.get(key, 0) % width

    @property
    def may_be_zsh(self) -> bool:
        return self._exists is not None

    def as_zsh(self, *, only: bool = False) -> bool:
        """Whether this pass takes zsh's side, where the shells differ or `only` zsh makes sense."""
        return only or (self.may_be_zsh and self.choose("zsh", 2) == 1)

    def reading(self, word: Word) -> Word:
        """The word as the shell of this pass divides it."""
        other = zsh.reading(word) if self.may_be_zsh else None
        return other if other and self.as_zsh() else word

    def content(self, name: str) -> Content:
        possible = self.state.possible(name)
        if len(possible) == 1:
            return possible[0]
        pick = self.choose(name, len(possible))
        return blurred(name, possible) if self._blurred else possible[pick]

    def separators(self) -> str | None:
        if "IFS" not in self.state.variables or not (content := self.content("IFS")):
            return DEFAULT_SEPARATORS
        # Shells do not inherit IFS, so where it may never have been set it has its default.
        if content[0].text == "$IFS":
            return DEFAULT_SEPARATORS
        return content[0].text if content[0].known else None

    def fields(self, words: Sequence[Word]) -> list[Value]:
        """Expand words fully, with braces, splitting and wildcards."""
        values = []
        self.budget.spend(len(words))
        for word in words:
            first = word[0] if len(word) == 1 else None
            if isinstance(first, Text) and (first.quoted or not _SPECIAL.search(first.text)):
                self.budget.spend(len(first.text) >> 8)
                values.append(Value(first.text))
                continue
            braced = any(isinstance(p, Text) and not p.quoted and "{" in p.text for p in word)
            word = self.reading(word)
            for each in expand_braces(word, self.budget) if braced else (word,):
                globs = zsh.unqualified(each)
                # To bash, `*(N)` is an extended glob, and `*.c(N)` an error.
                if globs and self.as_zsh(only=not _is_extended(each)):
                    values += [replace(v, glob=True) for g in globs for v in self._split(g)]
                else:
                    values += self._split(each)
        return values

    def _split(self, word: Word) -> list[Value]:
        fields = Fields(self.separators())
        self._add(self._with_home(word), fields, nested=False)
        found = fields.finish()
        self.budget.spend(len(found))
        if len(found) > 1 and self._exists and any(map(_is_bare_variable, word)):
            # zsh does not split a variable. That does harm only if the whole names something.
            whole = self.text(word)
            # Only as far as the last name with a blank, since the rest may be new, or a glob.
            end = whole.text.find("/", max(whole.text.rfind(" "), 0))
            named = whole.text[: end if end > 0 else None][:4096]
            paths = (posixpath.join(folder or "/", named) for folder in self.state.folders)
            if whole.known and any(map(self._exists, paths)) and self.as_zsh():
                return [replace(whole, glob=any(each.glob for each in found))]
        return found

    def text(self, word: Word, *, home: bool = True) -> Value:
        """Expand a word to one value, as in an assignment."""
        values = []
        for part in self._with_home(word) if home else word:
            if isinstance(part, Text):
                values.append(Value(part.text))
            elif isinstance(part, Parameter):
                found = expand_parameter(part, self)
                if isinstance(found, list):
                    values.append(concatenate(found, self._joiner(part)))
                else:
                    values.append(self.text(found))
            else:
                values.append(self._computed(part))
        self.budget.spend(len(values) + (sum(len(value.text) for value in values) >> 6))
        return concatenate(values) if values else EMPTY

    def calculate(self, expression: Value) -> int | None:
        """Note what arithmetic runs and assigns. Only a plain number or name has a result."""
        texts = [expression.text]
        names = dict.fromkeys(_IDENTIFIER.findall(expression.text))
        for name in names:
            if name in self.state.variables:
                texts += [each[0].text for each in self.state.variables[name] if each]
        self.budget.spend(sum(map(len, texts)) >> 4)
        for text in texts:
            self.subscripts(text)
        if _CHANGES.search(expression.text):
            for name in names:
                self.budget.spend(len(self.state.variables) >> 4)
                self.state = self.state.assign(name, (unknown("$" + name),))
            return None
        text = expression.text.strip(" ()")
        if text in names and (content := self.content(text)):
            text = content[0].text
        return int(text) if re.fullmatch(r"-?(?:0|[1-9][0-9]{0,8})", text) else None

    def subscripts(self, text: str) -> None:
        """Bash expands `a[$(…)]` wherever it takes text as a name or a number, even if quoted."""
        start = text.find("[")
        if start > 0 and ("$(" in text[start:] or "`" in text[start:]):
            self.again(text[start:])

    def again(self, text: str) -> Value:
        """Expand text that came out of an expansion."""
        self._depth += 4
        self.budget.spend(len(text))
        value = self.text(parse_expandable(text, self._depth), home=False)
        self._depth -= 4
        return value

    def _add(self, word: Word, fields: Fields, nested: bool) -> None:
        for part in word:
            if isinstance(part, Text):
                self.budget.spend(len(part.text) >> 8)
                if part.quoted:
                    fields.add(Value(part.text))
                else:
                    (fields.add_split if nested else fields.add_bare)(Value(part.text))
            elif isinstance(part, Parameter):
                self._add_parameter(part, fields)
            elif isinstance(part, Substitution) and part.sign == "$" and not part.quoted:
                fields.add_split(self._computed(part))
            else:
                fields.add(self._computed(part))

    def _add_parameter(self, part: Parameter, fields: Fields) -> None:
        found = expand_parameter(part, self)
        if not isinstance(found, list):
            if not part.quoted:
                self._add(self._with_home(found), fields, nested=True)
            elif len(found) == 1 and isinstance(found[0], Parameter):
                self._add_parameter(found[0], fields)
            else:
                fields.add(self.text(found, home=False))
            return
        self.budget.spend(len(found) + (sum(len(value.text) for value in found) >> 6))
        splits = part.prefix.startswith(("=", "(@", "(f", "(s"))
        if part.quoted and not (part.name == "@" or part.subscript == (Text("@"),) or splits):
            found = [concatenate(found, self._joiner(part))]
        for index, value in enumerate(found):
            if index:
                fields.end_field()
            (fields.add if part.quoted else fields.add_split)(value)

    def _joiner(self, part: Parameter) -> str:
        starred = part.name == "*" or part.subscript == (Text("*"),)
        separators = self.separators() if starred else None
        return " " if separators is None else separators[:1]

    def _computed(self, part: Substitution | Arithmetic | Array) -> Value:
        if isinstance(part, Array):
            return concatenate([Value("("), join_words(self.fields(part.items)), Value(")")])
        if isinstance(part, Arithmetic):
            expression = self.text(part.expression, home=False)
            number = self.calculate(expression)
            return unknown(part.written, [expression]) if number is None else Value(str(number))
        if id(part) not in self._results:
            # The part is kept so that its id is not reused.
            self._results[id(part)] = part, self._substitute(part)
        value = self._results[id(part)][1]
        self.budget.spend(len(value.text) >> 6)
        return value

    def _substitute(self, part: Substitution) -> Value:
        count = len(self.pipes) + len(self.consumers)
        path = f"/dev/fd/{_FIRST_PIPE - count if count < 50 else _FIRST_PIPE + count}"
        if part.sign == ">":
            self.consumers[path] = part.body
            return Value(path)
        self.captured = True
        output = self._capture(part.body, self.state)
        if part.sign == "<":
            self.pipes[path] = output
            return Value(path, sources=output.sources)
        text = output.text.rstrip("\n")
        return with_text(output, text if text or output.known else part.written)

    def _with_home(self, word: Word) -> Word:
        """The word with a leading `~` turned into the variable that it stands for."""
        first = word[0] if word else None
        if not isinstance(first, Text) or first.quoted or "~" not in first.text:
            return word
        match = _ASSIGNED_TILDE.match(first.text)
        start = match.end() if match else 0
        prefix, slash, rest = first.text[start:].partition("/")
        if not prefix.startswith("~") or (len(word) > 1 and not slash):
            return word
        before = (Text(first.text[:start]),) if start else ()
        return (*before, self._home(prefix), Text(slash + rest), *word[1:])

    def _home(self, prefix: str) -> Parameter | Text:
        if name := {"~": "HOME", "~+": "PWD", "~-": "OLDPWD"}.get(prefix):
            return Parameter(name, True, prefix)
        user = prefix[1:]
        if not re.fullmatch(r"[A-Za-z_][\w.-]*", user):
            return Text(prefix)
        home = (self.content("HOME") or (EMPTY,))[0]
        if home.known and posixpath.basename(home.text) == user:
            return Text(home.text, True)
        homes = "/Users" if home.text.startswith("/Users/") else "/home"
        return Text("/root" if user == "root" else f"{homes}/{user}", True)
