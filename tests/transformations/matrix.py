"""The cells that the tests run, and what each must do. `make docs` writes the manual's tables."""

from tests.transformations.around import AROUND
from tests.transformations.inside import INSIDE
from tests.transformations.subjects import SUBJECTS

OF_MODELS = [*SUBJECTS][1:]
# Each must raise an `InputError` with these words. Every other cell must equal its reference.
REFUSALS = {
    **{("`custom_vjp`", subject): "inside `custom_vjp`" for subject in OF_MODELS},
    ("`shard_map`", "`per-example`"): "takes no mask for each",
    ("`shard_map`", "`estimate_noise`"): "Call it outside",
}
SEARCHES = ("`worst_case_mask`", "`estimate_noise`")
OF_SEARCHES = ("`jit`", "`vmap`", "`scan`", "`remat`", "`pmap`", "`shard_map`", "An explicit mesh")

TABLES = {
    "Around the loss": (AROUND, SUBJECTS),
    "Inside the model": (INSIDE, OF_MODELS),
    "Around a search": (OF_SEARCHES, SEARCHES),
}


def cells(title):
    rows, columns = TABLES[title]
    return [(row, column) for row in rows for column in columns]


def as_markdown():
    lines = []
    for title, (rows, columns) in TABLES.items():
        lines += ["", f"| {title} | {' | '.join(columns)} |", "| --- " * (len(columns) + 1) + "|"]
        for row in rows:
            outcomes = ("refuses" if (row, each) in REFUSALS else "right" for each in columns)
            lines.append(f"| {row} | {' | '.join(outcomes)} |")
    return "\n".join(lines)
