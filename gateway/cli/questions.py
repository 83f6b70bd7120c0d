"""The questions of `guard setup`. Only a terminal is ever asked."""

import sys
from collections.abc import Sequence

from guard_gateway.cli.page import Page


class Questions:
    """With `yes`, or with no terminal, every question takes its default."""

    def __init__(self, page: Page, *, yes: bool) -> None:
        self._page = page
        self.asks = not yes and all(each and each.isatty() for each in (sys.stdin, sys.stdout))

    def agree(self, question: str, *, default: bool) -> bool:
        hint = "[Y/n]" if default else "[y/N]"
        return (
            self._answer(f"{question} {hint}", ("yes", "no"), "yes" if default else "no") == "yes"
        )

    def choose(self, question: str, choices: Sequence[tuple[str, str]], default: str) -> str:
        """One of the names in `choices`, which are pairs of a name and its meaning."""
        if not self.asks:
            return default
        names = [name for name, _ in choices]
        self._page.say(question, "bold")
        for number, (name, meaning) in enumerate(choices, 1):
            self._page.say(meaning, label=f"{number}  {name:{max(map(len, names))}}  ", indent=2)
        return self._answer(f"Which? [{default}]", names, default, numbered=True)

    def _answer(
        self, prompt: str, words: Sequence[str], default: str, *, numbered: bool = False
    ) -> str:
        while self.asks:
            try:
                typed = input(f"{prompt} ").strip().lower()
            except EOFError:
                raise KeyboardInterrupt from None
            meant = [
                word
                for number, word in enumerate(words, 1)
                if word.startswith(typed) or (numbered and typed == str(number))
            ]
            if not typed or len(meant) == 1:
                return meant[0] if typed else default
            self._page.say(f"Please answer {' or '.join(words)}.")
        return default
