"""A progress bar on stderr, where that is a terminal."""

from collections.abc import Callable, Iterable, Iterator, Sized
from contextlib import contextmanager
from typing import TypeVar

from guard_gateway.text.terminal import console

T = TypeVar("T")


@contextmanager
def progress_bar(description: str, total: int | None = None) -> Iterator[Callable[..., None]]:
    """Gives `advance(steps, note="")`. The bar shows the count, the time so far and the note."""
    out = console(stderr=True)
    if not out.is_terminal:
        yield lambda *_: None
        return
    from rich import progress

    count = "{task.completed:,.0f}" + ("" if total is None else f" of {total:,}")
    columns = (description, progress.BarColumn(), count, progress.TimeElapsedColumn())
    with progress.Progress(
        *columns, "{task.description}", console=out, transient=True, redirect_stdout=False
    ) as bar:
        task = bar.add_task("", total=total)
        yield lambda steps, note=None: bar.update(task, advance=steps, description=note)


def with_progress(items: Iterable[T], description: str) -> Iterator[T]:
    with progress_bar(description, len(items) if isinstance(items, Sized) else None) as advance:
        for each in items:
            yield each
            advance(1)
