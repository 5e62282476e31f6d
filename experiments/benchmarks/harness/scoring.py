"""Runs `auto` and its peers on one problem, and measures them on the test rows."""

import json
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import log_softmax
from sklearn.metrics import average_precision_score, f1_score

import adareg
from adareg.files import write_json
from experiments.baselines.cleaning import Outcome
from experiments.baselines.peers import Peers
from experiments.datasets import NoisyProblem

Line = dict[str, Any]


def score(problem: NoisyProblem, folder: Path) -> list[Line]:
    """A line for each contender. What `folder` holds is not trained again."""
    return [own_line(problem, folder), *peers_lines(problem, folder)]


def own_line(problem: NoisyProblem, folder: Path) -> Line:
    return _kept(folder, "auto", partial(_auto, problem))


def peers_lines(problem: NoisyProblem, folder: Path) -> list[Line]:
    peers = Peers(problem)
    contenders = peers.contenders().items()
    return [_kept(folder, name, partial(_peer, peers, run)) for name, run in contenders]


def _kept(folder: Path, contender: str, measure: Callable[[], Line]) -> Line:
    path = folder / f"{contender}.json"
    if not path.exists():
        folder.mkdir(parents=True, exist_ok=True)
        write_json(path, measure())
    return {"contender": contender, **json.loads(path.read_bytes())}


def _peer(peers: Peers, run: Callable[[], Outcome]) -> Line:
    """Generous to cleanlab: the truth picks the best of its rankings."""
    test, rankings, flags = run()
    assert peers.job.test
    return peers.job.test.measure(test) | _detection(peers.problem.wrong, rankings, flags)


def _auto(problem: NoisyProblem) -> Line:
    options: dict[str, Any] = {"task": problem.task, "seed": problem.seed, "progress": False}
    run = adareg.fit(problem.inputs, problem.given, test=problem.test, **options)
    assert run.heldout
    wrong, heldout, rows = problem.wrong, run.heldout.predictions, run.rows
    if problem.task == "classification":
        doubt = -log_softmax(heldout, axis=1)[np.arange(len(wrong)), problem.given]
    else:
        doubt = np.abs(heldout.ravel() - problem.given)
    options |= {"heldout": run.heldout, "flags": "thorough"}
    flags = adareg.audit(problem.inputs, problem.given, **options).rows["flagged"]
    thorough = _detection(wrong, (doubt,), flags.to_numpy())
    return {
        **run.metrics["test"],
        **_detection(wrong, (rows["score"].to_numpy(),), rows["flagged"].to_numpy()),
        "heldout_precision": thorough.get("precision"),
        "thorough_f1": thorough.get("flags_f1"),
        "thorough_flagged": thorough["flagged"],
        "method": run.metrics["method"],
        "wrong": wrong.mean(),
        "estimated": run.metrics["audit"]["wrong_share"],
        "test_rows": len(problem.test[1]),
    }


def _detection(wrong: np.ndarray, rankings: Any, flags: np.ndarray | None) -> Line:
    if flags is None:
        return {}
    if not wrong.any():
        return {"flagged": flags.mean()}
    precision = max(float(average_precision_score(wrong, each)) for each in rankings)
    return {"precision": precision, "flags_f1": f1_score(wrong, flags), "flagged": flags.mean()}
