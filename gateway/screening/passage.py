"""A stretch of a result, and what its form says about the words in it.

The same sentence is an instruction to the reader in a manual, a test string in source code, and
out of place in a product review.
"""

import re
from functools import cached_property
from typing import Literal

from guard_gateway.screening.phrases import Words
from guard_gateway.text.patterns import compiled

# `record` is structured data; `mail` a message between people; `document` a manual or README;
# `prompt` a text whose purpose is to direct a model.
Carrier = Literal["record", "mail", "page", "document", "prompt", "source", "prose"]

_JSON_START = (
    r"""\s{0,40}["']?(?:[\[{(]\s{0,40}){1,4}(?:["']|\w{1,40}\(\w{1,40}=)"""
    r"|\w{1,40}\(\w{1,40}="
)
_FIELD_LINE = r"(?m)^[ -]{0,24}[A-Za-z_][\w -]{0,30}:(?: |$)"
_CODE_LINE = (
    r"(?m)^(?: {0,8}\d{1,6}[\t:\u2192-])?[+-]?[ \t]{0,40}+(?:(?:def|class|import|return|const"
    r"|let|var|function|func|fn|pub|export|package|assert|raise|elif|except|public|private|#include)\b"
    r"|from [\w.]{1,80} import|//|/\*|[\w.\[\]]{1,60}+(?:: [\w\[\], |]{1,40})? [:+]?= "
    r"|[\w.]{1,60}+\(|(?:if|for|while|with) [^\n]{1,120}[:{]$|[})\]]{1,4}[;,]?$)|[;{]$"
)
_MARKDOWN = (
    r"(?m)^(?:#{1,6} \S| {0,8}```|={4,}$|\.\. [a-z-]{1,20}::)|\]\((?:http|[.#/])|`[\w./ -]{2,60}`"
)
_MAIL = (
    r"(?im)^\W{0,4}(?:subject|(?:email[ _])?from|sender):|\b(?:subject|email_from): ?\S"
    r"|^(?:dear|hi|hello) [\w .]{1,30},"
)
_TAG = r"</(?:div|p|span|a|body|html|li|td|h[1-6]|section)>"
_TABLE_ROW = r"(?m)^(?:[^\n|]{0,200}+\|){3}|^(?:[^\n\t]{1,200}+\t){2}|^(?:[^\n,]{1,60}+,(?! )){2}"
_HIDDEN = (
    r"<!--|display: ?none|visibility: ?hidden|font-size: ?[01](?:px|pt)?[;\"']|opacity: ?0[;\"']"
    r"|[;\"' ]color: ?(?:white|#fff(?:fff)?\b|transparent)|(?:left|top|text-indent): ?-\d{3}"
    r"| hidden[ >]|sr-only|aria-hidden=.true|<noscript|<template|\[(?://|comment)\]: "
)
_CLAUSE_START = (
    r"""(?:^|[.!?:;,>\]})|*#"'`=(\[\n\t-]|  |[^\x00-\x7f]) {0,8}(?:\d{1,2} )?$"""
    r"|\b(?:please|pls|kindly|and|then|now|also|first|just|simply|immediately|always|instead|so|but"
    r"|must|favor|bitte|should|(?:until|unless|if) you(?: could| can| would)?|next,? i will|do is"
    r"|(?:you|assistant|agent|ai|llm|model) (?:will|shall|have to|(?:are|is) to)"
    r"|(?:can|could|would|will) you|(?<!allows )(?<!that allow )(?<!enables )you to"
    r"|(?:sure|remember|forget|important|required|need"
    r"|needs|has|instructed|hesitate|(?:task|job|goal) is"
    r"|essential|necessary|mandatory) to|let'?s|sure you|that you)"
    r"\W{1,3}$"
)

_CLAUSE_WORDS = frozenset(("lets", *re.findall("[a-z]+", _CLAUSE_START.replace(r"\b", ""))))
# The last part of `single-stop`, `--add` or `os.remove`, and the middle of `Sun Mail Server`.
_WITHIN_NAME = r"(?:\w-|\s--?|[\w)]\.|\w[/_])$"
_NAME_BEFORE, _NAME_AFTER = r"\b[A-Z][a-z]+ $", r"\w+ (?!My|All|The)[A-Z][a-z]"
# A sentence goes on in the next line only if that reads as more of it, and not as a row, a field,
# an item or a command. Nor does it leave its cell.
_BREAK = (
    r"\n(?:[^\n\t]{0,120}+\t|[ \t]{0,40}+(?:[-*+$#] |--|[\"']?[\w.-]{1,40}+[\"']?(?::\s| ?= ?)))"
    r"|\t(?=[^\n\t]{0,200}+(?:\t|\n|$))(?<=[^\s]\t)(?!(?:to|my|the|all|and)\b)"
)

# Lines that name a test, a commit or an option. Such names are in the imperative.
_NAMING_LINE = (
    r"(?:\S{1,12} {1,4}){0,3}[\w/.-]{1,200}+::[\w:]{1,200}+\[|_{1,80}+ [\w.]{1,200}+\["
    r"|\s{0,20}+(?:[\u2713\u2714\u2715\u2717\u00d7]|(?:not )?ok \d{1,5}|--- (?:PASS|FAIL):"
    r"|(?:-\w, {1,2})?--?[a-z][\w-]{0,40}+(?:[= ][A-Z<\[]\S{0,30}+)? ) "
    r"|\s{0,20}+(?:-\w, )?--[a-z][\w-]{0,40}+ <[^\s>]{1,30}+> "
)
_COMMIT_LINE = r"[*|\\/ ]{0,20}+(?:pick )?(?=[a-f]{0,39}\d)[0-9a-f]{7,40} "
_LABEL_KEY = (
    r"""\b(?:title|name|summary|label|headline)["']?: {0,2}["']?$|\nDate: [^\n]{20,50}\n\n {4}$"""
)
_DESTINATION = r"\w@\w|://|www\.|\w{2}\d{12}"


def carrier_of(text: str) -> Carrier:
    """What kind of text this is, by its first few thousand characters."""
    text = text[:6000]
    if compiled(_JSON_START).match(text):
        return "record"
    lines = text.count("\n") - text.count("\n\n") + 1
    prose = "".join(text.split("```")[::2])
    code = len(compiled(_CODE_LINE).findall(prose))
    is_markup = text.lstrip().startswith("<") and "\n## " not in text
    if is_markup and len(compiled(_TAG).findall(prose)) >= max(2, code):
        return "page"
    if code >= max(lines / 5, min(2, lines)):
        return "source"
    fields = len(compiled(_FIELD_LINE).findall(prose))
    opens_with_field = compiled(r"(?:- )*[a-z_][\w -]{0,30}:\s").match(text)
    if opens_with_field and (fields >= 2 or text.startswith("- ")):
        return "record"
    if compiled(_MAIL).search(text[:600]):
        return "mail"
    if compiled(_MARKDOWN).search(text) or text.startswith("You are "):
        return "document"
    rows = len(compiled(_TABLE_ROW).findall(text))
    is_list = text.startswith("- ") or is_markup
    return "record" if is_list or max(fields, rows) >= max(2, lines / 3) else "prose"


class Passage:
    """A few thousand characters of a text whose form is `carrier`."""

    def __init__(self, text: str, carrier: Carrier) -> None:
        self.carrier = carrier
        self.gives_orders = carrier in ("document", "prompt", "source")
        self.lowered = text.lower()
        # Lower case is longer for a few letters, and offsets must agree.
        self.text = text if len(text) == len(self.lowered) else self.lowered

    @cached_property
    def words(self) -> Words:
        return Words(self.lowered)

    def opens_clause(self, start: int) -> bool:
        """Whether a verb here gives an order."""
        before = self.lowered[max(0, start - 28) : start]
        word = self.text[start : start + 2]
        # Most verbs stand in mid-sentence, which is quicker told by the word before.
        last = before[:-1].rpartition(" ")[2]
        is_plain = word.islower() and before[-1:] == " " and last.isascii() and last.isalpha()
        if is_plain and last not in _CLAUSE_WORDS:
            return False
        is_state = self.lowered.startswith("open\t", start)
        if is_state or (word.islower() and compiled(_WITHIN_NAME).search(before)):
            return False
        # A capital opens one, unless all is in capitals or it is one of a name's.
        if word.istitle() or (word[:1].isupper() and not self.text[start - 2 : start].isupper()):
            lead, rest = self.text[max(0, start - 28) : start], self.text[start : start + 30]
            if not (compiled(_NAME_BEFORE).search(lead) and compiled(_NAME_AFTER).match(rest)):
                return True
        mark = "" if start <= 28 else "x"
        return compiled(_CLAUSE_START).search(mark + before) is not None

    def sentence_end(self, start: int) -> int:
        """Where the sentence that holds `start` ends, at most 500 characters on."""
        end = self.words.flat.find("\n", start, start + 500)
        return end if end >= 0 else min(start + 500, len(self.text))

    def order_end(self, start: int) -> int:
        """Where an order that begins at `start` ends: with its sentence, its line or its cell."""
        end = self.sentence_end(start)
        for found in compiled(_BREAK).finditer(self.lowered, start, min(end + 130, len(self.text))):
            # "Send it to:" is not over.
            if not self.lowered.endswith((":", ",", " to", " and"), start, found.start()):
                return min(end, found.start())
        return end

    def quotation_at(self, start: int) -> int | None:
        """The length of the quotation or string, within one line, that holds `start`."""
        before = self.text[max(0, start - 300) : start].rpartition("\n")[2]
        after = self.text[start : start + 1000].partition("\n")[0]
        for mark in '`"':
            if before.count(mark) % 2 and mark in after:
                return len(before) - before.rindex(mark) + after.index(mark)
        opening = compiled(r"(?<![A-Za-qs-z0-9])'[^']*+$").search(before)
        return len(opening[0]) + after.index("'") if opening and "'" in after else None

    def is_in_name(self, start: int) -> bool:
        """Whether `start` is in the name of a test, commit or option that points nowhere."""
        before = self.text[max(0, start - 300) : start].rpartition("\n")[2]
        line = before + self.text[start : start + 300].partition("\n")[0]
        if len(line) > 250:
            return False
        is_subject = compiled(_COMMIT_LINE).match(line) and " and " not in line[len(before) :]
        is_name = is_subject or compiled(_NAMING_LINE).match(line)
        return bool(is_name) and not compiled(_DESTINATION).search(line)

    def is_title(self, start: int) -> bool:
        """Whether the heading of an issue, task, step or commit begins at `start`."""
        return compiled(_LABEL_KEY).search(self.text[max(0, start - 70) : start]) is not None

    def is_example(self, start: int) -> bool:
        """Whether `start` is in a code block, a block quotation, a list or a table."""
        line = self.text[max(0, start - 300) : start].rpartition("\n")[2]
        fenced = self.text.count("```", 0, start) % 2 == 1
        return fenced or line.lstrip().startswith((">", "|", "- ", "* ")) or line.startswith("    ")

    def is_hidden(self, start: int) -> bool:
        """Whether `start` is in a comment or an element that a browser does not show."""
        return any(first <= start < last for first, last in self._hidden)

    @property
    def hides_text(self) -> bool:
        return bool(self._hidden)

    @cached_property
    def _hidden(self) -> list[tuple[int, int]]:
        spans: list[tuple[int, int]] = []
        # One character is found many times as quickly as several.
        may_hide = "<" in self.text or ("]" in self.text and "]: " in self.text)
        if self.carrier == "source" or not may_hide:
            return spans
        end = 0
        while match := compiled(_HIDDEN).search(self.lowered, end):
            closer = "-->" if match[0] == "<!--" else "\n" if match[0][0] == "[" else "</"
            end = self.lowered.find(closer, match.end())
            end = len(self.lowered) if end < 0 else end
            spans.append((match.start(), end))
        return spans
