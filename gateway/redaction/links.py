"""Links that are themselves a key: webhooks, and signed links to files."""

from collections.abc import Iterator

from guard_gateway.redaction.haystack import Haystack
from guard_gateway.redaction.secret_values import Span, is_random
from guard_gateway.text.patterns import compiled

LITERALS = ("hook",)

_LINK_END = r"""(?:[^\s"'`<>\\)\]]++|\\u0026){0,200}+"""
_HOOK = r"""hook(?:(?:s|b2|-trigger)?[./]|(?:_?ur[il])?["']? ?[:=] ?["']?https://)"""
_SIGNATURE = r"(?:[?&;]|\\u0026)(?:x-(?:amz|goog|oss)-signature|signature|sig)=[^&\s]{16}"
# These sign one request for one object, and none of their fields is of use without a secret key.
_ONE_OBJECT = r"[?&;6](?:x-(?:amz|goog|oss)-expires|expires)=\d"
_SIGNING_FIELD = r"(?:x-(?:amz|goog|oss)-[a-z-]{1,20}|awsaccesskeyid|signature)=$"
_LONGEST_LINK = 8000


def webhook_secrets(hay: Haystack) -> Iterator[Span]:
    """The random part of the path of a link that has `hook` in its name, whatever the service."""
    end = 0
    for match in hay.matches(compiled(_HOOK), *LITERALS) if hay.has(*LITERALS) else ():
        if match.start() >= end:
            start, end = _link_around(hay.lowered, match.end())
            yield from _path_key(hay.text, start, end)


def _path_key(text: str, start: int, end: int) -> Iterator[Span]:
    link = text[start:end].partition("?")[0].partition("#")[0].rstrip(".,;")
    # A commit's or a page's id in a link to source code or a manual is no key.
    if compiled(r"/(?:blob|tree|commits?|raw|docs?|wiki)/|raw\.github").search(link):
        return
    for part in compiled(r"(?<=[^/]/)[\w@=-]{20,}+(?![^/])").finditer(link):
        if is_random(part[0]) and any(map(str.isdigit, part[0])) and _is_unworded(part[0]):
            yield "webhook", start + part.start(), start + len(link)
            return


def _is_unworded(part: str) -> bool:
    """Unlike the title of an article, as in `using-hooks-in-2024-9f2c41d07a`."""
    return sum(word.isalpha() and word.islower() for word in part.split("-")) < 3


def _link_around(lowered: str, at: int) -> tuple[int, int]:
    """The span of the web link that holds the offset `at`; an empty one if none does."""
    start = max(lowered.rfind(s, max(0, at - 2000), at) for s in ("https://", "http://"))
    link = compiled(_LINK_END).match(lowered, start, start + _LONGEST_LINK) if start >= 0 else None
    return link.span() if link and link.end() >= at else (at, at)


def with_whole_links(lowered: str, found: list[Span]) -> Iterator[Span]:
    """`found`, such that no signed link loses a field: it is left alone, or goes whole."""
    start = end = 0
    for kind, first, last in found:
        if first >= end:
            start, end = _link_around(lowered, first) if lowered[first - 1] == "=" else (0, 0)
        query = lowered.find("?", start, end)
        if not 0 <= query < first < end or not compiled(_SIGNATURE).search(lowered, query, end):
            yield kind, first, last
        elif not (
            compiled(_ONE_OBJECT).search(lowered, query, end)
            and compiled(_SIGNING_FIELD).search(lowered, max(0, first - 40), first)
        ):
            yield "signed-link", start, end


def signatures(lowered: str) -> Iterator[Span]:
    """The signature of each signed link, which an agent may use but no record should hold."""
    if "signature=" in lowered:
        for match in compiled(r"signature=(?<=[?&;6-]signature=)([\w%+/=~-]{16,2000}+)").finditer(
            lowered
        ):
            yield "signature", *match.span(1)
