"""Requests that delete something without using the method DELETE."""

import re
from functools import lru_cache

_REQUEST = "a request to delete"
_DELETES = r"(?:delete|destroy|drop|purge|wipe|erase|terminate|truncate)"
_MUTATION = re.compile(r"""(?:^|query\\?["']?\s?[:=]\s?\\?["']?)(?:\s|\\n){0,80}mutation\b""", re.M)
_STRING = re.compile(r'\\"[^"]{0,2000}\\"|(?<=: )"[^"]{0,2000}"')
_FIELD = re.compile(
    rf"\b(?:(?:{_DELETES}|remove(?![A-Z_]\w*(?:Label|Reaction|Assignee|Star)))\w{{0,80}}"
    r"|[a-z]\w{0,80}(?:Delete|Destroy|Purge|Wipe|Terminate|Remove|_delete)\w{0,40})\s{0,9}[({]"
)
_ROUTE = re.compile(
    rf"(?i)[/.:_-]{_DELETES}(?:[_-]?(?:all|many|by_query|batch|v2))?(?:/\w*)?(?:[?#]|$)"
    rf"|[?&](?:action|_method)={_DELETES}"
)
_FIELDS = re.compile(
    rf"(?im)^x-(?:http-)?method(?:-override)?: ?delete|(?:^|&)(?:action|_method)={_DELETES}"
    rf"|^x-amz-target: ?[\w.]+\.{_DELETES}"
)
_SQL = re.compile(
    r"""(?im)(?:^|(?:query|sql|statement|\bq)["']?\s?[:=]\s?["']?)"""
    r"(?:drop (?:table|database|schema|measurement)|truncate table) "
)


def deletion_in(url: str, sent: str) -> str:
    """How a request that is `sent` to `url` deletes something, or "" if it does not say so."""
    if not url.startswith(("http", "$")) and "." not in url.partition("/")[0]:
        return ""
    route = "/" + url.split("://", 1)[-1].partition("/")[2]
    return _deletion_in_body(sent) or (_REQUEST if _ROUTE.search(route) else "")


@lru_cache(maxsize=1)
def _deletion_in_body(sent: str) -> str:
    """One body may go to thousands of URLs, and is read once."""
    mutation = _MUTATION.search(sent)
    if mutation and _FIELD.search(_STRING.sub("", sent[mutation.end() :].partition("{")[2])):
        return "a GraphQL mutation that deletes"
    if _SQL.search(sent):
        return "SQL that drops data"
    return _REQUEST if _FIELDS.search(sent) else ""
