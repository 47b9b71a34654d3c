"""The Instagram paper's figures."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure
from scipy.cluster import hierarchy

from kinflow_features.paradox.comparison import Finding
from kinflow_features.paradox.measures import MEASURES, SIDES
from kinflow_streams.errors import KinflowError
from kinflow_training.hashtags.explorer import Clustering

_STRENGTHS = {"mean": "weak (mean)", "median": "strong (median)"}


def check_picture(path: Path) -> None:
    if path.suffix not in (".png", ".svg", ".pdf") or not path.absolute().parent.is_dir():
        raise KinflowError(f"Cannot draw to {path}. Name a .png, .svg or .pdf file in a folder that exists.")


def draw_paradox(findings: Sequence[Finding], path: Path) -> None:
    shares = {(each.measure, each.side, each.statistic): each.share for each in findings}
    measures = [m for m in MEASURES if any(shares[m, side, "mean"] for side in SIDES)] or list(MEASURES[:2])
    figure = Figure((11, 1.6 + 0.45 * len(measures)), layout="constrained")
    for axes, side in zip(figure.subplots(1, 2, sharey=True), SIDES, strict=True):
        for shift, (statistic, label) in zip((-0.2, 0.2), _STRENGTHS.items(), strict=True):
            percent = [100 * (shares[measure, side, statistic] or 0) for measure in measures]
            bars = axes.barh(np.arange(len(measures)) + shift, percent, 0.4, label=label)
            axes.bar_label(bars, fmt="%.0f", padding=2, fontsize=8)
        axes.axvline(50, color="grey", linewidth=0.8, linestyle="--")
        axes.set(
            title=f"Users with less than their {side}",
            xlabel="% of users",
            xlim=(0, 105),
            ylim=(len(measures) - 0.4, -0.6),
        )
        axes.set_yticks(range(len(measures)), [measure.replace("_", " ") for measure in measures])
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=2, frameon=False)
    figure.savefig(path, dpi=120)


def draw_dendrogram(clustering: Clustering, path: Path) -> None:
    with rc_context({"text.parse_math": False}):  # a tag with dollar signs is text
        figure = Figure((8, min(1 + 0.2 * len(clustering.tags), 200)), layout="constrained")
        axes = figure.subplots()
        labels = [f"#{tag[:40]}" for tag in clustering.tags]
        hierarchy.dendrogram(clustering.linkage, labels=labels, orientation="right", leaf_font_size=9, ax=axes)
        axes.set(xlabel="cosine distance, average linkage")
        figure.savefig(path, dpi=120)
