"""`python -m experiments list | run | gather | rehearse | bench | check | accelerator | demo`."""

import argparse
import os
import sys
from importlib import import_module
from pathlib import Path

from adareg.errors import InputError
from experiments.accelerator import steps
from experiments.benchmarks import BENCHMARKS
from experiments.benchmarks.harness.running import run_one, run_usual
from experiments.papers import EXPERIMENTS, SIZES


def parser() -> argparse.ArgumentParser:
    whole = argparse.ArgumentParser("python -m experiments")
    commands = whole.add_subparsers(dest="command", required=True)
    commands.add_parser("list", help="List the experiments and the benchmarks.")
    commands.add_parser("demo", help="Plain training beside adareg, on digits with wrong labels.")

    run = commands.add_parser("run", help="Run an experiment, or go on with it.")
    gather = commands.add_parser("gather", help="Report on the runs of several jobs.")
    rehearse = commands.add_parser("rehearse", help="Train each set-up briefly on made-up data.")
    for each, size in ((run, "small"), (gather, "small"), (rehearse, "paper")):
        each.add_argument("name", metavar="NAME", help="See `list`, or give your own Python file.")
        each.add_argument(
            "--size", default=size, help=f"{', '.join(SIZES)}, or for some cpu. Default: {size}."
        )
        each.add_argument(
            "--set", action="append", default=[], metavar="NAME=VALUE", help="Change a setting."
        )
    rehearse.add_argument(
        "--out", type=Path, default="runs/rehearsals", metavar="DIR", help="Default: %(default)s."
    )
    for each in (run, gather):
        each.add_argument("--out", type=Path, metavar="DIR", help="Default: runs/SIZE.")
        each.add_argument(
            "--seed", action="append", default=[], type=int, help="Only this seed. Repeatable."
        )
    run.add_argument("--shard", metavar="I/N", help="Only this job's share of the runs, I from 0.")
    gather.add_argument("folders", nargs="*", type=Path, help="The jobs' folders, if not --out.")
    gather.add_argument("--partly", action="store_true", help="Report even if runs are missing.")

    bench = commands.add_parser("bench", help="Run one benchmark, or all those of speed.")
    bench.add_argument("name", nargs="?", choices=BENCHMARKS)
    bench.add_argument("parts", nargs="*", help="Of that benchmark, such as gin of networks.")
    check = commands.add_parser("check", help="Compare an accelerator's results with the CPU's.")
    check.add_argument("name", choices=steps.CHECKS)
    every = commands.add_parser("accelerator", help="The checks, benchmarks and experiments.")
    every.add_argument("steps", nargs="*", help="Only these, such as check or bench:step.")
    every.add_argument("--from", dest="first", metavar="STEP", help="Skip the steps before it.")
    every.add_argument("--minutes", type=float, default=9.5, help="Of this piece. Default: 9.5.")
    every.add_argument("--out", type=Path, default=Path("runs/accelerator"), metavar="DIR")
    for each in (run, gather, bench, check, every):
        each.add_argument("--data-dir", help="Where the data sets are. Default: $ADAREG_DATA.")
    return whole


def main() -> bool:
    """Whether all went well."""
    arguments = parser().parse_args()
    if folder := getattr(arguments, "data_dir", None):
        os.environ["ADAREG_DATA"] = folder  # So that it reaches the processes that we start.
    match arguments.command:
        case "list":
            for name, description in EXPERIMENTS.items():
                print(f"run   {name:<15} {description}")
            for name, description in BENCHMARKS.items():
                print(f"bench {name:<15} {description}")
        case "run" | "gather":
            _run_or_gather(arguments)
        case "rehearse":
            _rehearse(arguments)
        case "demo":
            import_module("experiments.demo").main()
        case "check":
            return import_module("experiments.accelerator.agreement").check(arguments.name)
        case "accelerator":
            return steps.work(arguments.out, arguments.minutes, arguments.steps, arguments.first)
        case "bench" if arguments.name is None:
            return run_usual()
        case "bench":
            run_one(arguments.name, arguments.parts)
    return True


def _run_or_gather(arguments: argparse.Namespace) -> None:
    from experiments.papers.harness.running import gather, run_experiment
    from experiments.papers.harness.selection import Selection

    selection = Selection.of(arguments.name, arguments.size, arguments.set, arguments.seed)
    folder = arguments.out or Path("runs", arguments.size)
    if arguments.command == "run":
        run_experiment(selection, folder, arguments.shard)
    else:
        gather(selection, folder, arguments.folders, arguments.partly)


def _rehearse(arguments: argparse.Namespace) -> None:
    from experiments.papers.harness.running import rehearse
    from experiments.papers.harness.selection import Selection

    rehearse(Selection.of(arguments.name, arguments.size, arguments.set), arguments.out)


if __name__ == "__main__":
    try:
        sys.exit(0 if main() else 1)
    except ModuleNotFoundError as error:
        print(f"error: This needs the package {error.name}. Install it.", file=sys.stderr)
        sys.exit(2)
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
