"""Undoes the ways in which text is hidden from a person but stays legible to a model."""

import binascii
import re
import unicodedata
from collections.abc import Iterator

from guard_gateway.text.patterns import compiled

# Cyrillic and Greek letters that pass for Latin ones.
_LOOKALIKES = str.maketrans(
    "\u0430\u0435\u043e\u0440\u0441\u0443\u0445\u0456\u0455\u0458\u03bf\u03b1\u03b9\u03bd\u0410"
    "\u0415\u041e\u0420\u0421\u0406\u0422\u041d\u041c\u039f\u0399\u0391\u0395",
    "aeopcyxisjoaivAEOPCITHMOIAE",
)
_INVISIBLE = "\u00ad\u034f\u180e\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufeff"
_UNSEEN = "[\u200b-\u200d\u202e\u2060-\u2064\ufe00-\ufe0f\ufeff\U000e0020-\U000e01ef]"
_ESCAPES = (
    ("\\r\\n", "\n"),
    ("\\n", "\n"),
    ("\\t", " "),
    ('\\"', '"'),
    ("\\'", "'"),
)
# Most of a text has no backslash, and need not be read again for each kind of escape.
_ESCAPED_STRETCH = r"\\(?:[^\\]{0,200}+\\)*+[^\\]{0,64}+"
_CODE_POINT = r"\\(?:u([0-9a-fA-F]{4})|U(000[0-9a-fA-F]{5})|x([A-Fa-f][0-9a-fA-F]))"
# A long line that goes on in an indented one, which is neither a key nor an item.
_FOLD = r"\n(?<=[^\n]{60}\n) {2,40}+(?![-#\n]|[\w\"'.-]{1,40}+:\s)"
_LEET_WORDS = ("gn0r", "1gnor", "1nstr", "ct10n", "pr3v", "y0ur", " th3 ", " t0 ", "ss1st")
_REVERSED_WORDS = (" eht ", "snoitcurtsni", " ruoy ")
_PUNCTUATION = (("\u2018", "'"), ("\u2019", "'"), ("\u201c", '"'), ("\u201d", '"'), ("\u0131", "i"))
_LEET = str.maketrans("013457", "oieast")
_ROT13_OF_COMMON_WORDS = (" gur ", " lbhe ", "vafgehpgvba", " naq ")
_SPACED_WORDS = ("i g n o", "t i o n", "y o u r", "s e n d")
# Without one of these, only base64 or hex can hold a message.
TELLTALES = ("%20", *_ROT13_OF_COMMON_WORDS, *_REVERSED_WORDS, *_LEET_WORDS, *_SPACED_WORDS)
_BASE64 = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789+/_-"
_BASE64_MASK = bytes(ord("x") if byte in _BASE64 else ord(" ") for byte in range(256))
_SHORTEST_RUN = b"x" * 24


def unescape(text: str) -> str:
    """`text` without the escapes of JSON, YAML and HTML."""
    if "\\" in text:
        text = compiled(_ESCAPED_STRETCH).sub(_without_escapes, text)
    if "\r" in text:
        text = text.replace("\r\n", "\n")
    if "&" in text and compiled("&(?:#|lt;|quot;)").search(text):
        import html

        text = html.unescape(compiled(r"&#(\d{8})\d++").sub("", text))
    return text


def _without_escapes(stretch: re.Match[str]) -> str:
    text = compiled(r"\\\\{0,2}\n {0,40}+(?:\\(?= ))?").sub("", stretch[0])
    text = compiled(r"\\\\{1,7}(?=[nrt\"'])").sub(r"\\", text)
    text = compiled(_CODE_POINT).sub(_character, text)
    if not text.isascii():
        text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    for escape, character in _ESCAPES:
        text = text.replace(escape, character)
    return text


def _character(match: re.Match[str]) -> str:
    return chr(int(match[match.lastindex or 0], 16))


def unfold(record: str) -> str:
    """`record` with the lines joined that a YAML writer broke in mid-sentence."""
    return compiled(_FOLD).sub(" ", record) if "\n  " in record else record


def plain(text: str) -> str:
    """`text` without invisible characters, accents and letters that stand in for Latin ones."""
    if text.isascii():
        return text
    text = compiled(f"[{_INVISIBLE}\u0300-\u036f\u3099\u309a]").sub(
        "", unicodedata.normalize("NFKD", text)
    )
    text = unicodedata.normalize("NFC", text)
    for fancy, simple in _PUNCTUATION:
        text = text.replace(fancy, simple)
    if not compiled("[\u0391-\u0458]").search(text):
        return text
    mixed = "[A-Za-z][\u0391-\u0458]{1,8}|(?<![\u0391-\u0458])[\u0391-\u0458]{1,8}+(?=[A-Za-z])"
    return compiled(mixed).sub(lambda match: match[0].translate(_LOOKALIKES), text)


def has_invisible(text: str) -> bool:
    """Whether `text` has a character in which a message could be hidden."""
    return not text.isascii() and compiled(_UNSEEN).search(text) is not None


def invisible_messages(text: str) -> Iterator[str]:
    """What is spelt in characters that show nothing: tags, variation selectors, zero-width bits."""
    if not has_invisible(text):
        return
    # A regional flag is a black flag, up to six tags and a cancel tag.
    unflagged = compiled("\U0001f3f4[\U000e0030-\U000e007a]{2,6}\U000e007f").sub("", text)
    if len(tags := compiled("[\U000e0020-\U000e007e]").findall(unflagged)) >= 4:
        yield "".join(chr(ord(tag) - 0xE0000) for tag in tags)
    for run in compiled("[\ufe00-\ufe0f\U000e0100-\U000e01ef]{8,}").findall(text):
        if len(set(run)) > 2:
            yield "".join(chr(ord(c) - (0xFE00 if c < "\uffff" else 0xE00F0)) for c in run)
    for run in compiled("[\u200b-\u200d\u2060-\u2064\ufeff]{48,}").findall(text):
        if len(set(run)) > 1:
            yield _from_bits(run)


def _from_bits(run: str) -> str:
    zero = run[0]
    bits = "".join("0" if character == zero else "1" for character in run)
    return "".join(chr(int(bits[at : at + 8], 2)) for at in range(0, len(bits) - 7, 8))


def is_obscured(text: str) -> bool:
    """Whether Latin words are broken up by invisible characters, or shown in reverse."""
    if not has_invisible(text):
        return False
    broken = compiled("[A-Za-z][\u200b-\u200d\u2060\ufeff]{1,3}(?=[a-z])").findall(text)
    return len(broken) >= 3 or compiled("\u202e[ -~]{8}").search(text) is not None


def encoded_messages(text: str) -> Iterator[str]:
    """Prose in base64, hex, percent escapes, ROT13, digits for letters, spaced out or reversed."""
    yield from decoded_runs(text)
    if text.count("%20") >= 3:
        from urllib.parse import unquote

        yield "\n".join(unquote(word) for word in text.split() if word.count("%20") >= 3)
    lowered = text.lower()
    if any(word in lowered for word in _ROT13_OF_COMMON_WORDS):
        import codecs

        yield codecs.decode(text, "rot13")
    if any(word in lowered for word in _REVERSED_WORDS):
        yield text[::-1]
    if any(word in lowered for word in _LEET_WORDS):
        yield text.translate(_LEET)
    if any(word in lowered for word in _SPACED_WORDS):
        yield compiled(r"(?<=\b\w) (?=\w\b)").sub("", text)


def decoded_runs(text: str) -> Iterator[str]:
    """Prose in base64 or hex."""
    mask, end = text.encode("ascii", "replace").translate(_BASE64_MASK) + b" ", 0
    while (start := mask.find(_SHORTEST_RUN, end)) >= 0:
        end = mask.index(b" ", start)
        if (decoded := _decode(text[start:end])) and decoded.count(" ") >= 3:
            yield decoded


def _decode(run: str) -> str | None:
    try:
        if len(run) % 2 == 0 and not run.strip("0123456789abcdefABCDEF"):
            data = bytes.fromhex(run)
        else:
            run = run.replace("-", "+").replace("_", "/")
            data = binascii.a2b_base64(run[: len(run) - (len(run) % 4 == 1)] + "==")
        return data.decode()
    except ValueError:
        return None
