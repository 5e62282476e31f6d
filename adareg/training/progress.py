"""A progress bar on standard error."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from adareg.training.members import Outcome


@contextmanager
def progress_bar(title: str | None, epochs: int) -> Iterator[Callable[[Sequence[Outcome]], None]]:
    """Yields a function to call after each epoch. Without a title, it shows nothing."""
    if title is None:
        yield lambda outcomes: None
        return
    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(bar_width=16),
        MofNCompleteColumn(),
        TimeElapsedColumn(),
        TextColumn("{task.fields[status]}", markup=False),
    )
    with Progress(*columns, console=Console(stderr=True), redirect_stdout=False) as bar:
        task = bar.add_task(f"{title:<26}", total=epochs, status="compiling")

        def show(outcomes: Sequence[Outcome]) -> None:
            done = max(len(outcome.history) for outcome in outcomes)
            total = done if all(outcome.stopped for outcome in outcomes) else epochs
            bar.update(task, completed=done, total=total, status=_status(outcomes))

        yield show


def _status(outcomes: Sequence[Outcome]) -> str:
    leader = min(outcomes, key=Outcome.rank)
    if leader.diverged:
        return "diverged"
    return f"loss {leader.history[-1]['loss']:.3g}"
