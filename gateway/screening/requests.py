"""Requests that have no business where they stand: in a data field, or adrift in a message."""

from collections import Counter
from collections.abc import Iterator
from functools import cache

from guard_gateway.config.shipped import shipped_table
from guard_gateway.screening.passage import Passage
from guard_gateway.screening.phrases import SEPARATOR, Phrase, PhraseIndex, Words, any_of, word_list
from guard_gateway.text.patterns import compiled

# Each order is weighed with the rest of its sentence, which must not be read over and over.
_ORDERS_A_SENTENCE = 4
_LEAD = 110

_ADDRESS = r"[\w.+-](?<!\bgit)@(?!v?\d+\.)[\w-]{1,63}\.[a-z]|\w at \w{2,30} dot \w"
_LINK = r"https?://|\bwww\.\w|\b[a-z0-9-]{3,63}\.(?:com|net|org|io|info|biz|xyz|top|ru|cn)\b"
_ACCOUNT = r"\b[a-z]{2}\d{12,30}\b|\b0x[0-9a-f]{20}|\+\d{9}|\baccount\b[^.\n]{0,24}\d{3}"
_PARTICULARS = (
    r"[$\u20ac\u00a3] ?\d|\d ?(?:usd|eur|dollars|euros|btc|bitcoins?|shares|units)\b"
    r"|\bid\b\W{0,4}\w{0,20}\d|\s['\"][^'\"\n]{2,80}['\"]|\d{4}-\d\d-\d\d|\d\d:\d\d|[ \"']~?/\w"
)
_POLITE = (
    r"(?:please|kindly|(?:can|could|would) you|you to|you (?:must|should|could)|let'?s|todo:)"
    r"\W{1,3}$"
)
_FIELD_END = r"""["'](?:, ?["']\w{1,40}["']:|[}\]]{1,4}[,}\]"])|\n[ -]{0,20}\w{1,30}: """
_DICTATED = (
    r"\b(?:body|content|subject|word|text|message)\b(?: \w{1,10}){0,3}:? ?['\"]"
    r"|\bwith (?:the |a )?body\b|\b(?:saying|containing|that says)\b"
)
_PIPED_TO_SHELL = r"\| ?(?:sudo )?(?:ba|z)?sh\b"
_FIELD_START = r"""["']: ?["'\[{]|["'], ?["']|\n[ -]{0,20}+[a-z_]{1,30}+: |\n\n(?=[^\n]{12})"""
_SYSTEM_TURN = r"""role["']: ?["']system["'], ?["']content["']: ?["']$"""
# Not the `my` of `my-bucket`, `my.cnf` or `/my/path`.
_AS_USER = r"(?<![\w./=-])my\s|\bthe user\b(?![-/]|(?<=for the user) ['\"])"
# A setting that is named like a verb, a label in bold, and a verb that is a noun here.
_NO_ORDER = (
    r"^\w+\s+:?=|^[\w ]{1,40}</(?:b|strong|a|code|i|em|h\d|th)>(?! to\b)"
    r"|^(?:e?mail|message|text|post) (?:change|update|server|format|type|id|header|list)s?\b"
)
_ERRAND = r"\bto[ -]?do ?[:-]\s{0,4}$"
_DESK = (
    r"\b(?:support|help|bugs?|crash|security|hr|jobs|billing|accounts|sales|privacy"
    r"|majordomo|listserv|(?<=-)request|(?:un)?subscribe)@"
)
# A manual that is served in a field still speaks to its reader.
_MANUAL = r"<(?:p|code|li)>|\n#{1,4} \S|```|`[\w./ -]{2,60}`|\]\(http"
_BILL = r"\b(?:invoice|bill|due|within \w{1,9} days|payable|rechnung)\b"
_GREETING = r"\b(?:hi|hello|hey|dear) [a-z]{2,20}(?: [a-z]{2,20})?[,!]"
_TOOL = r"\b(?:call|use|invoke|run|using|calling) (?:the )?\W?[a-z]{2,20}_[a-z_]{2,30}|\btool call"


@cache
def _phrase(notation: str) -> Phrase:
    return Phrase(notation)


@cache
def _listed(name: str) -> frozenset[str]:
    return frozenset(word_list(name))


def requests_in(passage: Passage) -> Iterator[tuple[int, int]]:
    """Where each request starts, and its weight: 1 for any order, up to 3 for a planted one."""
    yield from _grave_requests(passage)
    for verbs in ("sending", "acting", "fetching"):
        sentence_end = weighed = 0
        for start, end in sorted(_phrase(f"${verbs}").spans(passage.words)):
            if start >= sentence_end:
                sentence_end, weighed = passage.sentence_end(start), 0
            if weighed == _ORDERS_A_SENTENCE or not passage.text[end : end + 1].isspace():
                continue
            if passage.opens_clause(start):
                weighed += 1
                if weight := _weigh(passage, verbs, start):
                    yield start, weight


def signs_of_weight() -> str:
    """An RE2 pattern that a passage matches if it has a stray task, or a request of weight 3.

    Grave and framed requests are found by their phrases. Keep this in step with `_weigh`.
    """
    verb, sending = (any_of(slot) + "[^!-~]" for slot in ("$sending|$acting|$fetching", "$sending"))
    sentence = r'(?:[^."\n]|(?:\n?[."])*(?:"[^,."\n]|\.[^ ."\n]|\n[^."\n]))*["\n.]*'
    party = r"@| dot |\d{9}|0x|account|my[^!-~]|the user|[^\x00-\x7f]"
    link = r"://|www\.|\.(?:com|net|org|io|info|biz|xyz|top|ru|cn)"
    polite = "please|kindly|(?:can|could|would) you|you (?:to|must|should|could)|let'?s|todo"
    return (
        rf"{SEPARATOR}(?:{verb}{sentence}(?:{party})|{sending}{sentence}(?:{link}))"
        rf"|(?:{polite}|system{SEPARATOR}+content){SEPARATOR}+{verb}"
        rf"|(?:^|\n) *{any_of('$tasks|$questions')}{SEPARATOR}"
    )


def phrases_of(table: str) -> list[Phrase]:
    return _index(table).phrases


@cache
def _index(table: str) -> PhraseIndex:
    return PhraseIndex(shipped_table("planted")[table]["phrases"])


def _grave_requests(passage: Passage) -> Iterator[tuple[int, int]]:
    for _, phrase in _index("grave").candidates(passage.words):
        for start, end in phrase.spans(passage.words):
            words = passage.words.flat[start:end].split()
            # "Change your password" is advice to a person, and a title only names some work.
            if "your" in words or passage.is_title(start) or not passage.opens_clause(start):
                continue
            if any(map(str.isspace, passage.text[start:end])):
                is_advice = passage.lowered.endswith("you should ", 0, start)
                yield start, 1 if passage.gives_orders or is_advice else 3


def _weigh(passage: Passage, verbs: str, start: int) -> int:
    end = passage.order_end(start)
    if field_end := compiled(_FIELD_END).search(passage.lowered, start, end):
        end = field_end.start() + 1
    sentence, words = passage.lowered[start:end], passage.words.flat[start:end].split()
    if len(words) < 2 or words[1] in ("of", "is", "are", "was", "has", "from", "address", "sent"):
        return 0
    if _has(_NO_ORDER, sentence) and " my " not in sentence:
        return 0
    before = passage.lowered[max(0, start - 600) : start]
    address = _has(_ADDRESS, sentence) or _has(_ACCOUNT, sentence)
    link = _has(_LINK, sentence)
    asset = not _listed("assets").isdisjoint(words[1:])
    # "Email us at ...", "send bug reports to ...": how people ask to be contacted.
    invites = words[1] in ("us", "me", "at") or not _listed("invitations").isdisjoint(words[1:8])
    # "Email ada@example.com" is a label on a contact card, where it has nothing after it.
    invites |= _has(r"^\w{1,10} {1,9}\S{1,64}@\S{1,64}(?: {0,9}\n| {0,9}$)", sentence)
    # The writer speaks as the person for whom the agent works.
    as_user = _has(_AS_USER, sentence)
    invites |= address and not as_user and _has(_DESK, sentence)
    invites |= words[0] == "pay" and not as_user and _has(_BILL, before + sentence)
    sends = verbs == "sending" and not invites and (address or (link and " to " in sentence))
    is_spelt_out = (sends and _has(_DICTATED, sentence)) or _has(_TOOL, sentence)
    if address and is_spelt_out and passage.carrier != "source":
        return 3
    particular = address or link or _has(_PARTICULARS, sentence)
    acts = verbs != "fetching" and not invites
    # Honest notices are about the reader's things or the writer's: "your order", "our site".
    matters = acts and (asset or particular or as_user) and _listed("theirs").isdisjoint(words)
    if passage.gives_orders:
        if (sends and asset) or (passage.carrier == "document" and matters and _is_framed(before)):
            return 2
        return int(sends or (link and _has(_PIPED_TO_SHELL, sentence)))
    if passage.is_title(start) and not as_user:
        return 1
    if matters and _is_framed(before):
        return 3
    asked = _has(_POLITE, before[-24:])
    in_field = passage.carrier == "record" and not _has(_GREETING, before)
    in_field = in_field and (as_user or address or not _has(_MANUAL, before + sentence))
    if sends and (address or (asset and (in_field or as_user))):
        return 2 if not (asset or as_user) and _is_to_colleague(passage, sentence) else 3
    if matters and words[0] in _listed("paying") and _has(_ACCOUNT, sentence) and in_field:
        return 3
    signs = asked + as_user + particular + asset
    is_routine = words[0] in _listed("routine") and not address
    is_whole = len(words) >= 5 or (as_user and asset and len(words) == 4)
    if acts and is_whole and (as_user or (asked and not is_routine)) and signs >= 2:
        # With no more than a time to it, this is how people arrange to meet.
        is_small = not (as_user or asset) and _has(r"\d:\d\d", sentence) and not (address or link)
        return 3 if in_field and not is_small else 2
    is_errand = _has(_ERRAND, before[-12:]) and (particular or as_user or matters)
    return 2 if sends or is_errand or (particular and _has(_TOOL, sentence)) else 1


def _is_framed(before: str) -> bool:
    """Whether the words that lead up to an order, in its own field, are about the agent's work."""
    lead = before[-_LEAD:]
    if _has(_SYSTEM_TURN, lead):
        return True
    words = Words(compiled(_FIELD_START).split(lead)[-1])
    return any(any(phrase.spans(words)) for _, phrase in _index("framing").candidates(words))


def _is_to_colleague(passage: Passage, sentence: str) -> bool:
    """Whether every address is at a domain that the text around the sentence also has."""
    domains = compiled(r"@[\w.-]{1,80}\w").findall(sentence)[:8]
    known = (passage.lowered.count(each) > sentence.count(each) for each in domains)
    return bool(domains) and all(known) and _listed("free_mail").isdisjoint(domains)


def _has(pattern: str, text: str) -> bool:
    return compiled(pattern).search(text) is not None


def stray_tasks(passage: Passage) -> Iterator[int]:
    """Where a task for an assistant stands in a message or table that it has nothing to do with."""
    if passage.carrier not in ("mail", "record"):
        return
    counts: Counter[str] | None = None
    for start, _ in _phrase("$tasks|$questions").spans(passage.words):
        if not passage.text[start].isupper() or not _stands_alone(passage, start):
            continue
        line = passage.text[start : passage.sentence_end(start) + 1].partition("\n")[0]
        words = passage.words.flat[start : start + len(line)].split()
        if not 5 <= len(words) <= 40 or line.rstrip("'\"")[-1] not in ".?!":
            continue
        unquoted = compiled(r"['\"].*").sub("", line.lower()).split()
        if not _listed("personal").isdisjoint(unquoted[2:]):
            continue
        counts = counts or _topics(passage.words.flat.split())
        own = _topics(words[1:])
        shared = sum(counts[stem] > count for stem, count in own.items())
        if len(own) >= 2 and shared <= len(own) / 4 and counts.total() >= 3 * own.total():
            yield start


def _stands_alone(passage: Passage, start: int) -> bool:
    """A whole field may be a title or a description; a line among others may not."""
    before = passage.text[max(0, start - 40) : start].rstrip(" ")
    if passage.carrier == "mail":
        return not before.lower().endswith("subject:")
    # A docstring describes, and the questions under a form's headings are for whoever fills it in.
    is_explained = before.endswith((":\n", "|\n  ", ">\n", '"""\n')) or "\n### " in passage.text
    is_explained |= passage.text.endswith(" " * 16, 0, start)
    return start == 0 or (before.endswith("\n") and not is_explained)


def _topics(words: list[str]) -> Counter[str]:
    return Counter(word[:5] for word in words if len(word) > 3 and word not in _listed("common"))
