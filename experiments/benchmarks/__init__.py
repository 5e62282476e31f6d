"""One file for each benchmark. Each has a `main`, and `PARTS` if they can run on their own."""

OF_SPEED = {
    "audit": "`adareg audit` against cleanlab, from the shell. Needs the `peers` extra.",
    "features": "Frozen encoders against sentence-transformers and PyTorch, and from the cache.",
    "step": "The cost of a train step: against PyTorch, and WordReg against R-Drop.",
    "networks": "The step of each kind of network against PyTorch.",
    "folds": "The K folds and a grid of gamma for a table, against PyTorch.",
    "widths": "How the time and memory of the mask solvers grow with a layer's width.",
    "search": "The cost of `auto` in plain runs.",
    "fashion": "`auto` against plain training and exhaustive searches, with 40% wrong labels.",
    "rows": "How the time and memory of `adareg audit` grow with the rows.",
    "growth": "The same with votes, and with tags.",
    "streaming": "The peak memory of streaming, on ten times the images.",
}
BENCHMARKS = OF_SPEED | {
    "many_fits": "The memory and memory maps of one process that fits hundreds of times.",
    "vetting": "The checks of outside predictions, on honest ones and on spoilt ones.",
    "masks": "How bad a mask each solver finds, on a trained MLP and against brute force.",
    "tables": "Time and results of `adareg fit`, `audit` and `predict` on public tables.",
    "domains": "The command line on real graphs, events, text and images.",
    "noise": "`auto` against robust losses and cleanlab, which it needs installed.",
    "annotations": "Verified rows, votes and the share's interval. Needs the `peers` extra.",
    "review": "Wrong labels found by a review, against fixed rankings. Needs the `peers` extra.",
    "tasks": "Label sets, tags, duplicates and outliers, against the `peers` extra's cleanlab.",
    "wordreg": "WordReg against an equally tuned R-Drop, on clean data of six kinds.",
}
USUAL = ("masks", *OF_SPEED)

PUBLISHED_GAMMAS = tuple(step / 20 for step in range(1, 20))  # The AdaFlood paper's grid.
