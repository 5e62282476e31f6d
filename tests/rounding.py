"""Matrix products as an accelerator makes them by default, on a CPU."""

from contextlib import contextmanager

import jax
from jax._src.interpreters import mlir

MANTISSA_BITS = {"tensorfloat32": 10, "bfloat16": 7}


@contextmanager
def rounded_products(kind):
    """Rounds both factors of every product that does not ask for the highest precision."""
    product, rounding = jax.lax.dot_general_p, jax.lax.reduce_precision_p
    tables = mlir._lowerings, mlir._platform_specific_lowerings["cpu"]
    table = next(each for each in reversed(tables) if product in each)
    usual = table[product]

    def lower(context, *factors, precision, **params):
        if precision is None or precision[0] != jax.lax.Precision.HIGHEST:
            factors = [
                mlir._lowerings[rounding].rule(
                    context.replace(avals_in=[aval], avals_out=[aval]),
                    factor,
                    exponent_bits=8,
                    mantissa_bits=MANTISSA_BITS[kind],
                )[0]
                for factor, aval in zip(factors, context.avals_in, strict=True)
            ]
        return usual.rule(context, *factors, precision=precision, **params)

    table[product] = type(usual)(lower, usual.inline)
    try:
        with ROUNDING(kind):  # So that nothing comes from a cache, or stays in one.
            yield
    finally:
        table[product] = usual


ROUNDING = jax.make_user_context(None)
