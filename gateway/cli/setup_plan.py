"""All that one run of `guard setup` will change: shown first, then carried out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from guard_gateway.cli.checkup import Checkup
from guard_gateway.cli.installation import link_path
from guard_gateway.cli.page import Page
from guard_gateway.config.errors import GuardError
from guard_gateway.datatypes.failure import describe
from guard_gateway.hosts import writing
from guard_gateway.hosts.contract import FileEdit, Problem
from guard_gateway.hosts.jsonc import read_bytes
from guard_gateway.redaction.secrets import redact
from guard_gateway.text.line_changes import changed_lines

# Edits are worked out again when they are written: a host may save its files during a question.
Step = Callable[[], Sequence[FileEdit]]


@dataclass
class SetupPlan:
    """A step that fails is reported, and does not keep the others from being taken.

    Attributes:
        steps: Each under the name of what it is for.
        link: Where the link on the user's PATH is to point.
        unlink: That link is to go.
        failed: The steps that could not be taken.
    """

    checkup: Checkup
    steps: dict[str, Step] = field(default_factory=dict)
    keys: dict[str, Any] = field(default_factory=dict)
    link: Path | None = None
    unlink: bool = False
    failed: set[str] = field(default_factory=set)

    def show(self, page: Page, *, in_full: bool) -> bool:
        """Print the changes, and tell whether there are any."""
        folders, link = self.checkup.folders, link_path(self.checkup.caller)
        edits = self._each_step(writing.pending, page)
        if not (edits or self.keys or self.link or self.unlink):
            return False
        page.say("Changes", "bold")
        for edit in edits:
            _show_edit(edit, page, in_full=in_full)
            _show_note(edit.note, page)
        if self.keys:
            pairs = (f"{key} = {_as_toml(value)}" for key, value in self.keys.items())
            page.say(f"{', '.join(pairs)} in {folders.config_file}", label="set      ", indent=2)
        if self.link:
            page.say(f"{link} to {self.link}", label="link     ", indent=2)
        if self.unlink:
            page.say(str(link), label="delete   ", indent=2)
        if any(edit.content and edit.path.exists() for edit in edits):
            page.say(f"Backups go to {writing.backups(folders)}", indent=2)
        return True

    def carry_out(self, page: Page) -> None:
        folders = self.checkup.folders
        if self.keys:
            from guard_gateway.config.editing import set_keys

            set_keys(folders, self.keys)
        self._each_step(writing.apply, page)
        if self.link or (self.unlink and not self.failed):
            link = link_path(self.checkup.caller)
            try:
                writing.link(link, self.link, folders)
            except OSError as error:
                what = f"{link} cannot be changed ({error.strerror})."
                page.problem(Problem(what, "guard works without the link.", warning=True))

    def _each_step(self, act: Callable[..., list[FileEdit]], page: Page) -> list[FileEdit]:
        edits: list[FileEdit] = []
        for name, step in self.steps.items():
            try:
                edits += () if name in self.failed else act(step(), self.checkup.folders)
            except Exception as error:
                self.failed.add(name)
                cause = str(error) if isinstance(error, GuardError | OSError) else describe(error)
                page.say(f"{name} is left alone", "bold")
                page.problem(Problem(cause, ""), with_fix=False)
        return list(dict.fromkeys(edits))  # Two hosts may share a file.


def _as_toml(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else f'"{value}"'


def _show_note(note: str, page: Page) -> None:
    for number, line in enumerate(note.splitlines()):
        if number:
            page.verbatim(f"      {line}")
        else:
            page.say(line, indent=4)


def _show_edit(edit: FileEdit, page: Page, *, in_full: bool) -> None:
    before = read_bytes(edit.path)
    if before is None or edit.content is None:
        page.say(str(edit.path), label="create   " if before is None else "delete   ", indent=2)
        return
    old, new = (each.decode(errors="replace").splitlines() for each in (before, edit.content))
    lines = list(changed_lines(old, new))
    added = sum(line[0] == "+" for line in lines)
    page.say(f"{edit.path} (+{added} -{len(lines) - added} lines)", label="change   ", indent=2)
    for line in lines if in_full else ():
        page.verbatim(f"    {redact(line)}", "green" if line[0] == "+" else "red")
