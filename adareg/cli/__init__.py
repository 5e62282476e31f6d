"""The `adareg` command."""

import atexit
import gc
import logging
import sys
import warnings
from typing import Any

from adareg.cli.allocator import keep_freed_memory
from adareg.errors import DataWarning, InputError

OUT_OF_MEMORY = (
    "Out of memory. Close other programs, give fewer rows or columns, or for images and arrays "
    "give --stream."
)


def main() -> None:
    keep_freed_memory()
    # Importing and tracing make many objects that stay, and collections would walk them all.
    gc.set_threshold(50_000, 20, 20)
    atexit.register(gc.freeze)
    from adareg.cli.commands import app

    show_other = warnings.showwarning

    def show(message: Any, category: type[Warning], *place: Any, **more: Any) -> None:
        if issubclass(category, DataWarning):
            print(f"warning: {message}", file=sys.stderr)
        else:
            show_other(message, category, *place, **more)

    warnings.showwarning = show
    logging.getLogger("absl").disabled = True  # Orbax logs a traceback for each error it raises.
    sys.unraisablehook = _show_unraisable
    if hasattr(sys.stdout, "reconfigure"):  # A terminal may lack the letters of a column's name.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="adareg")
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
    except (OSError, MemoryError) as error:
        cause = f"{OUT_OF_MEMORY} {error}".strip() if isinstance(error, MemoryError) else error
        advice = "Mend that, then repeat the command; with --resume, a run goes on where it was."
        print(f"error: {cause}\n{advice}", file=sys.stderr)
        sys.exit(1)


def _show_unraisable(report: Any) -> None:
    # When one array of a checkpoint cannot be written, the others report to a loop that is gone.
    if str(report.exc_value) != "Event loop is closed":
        sys.__unraisablehook__(report)
