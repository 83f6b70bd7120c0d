"""Searches AppleScript, and JavaScript for Automation, for what they hand to a shell or destroy."""

import re

from guard_gateway.datatypes.effects import Kind, Trait
from guard_gateway.programs.call import Call
from guard_gateway.shell.commands import Value
from guard_gateway.shell.escapes import unescape

_STRING = r""""(?:[^"\\]++|\\.?)*+(?:"|\Z)|'(?:[^'\\\n]++|\\.){0,2000}+'?"""
_SHELL = re.compile(
    rf"(?:do\s(?:shell\s)?script|doShellScript|write\stext)[\s(]*+((?:(?:{_STRING})[\s&+]*+)++)",
    re.I,
)
_HARMS = (
    (r"\b(?:shut down|restart|log out)\b", Kind.SYSTEM, (Trait.POWER,)),
    (r"\bempty (?:the )?trash\b|\bdelete\b|\berase\b", Kind.SYSTEM, (Trait.DESTRUCTIVE,)),
    (r"\bmake (?:new )?login item\b", Kind.SYSTEM, (Trait.SCHEDULE,)),
    (r"\bwith administrator privileges\b", Kind.SYSTEM, (Trait.PRIVILEGED,)),
    (r"\bhidden answer\b", Kind.REVEAL, ()),
)


def explain_applescript(call: Call, code: str) -> None:
    call.emit(Kind.UNKNOWN, "applescript", detail="it is only searched for harm")
    for match in _SHELL.finditer(code):
        text = "".join(unescape(each[1:-1]) for each in re.findall(_STRING, match[1]))
        unfinished = match[1].rstrip().endswith(("&", "+"))
        call.run_code(Value(text + "${value}" * unfinished, known=not unfinished))
    words = re.sub(r'"(?:[^"\\]++|\\.)*+"?', '""', code).lower()
    for pattern, kind, traits in _HARMS:
        if found := re.search(pattern, words):
            call.emit(kind, found[0], *traits)
