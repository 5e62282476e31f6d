"""Today's names, arguments and flags contain the released ones, which the TOML files list."""

import inspect
import shutil
import tomllib
from functools import reduce
from pathlib import Path

import numpy as np
import pytest
import typer

import adareg
from adareg.cli.commands import app


def joined(earlier, later):
    if not isinstance(earlier, dict):
        return earlier + later if isinstance(earlier, list) else later
    shared = {key: joined(earlier[key], later[key]) for key in earlier.keys() & later.keys()}
    return earlier | later | shared


HERE = Path(__file__).parent
RELEASES = [tomllib.loads((HERE / name).read_text()) for name in ("surface.toml", "additions.toml")]
RELEASED = reduce(joined, RELEASES)
SIGNATURES = [each for release in RELEASES for each in release["signatures"].items()]
STORED = HERE.parent / "pipeline" / "stored" / "format_1" / "table"
READING = RELEASED["options"]["reading"]
OPTIONS = RELEASED["options"]["training"] | READING
ABSENT = "absent.csv"
SAMPLES = {"int": 7, "float": 0.75, "text": "two words", "path": "a/file"}

Parameter = inspect.Parameter
IN_ORDER = (Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD, Parameter.VAR_POSITIONAL)
VARIADIC = (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)


@pytest.fixture(scope="module")
def instances(tmp_path_factory):
    stored = shutil.copytree(STORED, tmp_path_factory.mktemp("surface") / "table")
    review = adareg.Review(stored / "run", stored / "data.csv")
    votes = np.arange(40).reshape(20, 2) // 3 % 2
    noise = adareg.estimate_noise(np.eye(2)[votes[:, 0]], votes)
    return {
        "Annotators": noise.annotators,
        "NoiseEstimate": noise,
        "Method": adareg.Method(),
        "Review": review,
        "Progress": review.progress,
        "HeldOut": adareg.HeldOut.from_predictions(np.eye(2), np.eye(2), [0, 1]),
        "LevelTable": adareg.LevelTable.create([0], [0.5]),
        "Run": adareg.load(STORED / "run"),
        "wordreg()": adareg.wordreg(),
        "AdaRegClassifier": adareg.estimators.AdaRegClassifier(),
        "AdaRegRegressor": adareg.estimators.AdaRegRegressor(),
    }


@pytest.fixture(scope="module")
def commands():
    return typer.main.get_command(app).commands


def signature_from(text):
    return inspect.signature(eval(f"(lambda {text}: None)"))


def breaks(released, current):
    """The parameters for which a call that fits `released` may fail now, or mean something else."""
    old, new = released.parameters, current.parameters
    order = [each for each in new.values() if each.kind in IN_ORDER]
    found, matched = [], set()
    for position, was in enumerate(old.values()):
        if was.kind in IN_ORDER:
            now = order[position] if position < len(order) else None
            is_named = was.kind is Parameter.POSITIONAL_OR_KEYWORD
            fits = now and now.kind is was.kind and (now.name == was.name or not is_named)
        elif was.kind is Parameter.KEYWORD_ONLY:
            now = new.get(was.name)
            fits = now and now.kind in (was.kind, Parameter.POSITIONAL_OR_KEYWORD)
        else:
            fits = now = next((each for each in new.values() if each.kind is was.kind), None)
        if now:
            matched.add(now.name)
        if not fits or not keeps_default(was.default, now.default):
            found.append(was.name)
    added = [each for each in new.values() if each.name not in matched]
    return found + [p.name for p in added if p.default is p.empty and p.kind not in VARIADIC]


def keeps_default(was, now):
    if was is ...:
        return now is not Parameter.empty
    return was is Parameter.empty or was == now


@pytest.mark.parametrize(
    ("current", "broken"),
    [
        ("a, b=1, *, c=2, d=3, **more", []),
        ("a=0, b=1, e=4, *, d=3, c=2, f=5, **rest", []),
        ("z, b=1, *, c=2, d=3, **more", ["a"]),
        ("a, e=4, b=1, *, c=2, d=3, **more", ["b"]),
        ("a, *, b=1, c=2, d=3, **more", ["b"]),
        ("a, b=1, *, c=0, d, **more", ["c", "d"]),
        ("a, b=1, *, d=3, e", ["c", "more", "e"]),
    ],
)
def test_signatures_are_compared_by_the_calls_that_they_take(current, broken):
    released = signature_from("a, b=1, *, c=2, d=..., **more")
    assert breaks(released, signature_from(current)) == broken


def test_the_names_are_exported():
    for module, key in ((adareg, "names"), (adareg.estimators, "estimators")):
        exported = {name for name in module.__all__ if hasattr(module, name)}
        assert set(RELEASED[key]) <= exported


@pytest.mark.parametrize(("name", "released"), SIGNATURES, ids=[name for name, _ in SIGNATURES])
def test_the_calls_still_fit(name, released, instances):
    owner, _, member = name.rpartition(".")
    module = adareg.estimators if name in RELEASED["estimators"] else adareg
    current = inspect.signature(getattr(instances[owner] if owner else module, member))
    assert breaks(signature_from(released), current) == []


@pytest.mark.parametrize("name", RELEASED["attributes"])
def test_the_attributes_exist(name, instances):
    assert set(RELEASED["attributes"][name]) <= set(dir(instances[name]))


def refusal(function, **options):
    """Options are checked before the data is read, so good ones fail only for the file."""
    with pytest.raises((adareg.InputError, TypeError)) as raised:
        function(ABSENT, **options)
    return None if ABSENT in str(raised.value) else str(raised.value)


def refused(function, options, **others):
    return {
        f"{name}={value!r}": reason
        for name, values in options.items()
        for value in [None, *values]
        if (reason := refusal(function, **others | {name: value}))
    }


@pytest.mark.parametrize("name", ["fit", "audit"])
def test_the_pipeline_takes_the_keywords(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    function = getattr(adareg, name)
    assert refusal(function, no_such_option=1), "An unknown option must fail before the file does."
    assert refusal(function, **dict.fromkeys(OPTIONS)) is None
    assert refused(function, OPTIONS, method="all") == {}  # It has a use for every grid.


@pytest.mark.parametrize("name", ["predict", "predict_proba", "predict_table"])
def test_a_run_takes_the_keywords(name, instances, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    function = getattr(instances["Run"], name)
    assert refusal(function, no_such_option=1), "An unknown option must fail before the file does."
    assert refused(function, READING) == {}


def parsed(commands, name, *words):
    released = RELEASED["commands"][name]
    required = [*released["arguments"], *["--out", "OUT"] * released["out"]]
    return commands[name].make_context(name, [*required, *map(str, words)]).params


@pytest.mark.parametrize("name", RELEASED["commands"])
def test_the_commands_take_their_arguments_in_order(name, commands):
    values, wanted = parsed(commands, name), RELEASED["commands"][name]["arguments"]
    arguments = [each for each in commands[name].params if each.param_type_name == "argument"]
    given = [(each.metavar or each.name.upper(), str(values[each.name])) for each in arguments]
    assert given[: len(wanted)] == [(word, word) for word in wanted]


def samples(flag, kind):
    """A flag of text may have choices, which are those of its keyword."""
    if flag == "--kind":
        return [f"{column}={each}" for column, each in READING["kinds"][0].items()]
    listed = OPTIONS.get(flag.removeprefix("--").replace("-", "_"), []) if kind == "text" else []
    return [each for each in listed if isinstance(each, str)] or [SAMPLES[kind]]


def as_given(value):
    if isinstance(value, list | tuple):
        return [as_given(each) for each in value]
    return value.as_posix() if isinstance(value, Path) else getattr(value, "value", value)


@pytest.mark.parametrize("name", [k for k, v in RELEASED["commands"].items() if v["flags"]])
def test_the_commands_take_their_flags(name, commands):
    groups = [RELEASED["flags"][group] for group in RELEASED["commands"][name]["flags"]]
    flags = {flag: kind for group in groups for flag, kind in group.items()}
    keys = {
        spelling: each.name
        for each in commands[name].params
        for spelling in each.opts + each.secondary_opts
    }
    assert [each for flag in flags for each in flag.split("/") if each not in keys] == []
    for flag, kind in flags.items():
        if kind == "switch":
            for spelling, meaning in zip(flag.split("/"), (True, False), strict=False):
                assert parsed(commands, name, spelling)[keys[spelling]] is meaning, spelling
            continue
        repeats = kind.endswith("...")
        for sample in samples(flag, kind.removesuffix("...")):
            value = parsed(commands, name, *[flag, sample] * (1 + repeats))[keys[flag]]
            if flag == "--target":  # It has become repeatable. tests/cli gives it once.
                (value,) = value
            # As text, since 7 equals 7.0.
            assert repr(as_given(value)) == repr([sample] * 2 if repeats else sample), flag
