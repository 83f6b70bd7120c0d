"""`/guard`: which command line the mod runs for it."""

_USAGE = """\
/guard                 what is in force
/guard check COMMAND   what guard would say; nothing is run
/guard log             recent decisions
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
        case ["check", command]:
            return {"words": ["check", "--", command]}
        case [word, value] if word in _KEYS and len(value.split()) == 1 and value[0] != "-":
            if not from_person:
                return {"text": f"Only a person can change guard's {word}."}
            return {"words": ["config", "set", _KEYS[word], value]}
    return {"text": _USAGE}
