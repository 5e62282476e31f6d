"""The commands. Each imports what it needs, so that `--help` and `inspect` start quickly."""

import json
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any

import typer

from adareg.caching import use_cache
from adareg.cli.options import with_flags
from adareg.config import GROUPS, MethodOptions, ReadOptions
from adareg.config.groups import ClusterOptions
from adareg.errors import InputError

app = typer.Typer(
    help="Train networks that do not memorise bad labels, and find the bad labels.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

DATA_HELP = (
    "A table, an .npz with x and y, images, graphs, events, or a named set such as cifar10, "
    "tfds:NAME or openml:ID. Add @test for a part of it."
)
SPELLINGS_HELP = "Take corrections as written, even if they look like typos."
EXPORT_HELP = "The file to write, or with --model, the folder."
MODEL_HELP = "Write the model for serving without adareg, in place of the data."
REVIEW_DATA_HELP = "The run's data, if it is no longer where the run found it."
TASKS_HELP = "Write the suspects to this file as Label Studio's tasks, in place of the page."
Data = Annotated[str, typer.Argument(metavar="DATA", help=DATA_HELP)]
RunFolder = Annotated[Path, typer.Argument(metavar="RUN", help="The folder of a finished run.")]
OutFolder = Annotated[Path, typer.Option(metavar="RUN", help="The folder to write.")]
OutFile = Annotated[Path, typer.Option(metavar="FILE", help="The file to write.")]


@app.command()
@with_flags(*GROUPS, ClusterOptions)
def fit(data: Data, out: OutFolder, **options: Any) -> None:
    """Train a model, and write a report on which labels to doubt."""
    from adareg.pipeline.api import fit

    fit(data, out=out, **_started(options))


@app.command()
@with_flags(*(group for group in GROUPS if group is not MethodOptions), ClusterOptions)
def audit(data: Data, out: OutFolder, **options: Any) -> None:
    """Score every row by the chance that its label is wrong."""
    from adareg.pipeline.api import audit

    audit(data, out=out, **_started(options))


@app.command()
@with_flags(ReadOptions)
def predict(run: RunFolder, data: Data, out: OutFile, **options: Any) -> None:
    """Write a fitted model's predictions for new rows, as CSV, or for tags as .conll."""
    from adareg.io.formats import conll
    from adareg.io.tables import write_csv
    from adareg.pipeline.saving import load

    _check_output(out, run, data)
    opened, is_conll = load(run), out.suffix.lower() == ".conll"
    if is_conll and opened.metrics["task"] != "tags":
        raise InputError(f"{run} predicts no tags. Give an --out that ends in .csv.")
    predictions = opened.predict_table(data, **_started(options))
    out.parent.mkdir(parents=True, exist_ok=True)
    if is_conll:
        conll.write(out, predictions[[opened.metrics["target"]["tokens"], "prediction"]])
    else:
        write_csv(out, predictions)
    print(f"Wrote {len(predictions):,} predictions to {out}.", file=sys.stderr)


@app.command()
def export(
    run: RunFolder,
    out: Annotated[Path, typer.Option(metavar="PATH", help=EXPORT_HELP)],
    data: Annotated[str | None, typer.Argument(metavar="DATA", help=DATA_HELP)] = None,
    keep_spellings: Annotated[bool, typer.Option("--keep-spellings", help=SPELLINGS_HELP)] = False,
    model: Annotated[bool, typer.Option("--model", help=MODEL_HELP)] = False,
) -> None:
    """Write DATA with your corrections and without the other flagged rows, or write the model."""
    if model:
        if data is not None or keep_spellings:
            raise InputError("--model writes no data. Leave out DATA and --keep-spellings.")
        from adareg.pipeline.saving import load

        load(run).export_model(out)
        print(f"Wrote the model to {out}. Its README.md says how to call it.", file=sys.stderr)
        return
    if data is None:
        raise InputError("Give the DATA that the run was made from, or --model for its model.")
    from adareg.pipeline.exporting import export

    _check_output(out, run, data)
    written, dropped, corrected = export(run, data, out, keep_spellings)
    counts = f"{written:,} rows to {out}: {corrected:,} corrected, {dropped:,} left out"
    print(f"Wrote {counts}.", file=sys.stderr)


@app.command()
def review(
    run: RunFolder,
    data: Annotated[str | None, typer.Argument(metavar="[DATA]", help=REVIEW_DATA_HELP)] = None,
    port: Annotated[int | None, typer.Option(help="By default 8765, or any that is free.")] = None,
    label_studio: Annotated[Path | None, typer.Option(metavar="FILE", help=TASKS_HELP)] = None,
    count: Annotated[
        int | None, typer.Option(min=1, help="Of those tasks. By default 200.")
    ] = None,
) -> None:
    """Check the suspects on a page that learns from each answer."""
    if label_studio is None and count is not None:
        raise InputError("--count is for --label-studio. The page goes on until you stop.")
    if label_studio is None and find_spec("flask") is None:
        raise InputError("The page needs Flask. Install adareg with its extra `review`.")
    if label_studio is not None:
        if port is not None or label_studio.suffix.lower() != ".json":
            raise InputError("--label-studio writes a .json file, and serves no page on a --port.")
        _check_output(label_studio, run, data or _data_of(run), "--label-studio")
    from adareg.review import Material, Session

    use_cache()
    opened = Session(Material.open(run, data, None))
    if label_studio is None:
        from adareg.review.server import serve

        serve(opened, port)
    else:
        from adareg.review.label_studio import write_tasks

        written = write_tasks(opened, label_studio, count or 200)
        configuration = label_studio.with_suffix(".xml")
        print(f"Wrote {written:,} tasks to {label_studio}, for {configuration}.", file=sys.stderr)


@app.command()
@with_flags(ReadOptions)
def inspect(
    data: Data,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    **options: Any,
) -> None:
    """Show how a file is read."""
    from adareg.cli.inspection import as_text, describe

    description = describe(data, options)
    print(json.dumps(description, indent=2) if as_json else as_text(description))


def _started(options: dict[str, Any]) -> dict[str, Any]:
    """Sets JAX up, and returns the options that are left for the run."""
    from adareg.cli.distributed import join_processes

    join_processes(*(options.pop(each.name, None) for each in ClusterOptions.settings()))
    use_cache()
    return options


def _data_of(run: Path) -> str:
    from adareg.pipeline.saving import load

    return load(run).metrics["data"]


def _check_output(out: Path, run: Path, data: str, flag: str = "--out") -> None:
    from adareg.pipeline.store import FILES

    if out.is_dir() or any(parent.is_file() for parent in out.parents):
        raise InputError(f"{flag} {out} cannot be a file. Give another name.")
    for precious in (Path(data), *(run / name for name in FILES)):
        if out.exists() and precious.exists() and out.samefile(precious):
            raise InputError(f"{flag} would replace {precious}. Give another file.")
