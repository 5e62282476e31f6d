"""`python -m experiments list | bench [NAME] | demo`."""

import argparse
import sys
from importlib import import_module

from adareg.errors import InputError

BENCHMARKS = {
    "step": "The cost of a train step: against PyTorch, and WordReg against R-Drop.",
    "masks": "How bad a mask each solver finds, on a trained MLP and against brute force.",
    "fashion": "`adareg.fit` on Fashion-MNIST with 40% wrong labels, over three seeds.",
    "tables": "Time and results of `adareg fit`, `audit` and `predict` on public tables.",
    "domains": "The command line on real graphs, events, text and images.",
    "noise": "`auto` against robust losses and cleanlab, which it needs installed.",
    "wordreg": "WordReg against an equally tuned R-Drop, on clean data of six kinds.",
    "auxiliaries": "The cost of fine-tuned auxiliaries, and how well they rank examples.",
}
QUICK_BENCHMARKS = ("step", "masks")


def main() -> None:
    parser = argparse.ArgumentParser("python -m experiments")
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("list", help="List the benchmarks.")
    commands.add_parser("demo", help="Plain training beside adareg, on digits with wrong labels.")
    bench = commands.add_parser("bench", help="Run one benchmark, or the quick ones.")
    bench.add_argument("name", nargs="?", choices=BENCHMARKS)
    bench.add_argument("parts", nargs="*", help="Of domains, noise or wordreg, such as graphs.")
    arguments = parser.parse_args()
    if arguments.command == "list":
        for name, description in BENCHMARKS.items():
            print(f"bench {name:<12} {description}")
    elif arguments.command == "demo":
        import_module("experiments.demo").main()
    else:
        for name in [arguments.name] if arguments.name else QUICK_BENCHMARKS:
            print(f"\n{BENCHMARKS[name]}\n", flush=True)
            benchmark = import_module(f"experiments.bench_{name}")
            if unknown := set(arguments.parts) - set(getattr(benchmark, "PARTS", ())):
                parser.error(f"The benchmark {name} has no part {min(unknown)}.")
            benchmark.main(*arguments.parts)


if __name__ == "__main__":
    try:
        main()
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
