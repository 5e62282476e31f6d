"""What an audit found, and how far to trust it, in plain words."""

from typing import Any

from adareg.errors import counted
from adareg.pipeline.store import TO_VERIFY
from adareg.tasks import TASKS

Metrics = dict[str, Any]

MANY_VOTES = 8  # For a row, on average.


def labels_sentence(metrics: Metrics) -> str:
    audit, finding = metrics["audit"], TASKS[metrics["task"]].finding
    share, flagged = audit["wrong_share"], audit["flagged"]
    verdict = (
        f"{'Fewer than 0.1%' if share < 0.001 else f'About {_percent(share)}'} of the {finding}"
    )
    if _is_sampled(audit):
        verdict += " (95% interval {} to {})".format(*map(_percent, audit["wrong_share_interval"]))
    elif not _is_settled(metrics):
        verdict += ", and more may be"
    if flagged:
        return f"{verdict}. Check the {counted(flagged, 'flagged row')} first."
    if _is_settled(metrics):
        return f"{verdict}. Every row is verified."
    which = "unverified" if "verified" in audit else "single"
    return f"{verdict}. No {which} row is more likely wrong than right."


def share_sentence(metrics: Metrics) -> str:
    """What the share rests on. Runs of the first release have no interval."""
    audit, task = metrics["audit"], TASKS[metrics["task"]]
    if "wrong_share_interval" not in audit:
        return ""
    sentences = [_verified_sentence(audit)] if "verified" in audit else []
    if "tolerance" in audit:
        sentences.append(f"A value counts as wrong if it is off by over {audit['tolerance']:.3g}.")
    if _is_sampled(audit) or _is_settled(metrics):
        return " ".join(sentences)
    low, high = map(_percent, audit["wrong_share_interval"])
    assumption = "the annotators seldom share a mistake" if "votes" in audit else task.assumption
    sentences.append(
        f"The share lies between {low} and {high} if {assumption}. Nothing in the data can show "
        'whether that holds, so read it as "at least".'
    )
    if task.takes_votes:
        sentences.append(
            f"To settle it, fill in the labels of {TO_VERIFY}, and give it as --verified."
        )
    return " ".join(sentences)


def votes_sentence(metrics: Metrics) -> str:
    if not (votes := metrics["audit"].get("votes")):
        return ""
    who = f"{counted(votes['votes'], 'vote')} by {counted(votes['annotators'], 'annotator')}"
    sure = f"The consensus of {who} is on average {min(votes['confidence'], 0.99):.0%} sure."
    if _is_sampled(metrics["audit"]) or _is_settled(metrics):
        return f"{sure} The verified rows calibrate that."
    if 2 * votes["by_rules"] > votes["votes"]:
        cause = "A rule repeats its mistakes on every row that it matches, and models learn them"
    elif votes["votes"] >= MANY_VOTES * metrics["rows"]["labelled"]:
        cause = (
            "So many votes a row cancel each other's slips, but not the mistakes that they share"
        )
    else:
        return (
            f"{sure} That is too high if most annotators share a mistake, which votes cannot show."
        )
    return f"{sure} {cause}, so it may be right far less often. Only verified rows can tell."


def faults_sentence(metrics: Metrics) -> str:
    """Those beyond the labels, as far as the run looked for any and found them."""
    audit = metrics["audit"]
    leaks = [leak_sentence(split, leak) for split, leak in sorted(audit.get("leaks", {}).items())]
    others = duplicates_sentence(audit), outliers_sentence(audit), _slices_sentence(audit)
    return " ".join(filter(None, [*leaks, *others]))


def leak_sentence(split: str, leak: Metrics) -> str:
    if not leak["rows"]:
        return ""
    return (
        f"Found a near-duplicate among the training rows for {leak['rows']:,} of the "
        f"{leak['of']:,} {split} rows, which flatters a model."
    )


def duplicates_sentence(audit: Metrics) -> str:
    if not (found := audit.get("duplicates")) or not found["rows"]:
        return ""
    groups, conflicts = counted(found["groups"], "group"), found["conflicting_groups"]
    labels = f"Labels conflict in {conflicts:,} of them." if conflicts else "Their labels agree."
    return f"Found {groups} of near-duplicates, with {found['rows']:,} rows. {labels}"


def outliers_sentence(audit: Metrics) -> str:
    rows = audit.get("outliers", {}).get("rows")
    return f"Found {counted(rows, 'outlier')}." if rows else ""


def _slices_sentence(audit: Metrics) -> str:
    if not audit.get("slices"):
        return ""
    first, *others = audit["slices"]
    inside, outside = _percent(first["wrong_share"]), _percent(first["wrong_share_elsewhere"])
    more = f" The report has {counted(len(others), 'more such slice')}." * bool(others)
    return (
        f"Errors gather where {first['where']}: {inside} of those {first['rows']:,} rows look "
        f"wrong, against {outside} elsewhere.{more}"
    )


def _verified_sentence(audit: Metrics) -> str:
    rows, random, wrong = (audit["verified"][name] for name in ("rows", "random", "wrong"))
    drawn = f", and {random:,} serve as a random sample" * bool(random)
    return f"Of {counted(rows, 'verified row')}, {wrong:,} had a wrong label{drawn}."


def _is_sampled(audit: Metrics) -> bool:
    return bool(audit.get("verified", {}).get("random"))


def _is_settled(metrics: Metrics) -> bool:
    return bool(metrics["audit"].get("verified", {}).get("rows") == metrics["rows"]["labelled"])


def _percent(share: float) -> str:
    return f"{share:.{0 if share >= 0.1 or not share else 1}%}"
