"""The methods' names, and the grids that are searched for them."""

from dataclasses import dataclass

from adareg.errors import InputError

# Each flooding rule, with the name of its setting.
FLOODING = {"flood": "b", "iflood": "b", "adaflood": "gamma"}
# What takes the place of plain targets. `posterior` floods nothing, but has the same aim.
LABEL_RULES = FLOODING | {"posterior": "gamma"}
SEARCHES = ("auto", "all")

TRUSTS = (0.5, 1.0)
GAMMAS = (0.02, 0.1, 0.25, 0.5)
# b is in units of loss, so its grid is these shares of plain training's validation loss.
LEVEL_SHARES = (0.3, 0.6, 0.9)
# Each consistency rule, with its grid. Squared distances between logits are far larger than KL.
MUS = {"fraternal": (0.01, 0.1), "rdrop": (0.6, 3.0), "wordreg": (0.1, 0.6)}


def parse_method(name: str) -> tuple[str | None, str | None]:
    """The label rule and the consistency rule of a name. A search has neither."""
    parts = [] if name in ("plain", *SEARCHES) else str(name).split("+")
    label_rules = [part for part in parts if part in LABEL_RULES]
    consistency = [part for part in parts if part in MUS]
    if max(len(label_rules), len(consistency)) > 1 or len(label_rules + consistency) < len(parts):
        raise InputError(
            f"There is no method {name!r}. Give auto, all, plain, posterior or a flooding rule "
            f"({', '.join(FLOODING)}), a consistency rule ({', '.join(MUS)}), "
            "or one of each, as in adaflood+wordreg."
        )
    return next(iter(label_rules), None), next(iter(consistency), None)


@dataclass(frozen=True)
class Candidate:
    """A method with all its settings. Without arguments, plain training."""

    label_rule: str | None = None
    level: float = 0.0  # gamma or b.
    consistency: str | None = None
    mu: float = 0.0

    @property
    def name(self) -> str:
        return "+".join(filter(None, (self.label_rule, self.consistency))) or "plain"

    @property
    def settings(self) -> dict[str, float]:
        level = {LABEL_RULES[self.label_rule]: self.level} if self.label_rule else {}
        return level | ({"mu": self.mu} if self.consistency else {})


def describe_settings(settings: dict[str, float]) -> str:
    return ", ".join(f"{name} {value:g}" for name, value in settings.items())
