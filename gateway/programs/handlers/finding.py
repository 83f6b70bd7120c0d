"""Programs that find files, and those that run a command for each item that they are given."""

import re
import shlex
from collections.abc import Iterator, Sequence

from guard_gateway.datatypes.effects import Kind, Trait
from guard_gateway.datatypes.limits import MAX_COMMAND, TooMuchWork
from guard_gateway.programs.call import Call
from guard_gateway.programs.handlers.streams import inputs, joined, listing, mixture, selection
from guard_gateway.shell.commands import UNKNOWN, Value
from guard_gateway.text.patterns import lazy_pattern
from guard_gateway.text.words import word_set

_MAX_TERMS = 200
_RUNS = ("-exec", "-execdir", "-ok", "-okdir")
_DELETES = ("-delete", "-rm")
# These say where and how to search, and select nothing.
_SETTINGS = ("", *word_set("-- -f -H -L -P -E -X -x -s -d -D -S -O0 -O1 -O2 -O3 -O4 -regextype"))
_NAMES = ("-name", "-iname")
_PATHS = ("-path", "-ipath", "-wholename", "-iwholename")
# With only these, every file is found.
_UNSELECTIVE = word_set(
    "-type -depth -xdev -mount -mindepth -maxdepth -print -print0 -follow -true -a -and ( )"
)
_FD_RUNS = ("-x", "--exec", "-X", "--exec-batch")
_RUNS_CODE = lazy_pattern(r"(ba|z|da|k)?sh|python[\d.]*|node|perl|ruby")
_ITEM = "found_item"
# No file has this name, as an empty file or folder holds no work.
_EMPTY = "(empty)"


def find(call: Call) -> Value:
    terms = list(_terms(call))
    call.parse([word for name, words in terms for word in _own_words(name, words)])
    # bfs takes folders anywhere among its terms, and BSD's find after `-f`.
    roots = [words[0] for name, words in terms if name in ("", "-f")] or [Value(".")]
    terms = [term for term in terms if term[0] not in _SETTINGS]
    for root in roots:
        call.read(root, Trait.NAMES, Trait.RECURSIVE)
    follows_links = any(arg.text in ("-L", "-follow") for arg in call.args)
    printed = []
    for at, (name, words) in enumerate(terms):
        if name in (*_DELETES, *_RUNS) and follows_links:
            call.emit(Kind.UNKNOWN, "find", detail="links may lead it anywhere")
        if name in _DELETES:
            for item in _found(call, roots, terms[:at]):
                call.delete(item, Trait.RECURSIVE)
        elif name in _RUNS:
            inner = call.within(UNKNOWN) if name.endswith("dir") else call
            printed += [
                _run_on(inner, words, "{}", item) for item in _found(call, roots, terms[:at])
            ]
        if len(printed) > 64:
            why = "it runs more commands than can be followed"
            call.emit(Kind.HIDDEN, "find", Trait.UNREAD, data=call.args, detail=why)
            break
    if printed or not call.command.captured or any(name == "-printf" for name, _ in terms):
        return mixture(*printed)
    items = _found(call, roots, terms)
    return selection(*items) if all(item.sources for item in items) else mixture()


def _terms(call: Call) -> Iterator[tuple[str, list[Value]]]:
    """Each test, action or operator with the words that it takes. A folder has no name."""
    syntax = call.readings[-1].entry.syntax
    rest = iter(call.args)
    for word in rest:
        taken: list[Value] = []
        if word.text in _RUNS:
            for each in rest:
                if each.text == ";" or (each.text == "+" and taken and taken[-1].text == "{}"):
                    break
                taken.append(each)
        elif word.text[:1] != "-" and word.text not in ("(", ")", "!", ","):
            yield "", [word]
            continue
        else:
            taken = [next(rest, UNKNOWN) for _ in range(syntax.count(word.text))]
        yield word.text, taken


def _own_words(name: str, words: list[Value]) -> list[Value]:
    """The words of a term that are for find itself to understand."""
    if name in ("", "--"):
        return words
    return [Value(name)] if name in _RUNS else [Value(name), *words]


def _found(call: Call, roots: Sequence[Value], terms: list[tuple[str, list[Value]]]) -> list[Value]:
    """A word for each root, that stands for the files which `terms` select under it."""
    if len(terms) > _MAX_TERMS:
        why = f"it has more than {_MAX_TERMS} tests"
        call.emit(Kind.HIDDEN, "find", Trait.UNREAD, data=call.args, detail=why)
    names = _selected_names(terms) if len(terms) <= _MAX_TERMS else ["*"]
    items = []
    for root in roots:
        if root.glob or call.resolve(root) is None:
            items.append(root)
        else:
            items.append(selection(*(listing(call, root, name) for name in names)))
    return items


def _selected_names(terms: list[tuple[str, list[Value]]]) -> list[str | None]:
    """Globs that cover the names of all that is selected. None stands for everything."""
    if all(name in _UNSELECTIVE or (name in _NAMES and w[0].text == "*") for name, w in terms):
        return [None]
    branches: list[list[str]] = [[]]
    negated = False
    for at, (name, words) in enumerate(terms):
        if name in ("-o", "-or", ","):
            skipped = at > 0 and terms[at - 1][0] == "-prune"
            branches = [[]] if skipped else [*branches, []]
        elif name == "(" and negated:
            return ["*"]
        elif name == "-empty" and not negated:
            branches[-1].insert(0, _EMPTY)
        elif name in (*_NAMES, *_PATHS) and not negated and words[0].known:
            last = words[0].text.removesuffix("/*").rpartition("/")[2]
            branches[-1].append(last if name in _NAMES or "/" in words[0].text else "*")
        negated = name in ("!", "-not", "-exclude")
    return list(dict.fromkeys(branch[0] if branch else "*" for branch in branches))


def _run_on(call: Call, words: Sequence[Value], placeholder: str, item: Value) -> Value:
    """Run `words` with `item` in the placeholder's stead.

    Within a word, an unknown item is spelt as a variable, which a shell that gets it can expand.
    """
    item = Value(item.text or f"${_ITEM}", item.known, item.glob, item.sources)
    spelt = item.text if item.known else f"${{{_ITEM}}}"
    if sum(word.text.count(placeholder) for word in words) * len(spelt) > MAX_COMMAND:
        raise TooMuchWork
    filled = [
        item
        if word.text == placeholder
        else Value(
            word.text.replace(placeholder, spelt),
            word.known and item.known,
            sources=word.sources | item.sources,
        )
        if placeholder in word.text
        else word
        for word in words
    ]
    return call.run(filled, env={_ITEM: item}, stdin=UNKNOWN)


def fd(call: Call) -> Value:
    args = call.args
    cut = next((at for at, arg in enumerate(args) if arg.text.split("=")[0] in _FD_RUNS), len(args))
    parsed = call.parse(args[:cut])
    roots = [*parsed.operands[1:], *parsed.values("--search-path", "--base-directory")] or [
        Value(".")
    ]
    names = [f"*.{each.text}" for each in parsed.values("-e", "--extension")]
    if parsed.operands and not names:
        word = parsed.operands[0].text.replace("\\.", ".").strip("^$")
        names = [word if parsed.has("-g", "--glob") else f"*{word}*"]
        names = names if re.fullmatch(r"[\w.*-]+", word) and word.strip(".*") else []
    for root in roots:
        call.read(root, Trait.NAMES, Trait.RECURSIVE)
    if cut == len(args) and not call.command.captured:
        return mixture()
    found = selection(*(listing(call, root, name) for root in roots for name in names or ["*"]))
    if cut == len(args):
        return found
    attached = args[cut].text.partition("=")[2]
    words = [*([Value(attached)] if attached else []), *args[cut + 1 :]]
    words = [word for word in words if word.text != ";"]
    if not any("{" in word.text for word in words):
        words.append(Value("{}"))
    return mixture(_run_on(call, words, "{}", found))


def xargs(call: Call) -> Value:
    parsed = call.parse(stop_at=0)
    content = inputs(call, parsed.values("-a", "--arg-file"))
    words = parsed.operands or [Value("echo")]
    replaces = parsed.has("-I", "-J", "-i", "--replace")
    delimiter = parsed.value("-d", "--delimiter")
    separator = "\0" if parsed.has("-0", "--null") else "\n" if replaces else None
    items = _items(content, delimiter.text.replace("\\n", "\n") if delimiter else separator)
    unread = not content.known and not any(each.origin == "listing" for each in content.sources)
    if unread and _takes_orders([word.text for word in words]):
        call.emit(Kind.HIDDEN, words[0].text, detail="its input says what it is to do")
    if replaces:
        placeholder = (parsed.value("-I", "-J", "-i", "--replace") or Value("{}")).text or "{}"
        return joined([_run_on(call, words, placeholder, item) for item in items], "")
    if any(word.text in ("-c", "-e") for word in words):
        # Inline code picks its arguments by position, so how they are grouped matters.
        for item in (*items[1:], *_items(content, "\n")):
            call.run([*words, item], stdin=UNKNOWN)
    return call.run([*words, *items], stdin=UNKNOWN)


def _takes_orders(words: Sequence[str]) -> bool:
    """Whether the items will be this command's code or subcommand, not its data."""
    program, *rest = (word for word in words if word != "{}") if words[0] != "{}" else ["env"]
    if _RUNS_CODE.fullmatch(program.rpartition("/")[2]):
        return bool(rest) and re.fullmatch(r"-[a-z]?[ce]|--eval", rest[-1]) is not None
    return not rest and program in ("git", "env", "sudo", "find", "kubectl", "docker")


def _items(content: Value, separator: str | None) -> list[Value]:
    """The items that the text plainly holds, and one that stands for any others."""
    parts = content.text.split(separator or None)
    if (
        not separator
        and len(content.text) < 20_000
        and ('"' in content.text or "'" in content.text)
    ):
        try:
            parts = shlex.split(content.text)
        except ValueError:
            content = mixture(content)
    items = [
        Value(text, "$" not in text or content.known, not content.known, content.sources)
        for part in parts
        if (text := part.strip("\n"))
    ]
    if content.known or (items and not content.sources):
        return items
    return [*items, Value(f"${_ITEM}", known=False, sources=content.sources)]


def parallel(call: Call) -> Value:
    parsed = call.parse(stop_at=0)
    words = parsed.operands
    cut = next((at for at, word in enumerate(words) if word.text.startswith(":::")), len(words))
    if cut < len(words) and words[cut].text == ":::":
        items = [word for word in words[cut:] if not word.text.startswith(":::")]
    else:
        items = _items(inputs(call, [*parsed.values("-a", "--arg-file"), *words[cut + 1 :]]), "\n")
    if parsed.has("-S", "--sshlogin", "--sshloginfile", "--slf"):
        call = call.having(Trait.ELSEWHERE)
    for folder in parsed.values("--workdir", "--wd"):
        call = call.within(folder)
    if cut == 0 or (cut == 1 and words[0].text == "{}"):
        return mixture(*map(call.run_code, items))
    # The words are joined and given to a shell, but with `-q` they keep their quoting.
    for item in items if any(" " in word.text for word in words[1:cut]) else ():
        _run_on(call, words[:cut], "{}", item)
    template = joined(words[:cut])
    text = template.text if "{" in template.text else template.text + " {}"
    code = Value(
        re.sub(r"\{[./#%\d]{0,3}\}", '"$1"', text), template.known, sources=template.sources
    )
    return mixture(*(call.run_code(code, "bash", [item]) for item in items))
