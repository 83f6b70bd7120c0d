"""`/guard`: which command line the mod runs for it."""

import shlex

_USAGE = """\
/guard                 what is in force
/guard check COMMAND   what guard would say; nothing is run
/guard log             recent decisions
/guard changes         what each call added, changed and deleted
/guard undo [ID]       the plan to reverse a call; add --yes to carry it out
/guard allow ID        the rule that would allow a call; add --yes to write it
/guard model NAME      switch the classifier's model
/guard backend NAME    switch the classifier's provider"""

_KEYS = {"model": "classifier.model", "backend": "classifier.provider"}


def plan(arguments: str, from_person: bool) -> dict[str, str | list[str]]:
    """Either the `words` to give to `guard`, or a `text` to show."""
    match arguments.strip().split(maxsplit=1):
        case [] | ["status"]:
            return {"words": ["status"]}
        case ["log"]:
            return {"words": ["log"]}
        case ["changes" | "undo" as word, *rest]:
            return _of_checkpoints(word, "".join(rest), from_person)
        case ["allow", *rest]:
            return _allow("".join(rest).split(), from_person)
        case ["check", command]:
            return {"words": ["check", "--", command]}
        case [word, value] if word in _KEYS and len(value.split()) == 1 and value[0] != "-":
            if not from_person:
                return {"text": f"Only a person can change guard's {word}."}
            return {"words": ["config", "set", _KEYS[word], value]}
    return {"text": _USAGE}


def _allow(given: list[str], from_person: bool) -> dict[str, str | list[str]]:
    if given in ([], ["--list"]):
        return {"words": ["allow", "--list"]}
    if not from_person:
        return {"text": "Only a person can change what guard allows."}
    # A command has no terminal to ask in.
    is_decided = not {"--yes", "-y", "--revoke"}.isdisjoint(given)
    return {"words": ["allow", *([] if is_decided else ["--dry-run"]), *given]}


def _of_checkpoints(word: str, rest: str, from_person: bool) -> dict[str, str | list[str]]:
    try:
        given = shlex.split(rest)
    except ValueError:
        return {"text": "A quote is not closed."}
    options = given[: given.index("--")] if "--" in given else given
    if word == "changes" or "--list" in options:
        return {"words": [word, *given]}
    if not from_person:
        return {"text": "Only a person can undo a call."}
    # A command has no terminal to ask in.
    if {"--yes", "-y", "--dry-run", "--to"}.isdisjoint(each.partition("=")[0] for each in options):
        return {"words": ["undo", "--dry-run", *given]}
    return {"words": ["undo", *given]}
