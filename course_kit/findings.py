"""A finding: one claim from a paper, and what was measured to test it."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from course_kit.data.names import name_data_sets
from course_kit.data.origin import Named
from course_kit.files import ASSETS, write_atomically
from course_lib.errors import CourseError

__all__ = ["FINDINGS", "Finding", "load_finding"]


# In the order of the lessons. `course_tools.experiments` has a module for each.
FINDINGS = (
    "layers",
    "laser_zero_shot",
    "embedding_alignment",
    "margin",
    "tlm",
    "related_lm",
    "xlco",
    "within_across",
    "bottleneck",
    "beam",
    "data_hunger",
    "transfer",
    "freezing",
    "relatedness",
    "direction",
    "inner_layers",
    "noises",
    "bart_translation",
    "summaries",
    "xlm_t_init",
    "temperature",
    "back_translation",
    "zero_shot_translation",
)

FORMAT = 2


def condition_name(line: str, x: object) -> str:
    """The name of the condition that a chart draws at `x` on `line`."""
    return f"{line} @ {x}"


def data_of(sets: Iterable[Named]) -> str:
    """The data sets' names, for `Finding.data`."""
    return ", ".join(sorted({data.name for data in sets}))


def lines_of(results: dict[str, list[float]]) -> dict[str, dict[str, list[float]]]:
    """Each condition's values, regrouped as line -> x -> values, for a chart or a rule."""
    lines: dict[str, dict[str, list[float]]] = {}
    for condition, values in results.items():
        line, _, x = condition.partition(" @ ")
        lines.setdefault(line, {})[x] = values
    return lines


def verdict_of(contrasts: Sequence[Mapping[str, Any]]) -> str:
    """`holds` if every interval is above zero, and `contradicted` if one is below it."""
    if not contrasts:
        return "inconclusive"
    if any(contrast["high"] < 0 for contrast in contrasts):
        return "contradicted"
    return "holds" if all(contrast["low"] > 0 for contrast in contrasts) else "inconclusive"


def decimals(contrast: Mapping[str, Any]) -> int:
    """How many to print: one for points such as BLEU's, and three for a share between 0 and 1."""
    return 3 if contrast.get("matters", 1) < 0.1 else 1


@dataclass(frozen=True)
class Finding:
    """What `course reproduce` writes: a claim, its rule, the measurements, and the verdict."""

    finding: str
    claim: str
    rule: str  # when `holds` is true
    metric: str
    data: str  # the sets used, or "builtin"
    scale: str
    seeds: list[int]
    arms: dict[str, list[float]]  # condition -> one value for each seed
    holds: bool
    details: dict[str, Any] = field(default_factory=dict)
    verdict: str = ""  # holds, inconclusive or contradicted
    # Differences that the claim says are above zero. Each has a `name`, its `mean`, the `low` and
    # `high` end of its 95% interval, and the smallest difference that `matters`.
    contrasts: list[dict[str, Any]] = field(default_factory=list)
    # For each trained condition and seed: `updates`, `best_update`, and the chosen `schedule`.
    runs: dict[str, list[dict[str, Any]]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not self.verdict:  # as in format 1; without intervals nothing is contradicted
            object.__setattr__(self, "verdict", "holds" if self.holds else "inconclusive")

    def lines(self) -> dict[str, dict[str, list[float]]]:
        return lines_of(self.arms)

    @property
    def caption(self) -> str:
        data = name_data_sets(self.data.replace("builtin", "the built-in corpus (synthetic)"))
        runs = "resamples" if "resampled" in self.details else "seeds"
        seeds = "" if self.seeds == [1, 2, 3] else f" --seeds {','.join(map(str, self.seeds))}"
        spread = f"mean and range of {len(self.seeds)} {runs}" if self.seeds[1:] else "one seed"
        return (
            f"Recorded on {data}: {spread}. "
            f"To repeat it: course reproduce {self.finding} --scale {self.scale}{seeds}"
        )

    def save(self, folder: Path) -> Path:
        path = folder / f"{self.finding}.json"
        text = json.dumps({"format": FORMAT} | asdict(self), indent=1, ensure_ascii=False)
        write_atomically(path, f"{text}\n".encode())
        return path


def load_finding(name: str, folder: Path | str = ASSETS / "findings") -> Finding:
    """The recorded finding, or the one that `course reproduce` wrote to `folder`."""
    path = Path(folder) / f"{name}.json"
    try:
        facts = json.loads(path.read_bytes())
        if facts.pop("format") > FORMAT:
            raise CourseError(f"{path} was written by a newer course; update the course.")
        if (released := path.with_suffix(".released.json")).exists():  # see docs/formats.md
            facts["details"] = json.loads(released.read_bytes()) | facts["details"]
        return Finding(**facts)
    except (OSError, KeyError, TypeError, ValueError):
        raise CourseError(
            f"{path} is missing or damaged; `course reproduce {name}` writes one."
        ) from None
