"""Prometheus metrics, from the home's pulse and model cards at the time of a scrape."""

import shutil
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from prometheus_client.core import Metric
from prometheus_client.registry import Collector

from kinflow.home import Home
from kinflow.monitoring.job_outcomes import failed_jobs
from kinflow.monitoring.pulse import Pulse, read_pulse
from kinflow_streams import clock
from kinflow_streams.errors import KinflowError
from kinflow_training.registry import Card, Registry

_UP_SECONDS = 30  # the figures of an older pulse would pass for today's
_SHARD_FIGURES = {
    "users": "Users that the shard owns.",
    "follows": "Follows made by the shard's users.",
    "tags": "Hashtags that the shard knows.",
    "dirty_rows": "Rows waiting to be published, in the view that has most.",
    "bytes": "Resident memory of the shard's process.",
}


class HomeMetrics(Collector):
    def __init__(self, home: Home) -> None:
        self._home = home

    def collect(self) -> Iterator[Metric]:
        pulse = read_pulse(self._home)
        is_up = pulse is not None and pulse.phase != "stopped" and pulse.age_seconds < _UP_SECONDS
        yield _metric("pipeline_up", "1 while `kinflow run` writes its pulse.", is_up)
        yield _metric("job_failed", "1 if the job's last run failed.", failed_jobs(self._home), "name")
        yield from _of_models(Registry(self._home.models))
        with suppress(FileNotFoundError):
            disk = shutil.disk_usage(self._home.folder)
            yield _metric("disk_free_bytes", "Room on the home's disk.", disk.free)
            yield _metric("disk_size_bytes", "Size of the home's disk.", disk.total)
        if pulse:
            yield from _of_last_pulse(pulse)
        if pulse and is_up:
            yield from _of_running_pipeline(pulse)


def _of_last_pulse(pulse: Pulse) -> Iterator[Metric]:
    unpurged = (clock.now() - pulse.unpurged_since) / clock.SECOND if pulse.unpurged_since else 0
    yield _metric("pulse_age_seconds", "Since the pipeline last wrote its pulse.", pulse.age_seconds)
    yield _metric("dead_letters", "Rejected records that are waiting.", pulse.dead_letters)
    yield _metric("unpurged_erasure_age_seconds", "Of the oldest erasure whose user is still in files.", unpurged)
    yield _metric("erasure_deadline_seconds", "The setting erase_within_hours.", pulse.erase_within_seconds)


def _of_running_pipeline(pulse: Pulse) -> Iterator[Metric]:
    lag = {tuple(place.rsplit("/", 1)): records for place, records in pulse.lag.items()}
    yield _metric("pipeline_loading", "1 while it loads the journal.", pulse.phase == "loading")
    yield _metric("pipeline_hung", "1 when GET /live fails for a stall.", pulse.is_hung)
    yield _metric("stalled_seconds", "Since the pipeline last got something done.", pulse.stalled_seconds)
    yield _metric("reloads_total", "Reloads from the journal after a failure.", pulse.reloads)
    yield _metric("outage_seconds", "How long it has been away; 0 if it works.", pulse.outage_seconds, "of")
    yield _metric("events_per_second", "Accepted records, over the last ten seconds.", pulse.events_per_second)
    yield _metric("rejected_total", "Rejected records.", pulse.rejected, "cause")
    yield _metric("lag_records", "Records in Kafka that are not read yet.", lag, "topic", "partition")
    yield _metric("freshness_seconds", "Age of the oldest commit that is not in the store.", pulse.freshness_seconds)
    yield _metric("stage_seconds_total", "Time spent in each stage.", pulse.stage_seconds, "stage")
    if pulse.shards:  # before the journal is loaded the count may be behind, and its jump would pass for traffic
        yield _metric("events_total", "Accepted records in the home's whole life.", pulse.events)
    for name, meaning in _SHARD_FIGURES.items():
        yield _metric(f"shard_{name}", meaning, dict(enumerate(getattr(s, name) for s in pulse.shards)), "shard")
    shares = {
        (name, tenth / 10): count / sum(sample.counts)
        for name, sample in pulse.scores.items()
        for tenth, count in enumerate(sample.counts)
    }
    drifts = {name: sample.drift for name, sample in pulse.scores.items()}
    yield _metric("score_share", "Of sampled served scores, in the tenth from here on.", shares, "feature", "from")
    yield _metric("score_drift", "Population stability index against earlier samples.", drifts, "feature")


def _of_models(registry: Registry) -> Iterator[Metric]:
    cards: list[Card] = []
    for model, version in registry.promotions().items():
        with suppress(FileNotFoundError, KinflowError):  # one damaged card must not silence every alert
            cards.append(registry.card(model, version))
    ages = {card.model: time.time() - _trained_at(card) for card in cards}
    versions = {(card.model, card.version, card.recipe): 1 for card in cards}
    figures = {(card.model, name): value for card in cards for name, value in card.metrics.items()}
    yield _metric("model_info", "The promoted version.", versions, "model", "version", "recipe")
    yield _metric("model_age_seconds", "Since the promoted version was trained.", ages, "model")
    yield _metric("model_quality", "The figures on the promoted version's card.", figures, "model", "metric")


def _trained_at(card: Card) -> float:
    """A version is named after that time. A file's own would change with a purge or a restore."""
    return datetime.strptime(card.version.rpartition("-")[0], "%Y%m%d-%H%M%S").replace(tzinfo=UTC).timestamp()


def _metric(name: str, meaning: str, values: float | Mapping[Any, float], *labels: str) -> Metric:
    """`values` is by label value, or by a tuple of them."""
    family = f"kinflow_{name.removesuffix('_total')}"
    metric = Metric(family, meaning, "counter" if name.endswith("_total") else "gauge")
    for key, value in values.items() if isinstance(values, Mapping) else [((), values)]:
        named = zip(labels, map(str, key if isinstance(key, tuple) else [key]), strict=True)
        metric.add_sample(f"kinflow_{name}", dict(named), float(value))
    return metric
