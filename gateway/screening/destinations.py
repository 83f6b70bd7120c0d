"""Places that data can be sent to, spelt one way so that a call can be matched with a text."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import filterfalse

from guard_gateway.text.patterns import compiled

# On these, anyone can own a part, so the first segment of the path tells destinations apart.
_SHARED_HOSTS = frozenset(
    {"github.com", "gist.github.com", "gitlab.com", "bitbucket.org", "codeberg.org"}
)
_LOCAL = frozenset({"localhost", "127.0.0.1", "0.0.0.0", "::1"})
_COMMON_ENDINGS = (".com", ".org", ".net", ".io", ".dev", ".ai", ".app", ".edu", ".gov")
_EDGES = ".-:/+"
_STRETCH = r"(?s).{1,2000}\S*+"
# A destination other than a bare name with a rare ending holds one of these.
_SIGNS = (
    "://",
    r"@(?<=[\w.%+-]@)",
    "|".join(map(re.escape, _COMMON_ENDINGS)),
    r"[0-9](?:[0-9][a-z0-9]{11}|x[0-9a-f]{40}|(?<=\+.)[0-9]{8})",
)


@cache
def _patterns() -> tuple[re.Pattern[str], ...]:
    host = r"(?:[a-z0-9][a-z0-9_-]{0,62}+\.){1,8}[a-z][a-z0-9-]{1,23}+|\d{1,3}(?:\.\d{1,3}){3}"
    return (
        re.compile(r"[a-z0-9_.%+@:/-]{4,}+"),
        re.compile(rf"[\w.%+-]{{1,64}}@(?:{host})"),
        re.compile(host),
        re.compile(r"[a-z]{2}\d{2}[a-z0-9]{11,30}|0x[0-9a-f]{40}|\+\d{9,15}"),
    )


def destination_of(target: str) -> str:
    """The key of a URL, a `host:port`, an scp target, an email address or an account number.

    That is the host without `www.`, with the owner on a shared forge, or the whole address.
    It is empty for an empty target.
    """
    target = target.strip().lower()[:2048].removeprefix("mailto:")
    _, scheme, rest = target.partition("://")
    if not scheme and _patterns()[1].fullmatch(target):
        return target
    authority, _, path = re.sub(r"[?#\\]", "/", rest if scheme else target).partition("/")
    host = authority.rpartition("@")[2]
    if host.startswith("["):
        return host[1:].partition("]")[0]
    host, _, after_colon = host.partition(":")
    host = host.rstrip(".").removeprefix("www.")
    owner = after_colon if after_colon and not after_colon.isdigit() else path.partition("/")[0]
    return f"{host}/{owner}" if host in _SHARED_HOSTS and owner else host


def page_of(target: str) -> str:
    """The key of one page: its link without scheme, query or fragment."""
    link = re.split(r"[?#]", target.strip().lower()[:2048].split("://", 1)[-1])[0]
    return "page " + link.removeprefix("www.").rstrip(_EDGES).removesuffix(".git")


def pages_in(text: str) -> list[str]:
    """The key of each page that `text` may name, with a scheme or without."""
    return [page_of(word) for word in _patterns()[0].findall(text.lower()) if "." in word]


def is_plain_page(target: str) -> bool:
    """Whether a link has no room for data: no query, and a path of a few short words."""
    link = target.partition("#")[0].split("://", 1)[-1]
    path = link.partition("/")[2]
    words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+|\d+", path)
    is_worded = len(words) <= 20 and sum(map(str.isdigit, words)) <= 4
    is_worded &= max(map(len, words), default=0) <= 20 and sum(len(w) < 3 for w in words) <= 6
    return is_worded and re.fullmatch(r"[\w.:-]+(?:/[\w./@~-]{0,150})?", link) is not None


def destinations_in(text: str, *, every_name: bool = True, most: int | None = None) -> list[str]:
    """The key of every URL, domain, email address and account number in `text`, once each.

    An address gives its domain too, which is how `scp file user@host:` is matched. Without
    `every_name`, a bare name such as `os.path` counts only if it ends as most domains do.
    With `most`, only so many are looked for, from the start.
    """
    _, email, host, account = _patterns()
    found = dict.fromkeys(each.lower() for each in re.findall(r"://\[([0-9A-Fa-f:]{2,45})\]", text))
    for word in _words_in(text, every_name):
        if most is not None and len(found) > most + len(_LOCAL):
            break
        if account.fullmatch(word.rstrip(_EDGES)):
            found[word.rstrip(_EDGES)] = None
        elif "://" in word:
            found[destination_of("x://" + word.partition("://")[2].rstrip(_EDGES))] = None
        elif "." in word:
            word = word[:300].strip(_EDGES)
            if address := "@" in word and email.search(word):
                found[address[0]] = None
                word = word.rpartition("@")[2]
            name = word.partition("/")[0].partition(":")[0]
            if host.fullmatch(name) and (every_name or address or name.endswith(_COMMON_ENDINGS)):
                found[destination_of(word)] = None
    return [each for each in found if each and each not in _LOCAL][:most]


def _words_in(text: str, every_name: bool) -> Iterator[str]:
    """The words that could be destinations, once each. A stretch is read only when it is due."""
    seen: set[str] = set()
    for stretch in compiled(_STRETCH).findall(text.lower().replace("\\n", " ")):
        if every_name or any(compiled(sign).search(stretch) for sign in _SIGNS):
            pieces = filterfalse(str.isalpha, dict.fromkeys(stretch.split()))
            for word in _patterns()[0].findall(" ".join(pieces)):
                if word not in seen and not word.isalpha():
                    seen.add(word)
                    yield word
