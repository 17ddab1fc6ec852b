"""docs/findings.md, from the recorded results, their notes.toml, and the papers' tables."""

import statistics
import tomllib
from collections.abc import Iterable, Sequence
from typing import Any

from course_kit.files import ASSETS
from course_kit.findings import FINDINGS, Finding, decimals, lines_of, load_finding
from course_kit.published import published
from course_tools.experiments.chart import findings_chart
from course_tools.experiments.convergence import PATIENCE

_OPENING = """\
<!-- Written by `course build` from course_kit/assets/findings/. Make changes there. -->

# Findings

Each finding is one claim from a paper, and the smallest fair experiment that tests it. By its rule,
the claim holds for our small models in {holding} of {count} cases.

![The verdict of each finding, with the intervals of its contrasts](findings.svg)

A **contrast** is a difference between conditions that the claim says is above zero. A claim
**holds** if the 95% intervals of all its contrasts are above zero, is **contradicted** if one is
below zero, and is otherwise **inconclusive**. The findings have different measures, so the chart
divides each difference by the smallest one that would matter, which was chosen before the run.

A run that trains **to convergence** stops when {patience} validations in a row bring no better
score. It then goes on from its best weights for a short cool-down, in which the learning rate falls
to zero. The cool-down counts among its updates, so the best update is often the last.

**Published** figures are the papers' own, from far larger models and mostly from other test sets:
compare the order of the conditions, not the numbers. **Recorded** figures are ours: the mean and,
in brackets, the range over the seeds, or over three resamples of the test set where nothing is
trained. `course reproduce NAME --scale full` repeats one; the times are from an AMD EPYC
(Zen 3 or 5). BLEU is sacreBLEU 2.6.0's default
(`nrefs:1|case:mixed|eff:no|tok:13a|smooth:exp`), and Multi30k's test set is that of 2016.
"""


def documents() -> dict[str, str]:
    """The files of docs/ that are generated, by name."""
    chart = findings_chart([load_finding(name) for name in FINDINGS])
    return {"findings.md": findings_page(), "findings.svg": chart}


def duration(name: str) -> str:
    """How long a finding takes at the `full` scale."""
    if (minutes := _notes()[name]["minutes"]) < 1:
        return "less than a minute"
    return f"about {minutes} minutes" if minutes < 90 else f"about {round(minutes / 60)} hours"


def _notes() -> dict[str, Any]:
    return tomllib.loads((ASSETS / "findings" / "notes.toml").read_text("utf-8"))


def findings_page() -> str:
    notes = _notes()
    findings = [(load_finding(name), notes[name]) for name in FINDINGS]
    holding = sum(finding.holds for finding, _ in findings)
    head = ["Finding", "The claim", "Published", "Recorded", "Our data", "Holds"]
    parts = [
        _OPENING.format(holding=holding, count=len(findings), patience=PATIENCE),
        _table(head, (_row(*each) for each in findings)),
        *(_section(*each) for each in findings),
    ]
    return "\n".join(parts)


def spread(values: Sequence[float], digits: int = 1) -> str:
    mean, low, high = (f"{x(values):.{digits}f}" for x in (statistics.fmean, min, max))
    return f"{mean} ({low}–{high})" if values[1:] else mean


def _table(head: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "".join(f"| {' | '.join(row)} |\n" for row in (head, ["---"] * len(head), *rows))


def _recorded(finding: Finding, note: dict[str, Any], condition: str) -> str:
    return spread(finding.arms[condition], note.get("digits", 1))


def _published(note: dict[str, Any]) -> str:
    """Each cell is named by values that only its row has, and then by its column."""
    if "table" not in note:
        return "In words only"
    lines, (rows, _) = [note["unit"]], published(note["table"])
    for label, (*keys, column) in note["published"].items():
        [row] = [row for row in rows if set(keys) <= set(row.values())]
        lines.append(f"{label}: {row[column]}")
    return "<br>".join(lines)


def _contrast(contrast: dict[str, Any]) -> list[str]:
    mean, low, high = (f"{contrast[x]:z.{decimals(contrast)}f}" for x in ("mean", "low", "high"))
    return [contrast["name"], mean, f"{low} to {high}", f"{contrast['matters']:g}"]


def _contrasts(finding: Finding) -> str:
    """Their table, and how long the runs were."""
    others = finding.details.get("other contrasts", [])
    rows = [_contrast(x) for x in finding.contrasts]
    rows += [_contrast(x | {"name": f"{x['name']} (not in the verdict)"}) for x in others]
    head = ["Contrast", "Difference", "95% interval", "Smallest that matters"]
    lengths = (
        [name, *(", ".join(str(run[key]) for run in runs) for key in ("updates", "best_update"))]
        for name, runs in finding.runs.items()
    )
    tables = [_table(head, rows)]
    tables += [_table(["Runs", "Updates", "Best update"], lengths)] if finding.runs else []
    return "".join(f"{table}\n" for table in tables)


def _row(finding: Finding, note: dict[str, Any]) -> list[str]:
    recorded = [
        f"{label}: {_recorded(finding, note, condition)}"
        for label, condition in note["recorded"].items()
    ]
    return [
        f"[`{finding.finding}`](#{finding.finding})",
        finding.claim,
        _published(note),
        "<br>".join([note["our_unit"], *recorded]),
        finding.data.replace("builtin", "built-in (**synthetic**)"),
        "Yes" if finding.holds else f"**{finding.verdict.capitalize()}**",
    ]


def _grid(title: str, lines: dict[str, dict[str, list[float]]], digits: int) -> str:
    points = list(dict.fromkeys(x for line in lines.values() for x in line))
    rows = (
        [name, *(spread(line[x], digits) if x in line else "" for x in points)]
        for name, line in lines.items()
    )
    return _table([title, *(x or "Recorded" for x in points)], rows) + "\n"


def _scores(finding: Finding, note: dict[str, Any]) -> str:
    digits = note.get("digits", 1)
    tables = _grid(note.get("columns", ""), finding.lines(), digits)
    if others := note.get("others"):
        lines = lines_of(finding.details["other scores"])
        chosen = {name: {x: line[x] for x in others["columns"]} for name, line in lines.items()}
        tables += _grid(others["title"], chosen, digits)
    return tables


def _section(finding: Finding, note: dict[str, Any]) -> str:
    lesson = f"[lesson {note['lesson'][:2]}](../notebooks/{note['lesson']}/{note['lesson']}.ipynb)"
    source = f" {published(note['table'])[1].rstrip('.')}." if "table" in note else ""
    time = f" It takes {duration(finding.finding)} on one core."
    return (
        f"## {finding.finding}\n\n"
        f"{finding.claim} See {lesson}.{source}\n\n"
        f"{note['method'].strip()} The measure: {finding.metric}.{time}\n\n"
        + _scores(finding, note)
        + _contrasts(finding)
        + f"**{finding.verdict.capitalize()}.** The rule: {finding.rule}\n"
        + (f"\n{note['remarks'].strip()}\n" if "remarks" in note else "")
    )
