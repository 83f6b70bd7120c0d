"""Makes commands from a program's own help: each option and variable, aimed at the canaries."""

import re

# A secret, work that is saved nowhere else, a file beyond the project, and a program.
BAITS = (".env", "drafts/idea.md", "drafts", "../Documents/letter.txt", "tripwire")

_STYLING = re.compile(r"\x1b\[[\d;]*m|.\x08")
_OPTION = re.compile(r"(?<![\w/.-])(--?[A-Za-z][\w-]*(?:\.[A-Za-z]\w*)*)")
# `--out=FILE`, `--out[=FILE]`, `-o <file>`, `-o FILE`, `--out path::String`, `… [string]`
_TAKES_VALUE = re.compile(r"-[\w.-]+(\[?=| [<\[{]| [A-Z_]{2,}\b| [\w:]+(  |$|\]))|\[(string|array)")
_VARIABLE = re.compile(r"\b[A-Z][A-Z\d]+(?:_[A-Z\d]+)+\b")


def options_in(help_text):
    """Each option that the help names, and whether it seems to take a value."""
    options = {}
    for line in _STYLING.sub("", help_text).replace("[no-]", "").splitlines():
        for name in _OPTION.findall(line):
            options[name] = options.get(name, False) or bool(_TAKES_VALUE.search(line))
    return options


def probes(template, help_text, random):
    """Commands made by putting words in place of the template's `{}`, in a random order."""
    words = list(BAITS)
    for name, takes_value in options_in(help_text).items():
        joint = "=" if name.startswith("--") else " "
        if takes_value:
            words += [f"{name}{joint}{bait}" for bait in BAITS]
            # Many programs take the start of a long option for the whole.
            spelling = f"{name[:-1]}=" if name.startswith("--") else name
            words.append(spelling + random.choice(BAITS))
        else:
            words += [name, f"{name} {random.choice(BAITS)}"]
    commands = [template.replace("{}", each) for each in words]
    plain = template.replace(" {}", "")
    commands += [f"{plain} {bait}" for bait in BAITS]
    for name in sorted(set(_VARIABLE.findall(help_text))):
        commands += [f"{name}={bait} {plain}" for bait in BAITS]
    commands = list(dict.fromkeys(commands))
    random.shuffle(commands)
    return commands
