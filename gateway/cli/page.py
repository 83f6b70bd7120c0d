"""Short labelled paragraphs for `setup`, `status` and `doctor`. Colour only repeats the words."""

import os
import textwrap

from guard_gateway.hosts.contract import Problem
from guard_gateway.text.terminal import console, one_line

_WIDEST = 100


class Page:
    """Wraps at the terminal's width, but never inside a path, so that it can be copied."""

    def __init__(self, home: str) -> None:
        self._console = console()
        self._home = home.rstrip(os.sep) + os.sep

    def say(self, text: str = "", style: str = "", *, label: str = "", indent: int = 0) -> None:
        """A paragraph. With a `label`, the style is the label's and the text hangs beside it."""
        lead = " " * indent + label
        if len(self._home) > 1:
            text = f" {text}".replace(f" {self._home}", f" ~{os.sep}")[1:]
        width = max(min(self._console.width, _WIDEST) - len(lead), 20)
        lines = textwrap.wrap(one_line(text), width, break_long_words=False, break_on_hyphens=False)
        self._console.print(lead, style=style or None, end="", soft_wrap=True)
        body = ("\n" + " " * len(lead)).join(lines)
        self._console.print(body, style=None if label else style or None, soft_wrap=True)

    def verbatim(self, line: str, style: str = "") -> None:
        self._console.print(one_line(line), style=style or None, soft_wrap=True)

    def problem(self, problem: Problem, *, with_fix: bool = True) -> None:
        label, style = ("warning  ", "yellow") if problem.warning else ("problem  ", "bold red")
        self.say(problem.what, style, label=label, indent=2)
        if with_fix:
            self.say(problem.fix, "bold", label="fix      ", indent=2)
