"""Secrets with no shape of their own, known by where they stand: after a name, a flag or a user."""

from collections.abc import Iterator
from functools import lru_cache

from guard_gateway.redaction.haystack import Haystack
from guard_gateway.text.patterns import compiled

Span = tuple[str, int, int]

_KEYWORDS = ("pass", "pwd", "_pw", "secret", "token", "key", "auth", "cred", "_pat", "_salt")
_AFTER_KEYWORD = (
    r"(?:word|wd|phrase|string|s|entials?|_base|_data|-data"
    r"|_?(?:prod|production|live|dev|staging|old|new))?_?\d?"
    r"""(?:\\?["'])?\]?(?P<sign>[ \t]{0,24}(?:=>|:=|=(?![=~])|:(?!:)|>)[ \t]{0,24})"""
    r"""(?=[^\s=][^\s]{3})"""
)
_VALUE = (
    r""""(?P<double>[^"\n]{4,2000}+)"|'(?P<single>[^'\n]{4,2000}+)'|"""
    r"""\\"(?P<escaped>[^"\\\n]{4,2000}+)\\"|(?P<bare>[^\s"'`<\\]{4,2000}+)"""
)
_PASSWORD_NAME = r"(?:password|passwd|passphrase|(?:^|_)(?:pg|ssh)?pass|_pwd?)(?:_[a-z]+)?_?\d?$"
_KEY_NAME = (
    r"(?:secret|token|credentials?|(?:^|_)(?:auth|creds|userpass|userpwd)|secret_key_base|key_data|secret_string|_pat|_salt"
    r"|(?:api|access|secret|private|encryption|signing|master|auth|licen[sc]e|account|client"
    r"|app|application|admin|service|role|subscription|shared|session|deploy|consumer)_?key)"
    r"(?:_(?:prod|production|live|dev|staging|old|new))?_?\d?$"
)
# Cursors and public halves look like keys, and an agent needs them to go on.
_HARMLESS_NAME = (
    r"(?:^|_)(?:public|pub|publishable|page|next|prev|previous|continuation|cursor|sync|resume"
    r"|pagination|idempotency|csrf|xsrf|cancel|progress|cache|hashed|example|sample|fake|dummy"
    r"|mock|gpg|site|partition|sort|primary|foreign|lock|change)_|^(?:next|page)token|^old_?pwd"
)
_FILLER = r"(?i)example|x{8}|^0{16}|your[-_]|[-_]here$"
_PLACEHOLDER = (
    r"(?i)example|placeholder|change[-_]?(?:me|this|it)|your[-_ ]|^your|[-_]here$|dummy|redacted"
    r"|sample|replace|insert|fake|xxxx|\*\*\*|\.\.\.|…|•|todo|not[-_]?(?:a[-_]?)?(?:real|set|used)"
    r"|^(?:my|the|some|a|test|new|old|db|dev|user|super|top|very)?[-_]?"
    r"(?:pass(?:w(?:or)?d|phrase)?|pwd|secret|token|(?:api|secret|access)?[-_]?(?:key|token))"
    r"[-_]?(?:pass(?:word)?|value|\d)?$"
    r"|^(?:true|false|none|null|nil|undefined|required|optional|string|default|empty|hidden|test"
    r"|testing|admin|root|guest|postgres|mysql|redis|user|username|foo|bar|foobar|x-oauth-basic)$"
)
_STAND_IN_WORDS = frozenset(
    ["dev", "development", "test", "testing", "local", "demo", "mock", "insecure", "minioadmin"]
)
_COUNTING = "01234567890"
_REFERENCE = (
    r"^\$(?:[A-Za-z_][\w:]*|\d)$|^\$[A-Z_]{3}|\$[{(]|\{\{|\{[\w.\[\]'\"]*\}|%\(|^%\w+%?$|#\{|^<.*>$"
    r"|^\[.*\]$|^\[REDACTED|^(?:~|\.\.?)?/[\w.-]+/|^(?:~|\.\.?)/|^[a-z][a-z0-9+]*://|^[A-Za-z]:\\"
    r"|^(?:env|file|vault|arn|ref|secret):|^ENC[\[(]|^![A-Za-z]+$|^[A-Z]+(?:_[A-Z0-9]+)+$"
    r"|\.(?:pem|key|json|txt|crt|p12|ya?ml|html?|js|py)$"
)
_CODE = (
    r"[(\[{]|[,;)\]}:]$|^[A-Za-z_$][\w$]{0,24}(?:(?:\??\.|->|::)[A-Za-z_$][\w$]{0,30})+!?$|^[&*@!-]"
)

_NOT_A_PASSWORD = (
    r"^[-.*]|[(\[{=,].*[^=]|^v?\d+[.:x-]\d|^\d+[a-zA-Z]{1,3}$|\.[a-z]{1,5}(?::\d+)?$|^[\w.-]+:\d+$"
    r"|^[a-z0-9_.-]+(?:/[\w.-]*)+$|^(?i:(?:sha|aes|rsa|md|utf|base|ed|x|u?int|float|[hre]s|oauth)-?\d+)$"
)

_CELL_OF_CODE = r"^[&*`\\]|[(\[{<]|[,;:]$|^0x|^\d{4}-\d\d-\d\d|^[A-Za-z_]+(?:\.\w+)+$"

# The literals that must be in the text, the kind, and a pattern whose last group is the secret.
_ARGUMENT = r"""["']?((?<=")[^"\n]{4,200}|(?<=')[^'\n]{4,200}|[^\s"'`;|&<>)\\]{4,500})"""
_PLACES = (
    (("://",), "password", r"""://([^\s/:@"'<>]{0,100}+):([^\s/"'<>]{3,300})@[\w\[]"""),
    (("://",), "secret", r"://(?:(?<=http://)|(?<=https://))([\w-]{32,200}+)@\w"),
    (
        ("cookie: ",),
        "cookie",
        r"cookie: (?:[^\n]{0,300}?; )??[\w.-]{0,30}(?:sess|sid|auth|jwt)[\w.-]{0,30}+="
        r"([\w.~+/=%-]{16,4000})",
    ),
    ((":$",), "password-hash", r":(?<=\w:)\$(?:[156y]|2[aby])\$([\w./$=]{30,200}+):\d"),
    (
        ('pass",', 'password",'),
        "password",
        r'"--(?:require|master)?pass(?:word)?",\s{0,40}+"([^"\s]{6,200})"(?=\s{0,40}+[,\]])',
    ),
    (("--requirepass",), "password", r"--requirepass " + _ARGUMENT),
    (("sig=",), "signature", r"sig=(?<=[?&]sig=)([\w%+/=]{40,200})"),
    (
        ("authorization",),
        "authorization",
        r"""authorization\\?["']?\]?[ \t]{0,4}[:=,][ \t]{0,4}\\?["']?"""
        r"(?:(?:bearer|basic|token|bot|apikey|key) {1,4})?([\w.~+/=:-]{8,4000})",
    ),
    (("bearer ",), "authorization", r"bearer ([\w.~+/=-]{20,4000})"),
    (("--pass", "--http-pass"), "password", r"--(?:http-)?pass(?:word|wd|phrase)?[ =]" + _ARGUMENT),
    (
        ("--token", "--api-key", "--secret", "--client-secret", "--access-token", "--auth-token"),
        "secret",
        r"--(?:(?:access-|auth-)?token|api-key|(?:client-)?secret)[ =]" + _ARGUMENT,
    ),
    (("mysql",), "password", r"mysql(?:dump|admin)? [^\n|;&]{0,200}?(?<= )-p" + _ARGUMENT),
    (("mariadb",), "password", r"mariadb(?:-dump)? [^\n|;&]{0,200}?(?<= )-p" + _ARGUMENT),
    (("sshpass",), "password", r"sshpass -p ?" + _ARGUMENT),
    (("redis-cli",), "password", r"redis-cli [^\n|;&]{0,200}?(?<= )-a " + _ARGUMENT),
    ((" login ",), "password", r" login [^\n|;&]{0,200}?(?<= )-p " + _ARGUMENT),
    (
        ("curl ",),
        "password",
        r"""curl [^\n|;&]{0,300}?(?<= )(?:-u|--user) ?["']?([^\s:"']{0,100}):([^\s"'`]{4,300})""",
    ),
    (("machine ",), "password", r"login \S{1,100}\s{1,20}password ([^\s]{4,300})(?![^\r\n])"),
    (
        ("identified by",),
        "password",
        r"(?:user|grant) [^\n]{1,120}? identified by '([^'\n]{4,200})'",
    ),
    (("password '",), "password", r"with (?:login )?(?:encrypted )?password '([^'\n]{4,200})'"),
)
# A match begins with its pattern's literal, other than for these.
_STARTS = {
    'pass",': ('"--',),
    "machine ": ("login ",),
    "identified by": ("user ", "grant "),
    "password '": ("with login ", "with encrypted ", "with password "),
}
LITERALS = (
    *_KEYWORDS,
    *(each for literals, _, _ in _PLACES for each in (*literals, *_STARTS.get(literals[0], ()))),
)


def named_secrets(hay: Haystack) -> Iterator[Span]:
    """The kind, start and end of each."""
    text = hay.text
    for keyword in filter(hay.has, _KEYWORDS):
        yield from _assignments(hay, keyword)
    for literals, kind, pattern in _PLACES:
        if not any(map(hay.has, literals)):
            continue
        for match in hay.matches(compiled(pattern), *_STARTS.get(literals[0], literals)):
            start, end = match.span(match.re.groups)
            same_as_user = match.re.groups == 2 and match[1] == match[2]
            if not same_as_user and _fits_place(kind, text[start:end], match[0]):
                yield kind, start, end


def kind_under(name: str, value: str) -> str | None:
    """The kind of secret that `value` is as the setting `name`, if it is one."""
    kind = _kind_of(name)
    if kind and (_is_login(name, value) or _is_secret(kind, value, bare=False, setting=True)):
        return kind
    return None


def is_secret_name(name: str) -> bool:
    """Whether a setting or a column of this name would hold a secret."""
    return _kind_of(name) is not None


def kind_beside(name: str, value: str) -> str | None:
    """The same for a table, where a description or a type may stand beside such a name too."""
    kind = _kind_of(name)
    if kind is None or not _is_literal(value) or compiled(_CELL_OF_CODE).search(value):
        return None
    if kind == "password":
        return kind if could_be_password(value) or _is_key(value) else None
    is_key = _is_key(value) and not compiled(_NOT_A_PASSWORD).search(value)
    return kind if is_key or (_is_login(name, value) and _is_password(value)) else None


def could_be_password(value: str) -> bool:
    """Whether a word that nothing names is more like a password than a name, path or version."""
    if not 6 <= len(value) <= 300 or compiled(_NOT_A_PASSWORD).search(value):
        return False
    is_name = _is_words(value) and compiled(r"[-_.]").search(value) and not _is_marked(value)
    return not is_name and _is_password(value) and not compiled(_REFERENCE).search(value)


def _is_marked(value: str) -> bool:
    return compiled(r"[!@#$%^&*+?]|\d\d|[a-z]\d[a-z]").search(value) is not None


def is_token(value: str) -> bool:
    """Whether what follows a token's prefix is neither filler nor a name with separators."""
    is_name = value.count("_") + value.count("-") >= 3 and _is_words(value)
    return not is_name and not compiled(_FILLER).search(value)


def is_random(value: str) -> bool:
    """Whether a value is neither filler nor a run of words."""
    return len(set(value)) >= 6 and not compiled(_FILLER).search(value) and not _is_words(value)


def _is_words(value: str) -> bool:
    """Whether this reads as a name in code: `some_name2`, `SomeLongName`, `a-b-c`."""
    parts = compiled(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+").findall(value[:200])
    numbers = sum(part.isdigit() for part in parts)
    letters = [part for part in parts if not part.isdigit()]
    if not letters or numbers > 1 or max(map(len, parts)) > 15:
        return False
    return sum(map(len, letters)) / len(letters) >= 3.4


def _is_literal(value: str) -> bool:
    if len(set(value)) < 3:
        return False
    head = value[:200]
    if compiled(_REFERENCE).search(head) or compiled(_PLACEHOLDER).search(head):
        return False
    return not _is_stand_in(head)


def _is_stand_in(value: str) -> bool:
    """Whether this is plain words that say they are for development: `dev-jwt-secret-123`."""
    words = compiled(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+|[^-_]").findall(value)
    plain = all(
        word in _COUNTING or compiled(r"(?i)(?=.*[aeiouy])[a-z]{2,12}|jwt|db").fullmatch(word)
        for word in words
    )
    return plain and _is_words(value) and not _STAND_IN_WORDS.isdisjoint(map(str.lower, words))


def _is_key(value: str) -> bool:
    return (
        len(value) >= 12
        and compiled(r"[\w.~+/=:|!@#$%^&*()-]+").fullmatch(value) is not None
        and value.isascii()
        and any(map(str.isalpha, value))
        and is_random(value)
        and (len(value) >= 24 or any(map(str.isdigit, value)))
    )


def _is_password(value: str) -> bool:
    """Whether this differs enough from a label or a name to be taken for a password in code."""
    if len(value) < 6 or not value.isascii() or " " in value or "\\" in value:
        return False
    if compiled(r"^\^|\][+*{]|\(\?").search(value):
        return False
    marked = compiled(r"\d|[!@#$%^&*+?]").search(value) is not None
    return (marked and any(map(str.isalpha, value))) or _is_key(value)


def _fits_place(kind: str, value: str, whole: str) -> bool:
    if not _is_literal(value):
        return False
    if kind != "password":
        return _is_key(value) or ("basic " in whole and len(value) % 4 == 0 and is_random(value))
    if whole.startswith('"--') or (whole.startswith("--") and whole[-len(value) - 1] == " "):
        # In help and prose a flag is followed by a word: `--password PASS`, `--password flag`.
        return not value.startswith(("-", "[")) and _is_password(value)
    return not value.startswith(("-", "["))


def _assignments(hay: Haystack, keyword: str) -> Iterator[Span]:
    text, position = hay.text, 0
    for match in hay.matches(compiled(keyword + _AFTER_KEYWORD), keyword):
        if match.start() < position:
            continue
        position = match.end()
        before = text[max(0, match.start() - 60) : match.start()]
        lead = before.rstrip(_NAME_CHARACTERS)
        name = before[len(lead) :] + text[match.start() : match.start("sign")].rstrip("\\\"']")
        kind = _kind_of(name)
        # The token of a README's badge is public, and an ARN only names a secret.
        if (
            kind is None
            or lead.endswith((".svg?", "::"))
            or (name == "secret" and lead.endswith(":"))
            or (value := compiled(_VALUE).match(text, position)) is None
        ):
            continue
        start, end = value.span(value.lastgroup or 0)
        bare = value.lastgroup == "bare"
        if bare and lead[-1:] in ("?", "&", ";"):
            # One field of a query or of a connection string.
            end = start + len(compiled(r"[&;]").split(value[0], 1)[0])
        elif bare and name.isupper():
            end = start + len(value[0].rstrip(";"))
        if match["sign"].strip() == ">" and not (lead[-1:] == "<" and text.startswith("</", end)):
            continue
        # A container's environment is a list of "NAME=value" strings.
        is_listed = bare and name.isupper() and lead[-1:] == text[end : end + 1] == '"'
        setting = is_listed or _is_setting(name, lead, match["sign"], bare, text[end : end + 4])
        is_login = setting and _is_login(name, text[start:end])
        if is_login or _is_secret(kind, text[start:end], bare=bare, setting=setting):
            yield kind, start, end
            position = end
        elif end - start > 100:
            position = end - 40


_NAME_CHARACTERS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"


@lru_cache(maxsize=4096)
def _kind_of(name: str) -> str | None:
    if name in ("key", "keys", "KEY", "pass", "tokens", "PASS", "PWD", "ClientToken"):
        return None
    words = compiled(r"(?<=[a-z0-9])(?=[A-Z])|[- ]").sub("_", name).lower().lstrip("_")
    if compiled(_HARMLESS_NAME).search(words):
        return None
    if compiled(_PASSWORD_NAME).search(words) or name == "Pwd":
        return "password"
    if compiled(_KEY_NAME).search(words) or (name.isupper() and words.endswith("_key")):
        return "secret"
    return None


def _is_setting(name: str, lead: str, sign: str, bare: bool, after: str) -> bool:
    """Whether this is written as an environment or a connection string writes it, not as code."""
    if sign == "=" and lead[-1:] in ("?", "&", ";"):
        return True
    if after.lstrip("\"'")[:1] in (",", ")"):
        return False
    if sign == "=":
        return name.isupper() or (bare and lead[-1:] in ("", "\n"))
    return bare and name.isupper() and sign.strip() == ":"


def _is_login(name: str, value: str) -> bool:
    """Whether this is `user:secret` under a name such as `X_AUTH`, however plain the secret is."""
    pair = compiled(r"([\w.@+-]{1,80}+):([^\s:/(\[{,;][^\s(\[{,;]{2,300}+)").fullmatch(value)
    if pair is None or not compiled(r"(?i)(?:auth|cred(?:ential)?s?|userpass|userpwd)$").search(
        name
    ):
        return False
    is_form = compiled(r"(?i)pass(?:word)?|pwd|\d{1,5}").fullmatch(pair[2]) or "$" in pair[2][0]
    return not is_form and not compiled(_REFERENCE).search(value) and pair[1] != pair[2]


def _is_secret(kind: str, value: str, *, bare: bool, setting: bool) -> bool:
    if not _is_literal(value):
        return False
    if bare and compiled(_CODE).search(value[:200]):
        # A generated key may hold brackets, but it does not begin like a name that is called.
        opens_like_code = compiled(r"[A-Za-z_.]*[(\[{]|[\w.$]+[,;:)\]}]*$").match(value)
        if not setting or opens_like_code or len(value) < 12:
            return False
    if setting and kind == "password":
        return not value.isdigit() or len(value) >= 6
    if setting:
        return _is_key(value) or (len(value) >= 8 and _is_password(value)) or _is_phrase(value)
    if kind == "secret":
        return _is_key(value)
    if bare and value.isidentifier() and _is_words(value):
        # `password = password2` is code; `password: hunter2024` is not.
        return compiled(r"[A-Za-z]+\d{2,}").fullmatch(value) is not None and len(value) >= 8
    return _is_password(value) or _is_phrase(value)


def _is_phrase(value: str) -> bool:
    """Three or more words with hyphens between them, none of which names a setting."""
    if compiled(r"(?i)pass|token|key|field|input|label|error|name").search(value):
        return False
    return compiled(r"[A-Za-z0-9]{2,20}(?:-[A-Za-z0-9]{2,20}){2,9}").fullmatch(value) is not None
