"""WNUT 17 with missed, mistyped and shifted entities.

cleanlab trains no tagger, and ranks by held-out probabilities. It gets those that we rank by.
"""

from functools import partial
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
from cleanlab.token_classification.rank import get_label_quality_scores
from scipy.special import softmax
from seqeval.metrics import f1_score
from sklearn.metrics import average_precision_score

import adareg
from experiments.benchmarks.tasks.mistakes import with_wrong_entities
from experiments.datasets import load_wnut
from experiments.intervals import show

# The chances that an entity is missed, has another type, and has one end moved.
NOISES = {"all three": (0.1, 0.1, 0.1), "mostly missed": (0.35, 0.05, 0.05)}
CASES = (("minilm", "all three"), ("minilm", "mostly missed"), ("none", "all three"))


def main() -> None:
    train: Any = load_wnut("wnut17train.conll")
    test = load_wnut("emerging.test.annotated")
    true = np.array([*chain.from_iterable(train["tags"])])
    rankings, scores = {}, {}
    for seed, (encoder, name) in enumerate(CASES):
        data = train.assign(tags=with_wrong_entities(list(train["tags"]), *NOISES[name], seed))
        options: dict[str, Any] = {"encoder": encoder, "seed": seed, "progress": False}
        run = adareg.fit(data, baseline=False, **options)
        is_wrong = (run.tokens["label"] != true).to_numpy()
        truths = np.bincount(run.tokens["row"], is_wrong) > 0, is_wrong
        ours = map(average_precision_score, truths, (run.rows["score"], run.tokens["score"]))
        for who, own in {"adareg": ours, "cleanlab": _best_rankings(run, truths)}.items():
            rankings[encoder, name, who] = dict(zip(("sentences", "tokens"), own, strict=True))
        plain = adareg.fit(data, method="plain", refit=True, audit=False, **options)
        scores[encoder, name] = {
            "auto": f1_score(list(test["tags"]), list(run.predict(test))),
            "plain": f1_score(list(test["tags"]), list(plain.predict(test))),
            "wrong sentences": truths[0].mean(),
            "our estimate": run.metrics["audit"]["wrong_share"],
        }
    show("WNUT 17: average precision for the wrong ones, %", 100 * pd.DataFrame(rankings).T, 1)
    show("WNUT 17: seqeval's F1 on the test sentences, %", 100 * pd.DataFrame(scores).T, 1)


def _best_rankings(run: Any, truths: tuple[np.ndarray, ...]) -> np.ndarray:
    """The truth picks cleanlab's best score, with B and I apart or, as it advises, merged."""
    chances = softmax(run.heldout.predictions, axis=1)
    tags = pd.Index(run.classes).get_indexer(run.tokens["label"])
    split = partial(np.split, indices_or_sections=np.flatnonzero(run.tokens["position"] == 0)[1:])
    merged = (tags + 1) // 2, np.c_[chances[:, 0], chances[:, 1::2] + chances[:, 2::2]]
    results = []
    for labels, own in ((tags, chances), merged):
        for of_tokens in ("self_confidence", "normalized_margin"):
            for of_sentences in ("min", "softmin"):
                methods = {"token_score_method": of_tokens, "sentence_score_method": of_sentences}
                lists = [each.tolist() for each in split(labels)]
                sentences, tokens = get_label_quality_scores(lists, split(own), **methods)
                doubts = -sentences, -np.concatenate(tokens)
                results.append(list(map(average_precision_score, truths, doubts)))
    return np.max(results, axis=0)
