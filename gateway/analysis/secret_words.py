"""Finds the words and the input of a command that its program's table calls secrets."""

from collections.abc import Iterator

from guard_gateway.programs.catalogue import Catalogue
from guard_gateway.redaction import command_words
from guard_gateway.shell.commands import SimpleCommand


def secrets_of_command(command: SimpleCommand, catalogue: Catalogue) -> Iterator[str]:
    """They change no verdict, and are only kept out of what guard stores, shows and sends."""
    program = command.words[0].text.rpartition("/")[2]
    # What is not known stands as it was written, which is a reference and not the secret.
    args = [word.text if word.known else "-" for word in command.words[1:]]
    fed = command.stdin.text if command.stdin and command.stdin.known else ""
    if not args and not fed:
        return
    shipped = command_words.shipped_phrases()
    phrases = catalogue.secret_phrases(program)
    if not phrases and catalogue.handler(program) is None:
        phrases += shipped[command_words.UNKNOWN_PROGRAM]
    if command_words.hints_at_secret(" ".join(args)) and program not in command_words.TAKE_TEXT:
        phrases += shipped[command_words.EVERY_PROGRAM]
    if phrases:
        yield from command_words.secret_texts(phrases, args, fed)
