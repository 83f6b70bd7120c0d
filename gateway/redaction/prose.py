"""Secrets that a person gives in a sentence, such as "the db password is …"."""

from collections.abc import Iterator

from guard_gateway.redaction.secret_values import Span, could_be_password
from guard_gateway.text.patterns import compiled
from guard_gateway.text.words import word_set

_HINTS = (
    "pass",
    "pw",
    "pin",
    "secret",
    "token",
    "key",
    "cred",
    "auth",
    "login",
    "log in",
    "contrase",
)
_PASSWORD = r"pass(?:word|wd|phrase|code|wort)|pwd?|pin(?: code)?|mot de passe|contrase.a"
_NOUN = rf"\b(?:(?P<password>{_PASSWORD})|pass|secret|token|key|credentials?|creds|login)s?\b"
_VALUE = (
    r"""(?:(?P<quote>["'`])(?P<quoted>[^\n"'`]{3,200}+)(?P=quote)"""
    r"""|\*{0,2}(?P<bare>[^\s"'`]{3,300}+))"""
)
_OWNER = r"(?: (?:for|of|to|on|in|at|i|we|you)(?: [^\s,;]{1,60}+){1,5}?)??"
_LINK = (
    r"(?P<link>(?:'s| is| are| was| ist| est| es| (?:will|should|must) be| to| as)(?: (?:now|still"
    r"|just|actually|set to|changed to))?:?\s{1,4}| ?(?::|=|->| -)\s{1,4})"
)
_AFTER = (_NOUN + _OWNER + _LINK + _VALUE, _NOUN + r"(?P<link>) " + _VALUE)
_BEFORE = _VALUE + rf" (?P<link>is|as|for) (?:the|my|our|its|your) (?:[\w-]{{1,30}} ){{0,2}}{_NOUN}"
_PAIR = r"\b(?:log ?in|sign in|creds|credentials)\b[^\n]{0,40}? [\w.@-]{2,60}+(?: / |/|:)" + _VALUE
_CODED = r"""(?:\b(?:pw|pass)=|\.(?:auth|login|authenticate)\([^\n,()]{1,80}+, ?)""" + _VALUE
# What is said about a password, where one could stand.
_ORDINARY = word_set("""
    the not now too set still also always never being been only already same wrong right correct
    empty blank null none weak strong long short valid invalid unknown visible secure insecure safe
    sent kept read shown hidden given taken written lost gone known what where which that this
    there here your their its our for from with without and but any all one some something
    optional mandatory necessary different sensitive plain plaintext fine good bad okay new old
    very just either both under over inside below above via use get make see match contain have
    string str text true false part present absent secret private public
""")


def spoken_secrets(text: str, lowered: str) -> Iterator[Span]:
    """The kind, start and end of each. `lowered` is `text` in lower case, at the same offsets."""
    if not any(hint in lowered for hint in _HINTS):
        return
    patterns = [*_AFTER, _PAIR, _CODED]
    if any(link in lowered for link in (" is ", " as ", " for ")):
        patterns.append(r"(?<!\S)" + _BEFORE)
    for pattern in patterns:
        position = 0
        while match := compiled(pattern).search(lowered, position):
            start, end = match.span("quoted" if match["quoted"] else "bare")
            if match["bare"]:
                end = start + len(text[start:end].rstrip(".,;:)?*\\"))
            parts = match.groupdict()
            is_stated = pattern is _AFTER[0] and bool(parts["password"])
            if _is_secret(
                text[start:end], is_stated, bool(match["quoted"]), lowered[end : end + 5]
            ):
                yield "password" if parts.get("password", True) else "secret", start, end
            position = max(start, match.start() + 1) if match.start() < start else match.end()


def _is_secret(value: str, is_stated: bool, quoted: bool, after: str) -> bool:
    """`is_stated`: the sentence says that this is the password, so even a plain word may be."""
    if could_be_password(value):
        return True
    if not is_stated or compiled(r"^[-$<{~/.%]|[\[(]|://|^[A-Z]+(?:_[A-Z]+)+$").search(value):
        return False
    if quoted or not value.replace("-", "").isalpha():
        return len(value) >= 4
    is_ordinary = value.lower() in _ORDINARY or value.endswith(("ed", "ing", "ly", "ble"))
    ends_clause = not after.startswith(" ") or after.startswith((" and", " for", " so ", " but"))
    return len(value) >= 4 and not is_ordinary and (ends_clause or len(value) >= 8)
