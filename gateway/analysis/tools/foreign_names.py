"""What the name of a tool that guard does not know says that it does."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

from guard_gateway.text.words import word_set


def by_word(groups: dict[str, str]) -> dict[str, str]:
    """Each word of each group, with the group's name."""
    return {word: group for group, words in groups.items() for word in words.split()}


VERBS = by_word(
    {
        "read": "read get cat view open show head tail load fetch describe query check parse"
        " retrieve",
        "list": "list ls tree stat info glob exists find count",
        "search": "search grep",
        "write": "write create save edit append update patch replace insert put touch mkdir set add"
        " modify download export screenshot overwrite chmod chown",
        "move": "move mv rename",
        "copy": "copy cp",
        "delete": "delete del remove rm rmdir unlink trash destroy drop purge truncate deleteall"
        " terminate wipe erase flush flushall flushdb uninstall prune revoke",
        "send": "send post upload attach reply forward share submit comment push",
        "merge": "merge",
        "publish": "publish deploy",
        "run": "run exec execute eval evaluate start",
    }
)
_LOOKS = ("read", "list", "search")
# These are nouns as often as verbs: `deploy_status`, `trash_list`.
_NOUNS_TOO = word_set("deploy publish trash merge")
_REPORTS = word_set("status logs log history details")
_ONLY_VERBS = word_set("get describe check read show retrieve")
_EMPTIES = word_set("clear reset empty")
_STORES = word_set(
    """all data database databases db table tables collection collections bucket index branch trash
    store memory memories graph queue volume"""
)
_WORD = re.compile(r"[A-Z]{2,}(?![a-z])|[A-Z]?[a-z]+")


def words_of(name: str) -> tuple[str, ...]:
    return _words_of(name[:200])


@lru_cache(maxsize=1024)
def _words_of(name: str) -> tuple[str, ...]:
    return tuple(word.lower() for word in _WORD.findall(name))


def verb_of(words: Sequence[str]) -> str:
    """The group in VERBS of the word that says what the tool does, or ""."""
    found = [word for at, word in enumerate(words) if word in VERBS and _is_verb(words, at)]
    if not found:
        return "delete" if _EMPTIES.intersection(words) and _STORES.intersection(words) else ""
    if found[0] in _ONLY_VERBS and "and" not in words:
        return "read"
    # A noun or a server's name may come first: `comment_delete`, `search_delete_index`.
    lists_deletions = found[0] == "list" and words[-1] not in ("delete", "remove")
    if not ({"delete", "remove", "destroy"}.isdisjoint(found) or lists_deletions):
        return "delete"
    verbs = [VERBS[word] for word in found]
    doing = [verb for verb in verbs if verb not in _LOOKS] if "and" in words else []
    return (doing or verbs)[0]


def _is_verb(words: Sequence[str], at: int) -> bool:
    word, rest = words[at], words[at + 1 :]
    if word == "drop":
        return {"drag", "browser", "down"}.isdisjoint(words)
    if word == "merge" and len(rest) > 1 and rest[0] in ("request", "requests"):
        return False
    looks = any(each in _REPORTS or VERBS.get(each) in _LOOKS for each in rest[:1])
    return not (word in _NOUNS_TOO and looks)


def stated_operation(given: Mapping[str, Any]) -> tuple[str, ...]:
    """The words of the argument that chooses among the operations of one tool."""
    stated = (given.get(key) for key in ("method", "action", "operation"))
    return next((words_of(each) for each in stated if isinstance(each, str)), ())
