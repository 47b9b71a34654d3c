"""An evaluation of the age and gender models as one HTML page that makes no requests."""

import io
from collections.abc import Callable
from html import escape

import numpy as np
from matplotlib.figure import Figure
from sklearn.calibration import calibration_curve
from sklearn.metrics import roc_curve

from kinflow.reports.cells import cell
from kinflow_features.labels import AGE, GENDER, SHARES
from kinflow_streams.arrays import Floats, Mask
from kinflow_training.demographics.evaluation import Evaluation
from kinflow_training.demographics.shares import or_even
from kinflow_training.result_table import ResultTable

_STYLE = """body{font:15px/1.5 system-ui,sans-serif;max-width:70rem;
margin:2rem auto;padding:0 1rem;color:#222;background:#fff}
table{border-collapse:collapse;font-variant-numeric:tabular-nums}svg{width:100%;height:auto}
th,td{padding:.25rem .7rem;border-bottom:1px solid #ddd;text-align:right}:is(th,td):first-child{text-align:left}"""
_POINTS = 200

Curve = Callable[[Mask, Floats], tuple[Floats, Floats]]


def render(evaluation: Evaluation) -> str:
    summary, *tables = evaluation.tables
    plots = [_plots(evaluation, GENDER, "Female"), _plots(evaluation, AGE, "Under 18")]
    return (
        f'<!doctype html><html lang="en"><meta charset="utf-8"><title>Age and gender evaluation</title>'
        f"<style>{_STYLE}</style>"
        "<h1>Age and gender evaluation</h1><p>Every figure is on labelled users who were hidden from training and from "
        "propagation. A dash means that the data lacks what the figure needs.</p>"
        f"{_table(summary)}{''.join(plots)}{''.join(map(_table, tables))}</html>"
    )


def _table(table: ResultTable) -> str:
    header = "".join(f"<th>{escape(name.replace('_', ' '))}</th>" for name in table.columns)
    rows = "".join("<tr>" + "".join(f"<td>{escape(cell(value))}</td>" for value in row) + "</tr>" for row in table.rows)
    return f"<h2>{escape(table.title)}</h2><table><tr>{header}</tr>{rows}</table>"


def _plots(evaluation: Evaluation, label: int, first_class: str) -> str:
    """For the label's first class against the rest."""
    users = evaluation.labels[:, label] > 0
    truth = evaluation.labels[users, label] == 1
    if len(set(truth)) < 2:
        return ""
    figure = Figure((12, 4.2), layout="constrained")
    for axes, (title, (x_name, y_name, curve)) in zip(figure.subplots(1, 3), _CURVES.items(), strict=True):
        for model, shares in evaluation.shares.items():
            x, y = curve(truth, or_even(shares)[users, SHARES[label].start].clip(0, 1))
            kept = np.unique(np.linspace(0, len(x) - 1, _POINTS).astype(int))
            axes.plot(x[kept], y[kept], label=model, linewidth=2.2 if model == "default" else 1)
        chance = [truth.mean()] * 2 if curve is _precision_by_reach else [0, 1]
        axes.plot([0, 1], chance, color="grey", linestyle="--", linewidth=0.8)
        axes.set(title=title, xlabel=x_name, ylabel=y_name, xlim=(0, 1), ylim=(0, 1.02))
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=5, frameon=False)
    figure.savefig(svg := io.StringIO(), format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]))
    return f"<h2>{first_class}</h2>{svg.getvalue()[svg.getvalue().index('<svg') :]}"


def _precision_by_reach(truth: Mask, chances: Floats) -> tuple[Floats, Floats]:
    chosen = np.arange(1, len(truth) + 1)
    return chosen / len(truth), np.cumsum(truth[np.argsort(-chances, kind="stable")]) / chosen


_CURVES: dict[str, tuple[str, str, Curve]] = {
    "ROC": ("false positive rate", "true positive rate", lambda truth, chances: roc_curve(truth, chances)[:2]),
    "Calibration": (
        "predicted",
        "observed",
        lambda truth, chances: calibration_curve(truth, chances, n_bins=10, strategy="quantile")[::-1],
    ),
    "Precision against reach": ("share of users chosen", "share of those who are", _precision_by_reach),
}
