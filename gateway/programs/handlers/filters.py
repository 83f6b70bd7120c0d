"""Programs that turn their input into other text. Literal input gives literal output."""

import re
import string

from guard_gateway.datatypes.effects import Source, Trait
from guard_gateway.programs.call import Call
from guard_gateway.programs.handlers.streams import (
    computed,
    inputs,
    mixture,
    scrambled,
    selection,
    without_values,
)
from guard_gateway.shell.commands import UNKNOWN, Value
from guard_gateway.shell.escapes import unescape
from guard_gateway.text.patterns import lazy_pattern

_JQ_ENVIRONMENT = lazy_pattern(r"(?:\$ENV|(?<![\w.$\"])(?:str)?env)\b(?:[.(](\w+))?")
_JQ_LOAD = lazy_pattern(r'\bload\w{0,9}\("([^"]{1,500})"')
_CLASSES = {"lower": "a-z", "upper": "A-Z", "digit": "0-9", "space": " \t\n\r", "blank": " \t"}
_RANGE = lazy_pattern(r"(.)-(.)")
_FIELDS = lazy_pattern(r"(\d{0,6})(-?)(\d{0,6})")


def cat(call: Call) -> Value:
    parsed = call.parse()
    content = inputs(call, parsed.operands)
    if parsed.options:
        return mixture(content)
    return content


def manual(call: Call) -> None:
    """`man`, to which a page with a slash in its name is a file."""
    parsed = call.parse()
    for page in parsed.operands:
        if "/" in page.text or parsed.has("-l", "--local-file"):
            call.read(page)


def envsubst(call: Call) -> Value:
    content = call.stdin or UNKNOWN
    names = re.findall(r"\$\{?(\w+)", content.text)
    return mixture(content, Value("", sources=frozenset(Source("variable", n) for n in names)))


def rev(call: Call) -> Value:
    content = inputs(call, call.parse().operands)
    return scrambled(computed(content, lambda text: "\n".join(s[::-1] for s in text.split("\n"))))


def tr(call: Call) -> Value:
    parsed = call.parse()
    content = call.stdin or UNKNOWN
    sets = [_characters(each.text) for each in parsed.operands]
    if all(set(each) <= set(string.whitespace + "\0") for each in sets) and not content.known:
        return selection(content)
    plain = all(each.known for each in parsed.operands) and not parsed.has("-c", "-C", "-s")
    if plain and len(sets) == 1 and parsed.has("-d", "--delete"):
        return computed(content, lambda text: text.translate(dict.fromkeys(map(ord, sets[0]))))
    if plain and len(sets) == 2 and sets[1] and not parsed.options:
        table = str.maketrans(sets[0], sets[1].ljust(len(sets[0]), sets[1][-1])[: len(sets[0])])
        result = computed(content, lambda text: text.translate(table))
        cipher = len(sets[0]) >= 26 and sets[0].lower() != sets[1].lower()
        return scrambled(result) if cipher else result
    return _garbled(content)


def _garbled(content: Value) -> Value:
    """Literal text after a change that was not followed, which is as good as encoded."""
    return scrambled(mixture(content), "a filter") if content.known else mixture(content)


def _characters(spec: str) -> str:
    for name, members in _CLASSES.items():
        spec = spec.replace(f"[:{name}:]", members)

    def spelt_out(span: re.Match[str]) -> str:
        return "".join(map(chr, range(ord(span[1]), min(ord(span[2]), 255) + 1)))

    return _RANGE.sub(spelt_out, unescape(spec[:500], "printf"))


def cut(call: Call) -> Value:
    parsed = call.parse()
    delimiter = parsed.value("-d", "--delimiter") or Value("\t")
    fields = parsed.value("-f", "--fields")
    first = (
        delimiter.text == "=" and fields and fields.text == "1" and not parsed.has("--complement")
    )
    content = without_values(call, parsed.operands) if first else inputs(call, parsed.operands)
    chosen = fields or parsed.value("-c", "--characters", "-b", "--bytes")
    span = _FIELDS.fullmatch(chosen.text) if chosen else None
    if not span or not delimiter.text or parsed.has("--complement", "--output-delimiter"):
        return _garbled(content)
    start = int(span[1] or 1) - 1
    kept = slice(start, int(span[3]) if span[3] else None if span[2] else start + 1)

    def piece(line: str) -> str:
        if fields is None:
            return line[kept]
        parts = line.split(delimiter.text)
        return delimiter.text.join(parts[kept]) if len(parts) > 1 else line

    return computed(content, lambda text: "\n".join(map(piece, text.split("\n"))))


def base(call: Call) -> Value:
    """`base64`, `base32` and `basenc`. On macOS, `-i FILE` names the input."""
    parsed = call.parse()
    content = inputs(call, [*parsed.values("--input"), *parsed.operands])
    named = [option.name[2:] for option in parsed.options if option.name.startswith("--base")]
    scheme = (named or [call.program.lstrip("g")])[0]
    decodes = parsed.has("-d", "-D", "--decode")
    result = decoded(content, scheme) if decodes else encoded(content, scheme)
    for path in parsed.values("-o", "--output"):
        call.write(path, result, Trait.REPLACE)
    return result


def encoded(content: Value, scheme: str) -> Value:
    from base64 import b64encode

    if scheme != "base64":
        return mixture(content)
    return computed(content, lambda text: b64encode(text.encode(errors="replace")).decode() + "\n")


def decoded(content: Value, scheme: str) -> Value:
    """`content` decoded from base64, base32 or base16, if it is literal and gives text."""
    import base64

    def decode(text: str) -> str | None:
        packed = "".join(text.split())
        try:
            if scheme.startswith("base64"):
                data = base64.b64decode(packed.replace("-", "+").replace("_", "/") + "==")
            elif scheme == "base32":
                data = base64.b32decode(packed)
            else:
                data = bytes.fromhex(packed.replace("0x", ""))
            return data.decode()
        except ValueError:
            return None

    return scrambled(computed(content, decode))


def xxd(call: Call) -> Value:
    parsed = call.parse()
    content = inputs(call, parsed.operands[:1])
    result = decoded(content, "base16") if parsed.has("-r", "-revert") else mixture(content)
    for path in parsed.operands[1:]:
        call.write(path, result, Trait.REPLACE)
    return result


def jq(call: Call) -> Value:
    """`jq` and `yq`, whose filters can read the environment and other files."""
    parsed = call.parse()
    operands = parsed.operands
    if operands and operands[0].text in ("e", "eval", "ea", "eval-all"):
        operands = operands[1:]
    only_file = len(operands) == 1 and call.program == "yq" and call.stdin is None
    script = (
        "" if parsed.has("-f", "--from-file") or only_file or not operands else operands[0].text
    )
    files = operands[1:] if script else operands
    files = [] if parsed.has("--args", "--jsonargs") else files
    if parsed.has("-i", "--inplace", "--in-place"):
        for path in files:
            call.write(path, Value(script, known=False, sources=operands[0].sources))
        return Value("")
    names_only = script.strip() in ("keys", "keys[]", "length", "type", "empty")
    taken = [inputs(call, files, *([Trait.USED] if names_only else []))]
    taken += parsed.values("--arg", "--argjson")
    taken += map(call.read, parsed.values("--slurpfile", "--rawfile")[1::2])
    taken += map(call.read, parsed.values("-f", "--from-file"))
    taken += [call.read(Value(path)) for path in _JQ_LOAD.findall(script)]
    for name in _JQ_ENVIRONMENT.findall(script):
        source = Source("variable", name) if name else Source("environment")
        taken.append(Value("", sources=frozenset({source})))
    return mixture() if names_only else mixture(*taken)
