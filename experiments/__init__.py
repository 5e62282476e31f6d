"""Benchmarks and experiments. Run `python -m experiments list`."""
