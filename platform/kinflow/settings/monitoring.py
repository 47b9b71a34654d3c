"""Logs, liveness and drift."""

from typing import Literal

from kinflow.settings.section import Positive, Section, Span


class MonitoringSettings(Section):
    log_format: Literal["text", "json"] = "text"
    hang_seconds: Positive = 600
    drift_every_minutes: Span = 5
