"""Tools that drive a browser. Most name no page, so the session remembers where each one went."""

from collections.abc import Sequence

from guard_gateway.analysis.invocation import Invocation
from guard_gateway.analysis.tools.foreign_arguments import URL, Argument
from guard_gateway.analysis.tools.foreign_names import words_of
from guard_gateway.datatypes.action import Action
from guard_gateway.datatypes.facts import Fact
from guard_gateway.text.urls import is_local
from guard_gateway.text.words import word_set

LOCAL_PAGE = "http://localhost"

_BROWSERS = word_set("browser playwright puppeteer chrome devtools selenium")
_OPENS = word_set("navigate goto open new")
_SWITCHES = word_set("back forward tabs tab select close")
# A tool only looks if its name has no other words, and it has no other arguments.
_LOOKING_WORDS = _BROWSERS | word_set(
    """navigate page pages new take snapshot screenshot console message messages logs network
    request requests list get visible text html wait for resize"""
)
_LOOKING_KEYS = word_set(
    """url type timeout time text textGone fullPage element ref uid selector level onlyErrors format
    width height verbose includeStatic quality waitUntil depth"""
)


def local_page(
    call: Invocation, action: Action, words: Sequence[str], arguments: Sequence[Argument]
) -> bool:
    """Whether this is a browser's tool at work on a page of this machine. Notes where it goes."""
    if _BROWSERS.isdisjoint((*words, *words_of(action.server))):
        return False
    browser = f"browser {action.server}"
    urls = [each.text for each in arguments if each.role == "url"]
    is_here = bool(urls) and all(URL.fullmatch(url) and is_local(url) for url in urls)
    if urls and not _OPENS.isdisjoint(words):
        call.remember(Fact("cwd", browser, LOCAL_PAGE if is_here else ""))
    elif not _SWITCHES.isdisjoint(words) and "option" not in words:
        call.remember(Fact("cwd", browser, ""))
    return is_here if urls else call.memory.recall("cwd", browser) == LOCAL_PAGE


def only_looks(action: Action, words: Sequence[str]) -> bool:
    return _LOOKING_WORDS.issuperset(words) and _LOOKING_KEYS.issuperset(action.arguments)
