"""A finding's contrasts, each with its confidence interval."""

import re

import plotly.graph_objects as go

from course_kit.findings import Finding, decimals
from course_kit.widgets.style import BLUE, GREY, INK, RED, figure, plain


def interval_chart(finding: Finding, *, title: str, unit: str = "") -> go.Figure:
    """Blue intervals lie on the claim's side of zero, red ones on the other, and grey on both.

    `unit` is a shorter name for the finding's metric.
    """
    contrasts = finding.contrasts
    over = "" if "resampled" in finding.details else f" and {len(finding.seeds)} seeds"
    over = over if finding.seeds[1:] else ", with one seed"
    spread = r"mean and range of \d+ \w+|one seed"
    chart = figure(
        title,
        re.sub(spread, f"95% intervals over test items{over}", finding.caption),
        height=170 + 50 * len(contrasts),
        showlegend=False,
    )
    for contrast in contrasts:
        mean, low, high = (contrast[key] for key in ("mean", "low", "high"))
        colour = BLUE if low > 0 else RED if high < 0 else GREY
        digits = decimals(contrast)
        chart.add_scatter(
            x=[mean],
            y=[plain(contrast["name"])],
            mode="markers+text",
            text=[f"{mean:z.{digits}f} ({low:z.{digits}f} to {high:z.{digits}f})"],
            textposition="top center",
            cliponaxis=False,
            hoverinfo="skip",
            marker={"color": colour, "size": 9},
            error_x={"array": [high - mean], "arrayminus": [mean - low], "color": colour},
        )
    ends = [0, *(contrast[key] for contrast in contrasts for key in ("low", "high"))]
    margin = 0.12 * (max(ends) - min(ends))
    chart.add_vline(0, line={"color": INK, "width": 1})
    chart.update_yaxes(type="category", range=[len(contrasts) - 0.5, -0.8])
    return chart.update_xaxes(
        title=plain(f"difference in {unit or finding.metric}"),
        range=[min(ends) - margin, max(ends) + margin],
    )
