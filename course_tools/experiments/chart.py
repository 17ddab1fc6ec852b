"""docs/findings.svg: every finding's verdict, and its contrasts on one axis."""

import html
import math
from collections.abc import Sequence

from course_kit.findings import Finding

# The colours of `interval_chart`.
BLUE, RED, GREY, INK = "#0072B2", "#D55E00", "#6B7079", "#24292F"
COLOURS = {"holds": BLUE, "contradicted": RED, "inconclusive": GREY}
TICKS = (-30, -10, -3, -1, 0, 1, 3, 10, 30)
LIMIT = 50  # the axis ends there, on both sides
# In pixels.
WIDTH, LEFT, RIGHT, TOP, ROW, STEP = 860, 190, 730, 96, 24, 7
_CENTRED = 'text-anchor="middle"'


def position(multiple: float) -> float:
    """Of a multiple of the smallest difference that matters. Far from 0 the axis is logarithmic."""
    share = math.asinh(max(-LIMIT, min(LIMIT, multiple))) / math.asinh(LIMIT)
    return round(LEFT + (RIGHT - LEFT) * (1 + share) / 2, 1)


def findings_chart(findings: Sequence[Finding]) -> str:
    parts, top = [], TOP
    for finding in findings:
        height = max(ROW, STEP * len(finding.contrasts) + 12)
        parts += _row(finding, top, height)
        top += height
    middle, (near, far) = position(0), map(position, (-1, 1))
    band = f'x="{near}" y="{TOP}" width="{far - near:.1f}" height="{top - TOP}"'
    frame = [
        f'<rect width="{WIDTH}" height="{top + 56}" fill="white"/>',
        f'<rect {band} fill="#EEF0F2"/>',
        f'<path d="M{middle} {TOP}V{top}" stroke="{INK}"/>',
        _text(12, 26, "Which of the papers' claims hold in our experiments?", 'font-size="17"'),
        _text(12, 48, "Recorded. Each line is a contrast's 95% interval, and its dot is the mean."),
        _text(middle - 12, TOP - 12, "← against the claim", 'text-anchor="end"'),
        _text(middle + 12, TOP - 12, "as the paper claims →"),
        *(_text(position(x), top + 18, str(x).replace("-", "−"), _CENTRED) for x in TICKS),
        _text(middle, top + 42, "difference, in multiples of the smallest that matters", _CENTRED),
    ]
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" viewBox="0 0 {WIDTH} {top + 56}" '
        f'font-family="system-ui, sans-serif" font-size="13">\n'
        + "".join(f"{part}\n" for part in frame + parts)
        + "</svg>\n"
    )


def _row(finding: Finding, top: int, height: int) -> list[str]:
    middle = top + height / 2
    parts = [
        f'<path d="M12 {top}H{WIDTH - 12}" stroke="#D8DCE0"/>',
        _text(12, middle + 4, finding.finding),
    ]
    for number, contrast in enumerate(finding.contrasts):
        y = middle + STEP * (number - (len(finding.contrasts) - 1) / 2)
        low, mean, high = (
            position(contrast[x] / contrast["matters"]) for x in ("low", "mean", "high")
        )
        colour = BLUE if contrast["low"] > 0 else RED if contrast["high"] < 0 else GREY
        parts.append(
            f'<g stroke="{colour}" fill="{colour}"><title>{html.escape(contrast["name"])}</title>'
            f'<path d="M{low} {y}H{high}" stroke-width="2"/>'
            f'<circle cx="{mean}" cy="{y}" r="2.5"/></g>'
        )
    colour = COLOURS[finding.verdict]
    return [*parts, _text(RIGHT + 20, middle + 4, finding.verdict, 'font-weight="bold"', colour)]


def _text(x: float, y: float, text: str, attributes: str = "", colour: str = INK) -> str:
    return f'<text x="{x}" y="{y}" fill="{colour}" {attributes}>{html.escape(text)}</text>'
