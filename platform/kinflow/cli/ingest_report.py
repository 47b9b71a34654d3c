"""What `ingest` and a replay of dead letters say of each file."""

import msgspec
import typer

from kinflow.cli.options import print_json
from kinflow.inbox import Ingested
from kinflow.reports.cells import printable
from kinflow_streams.sources.file_request import FileReport

_CAUSES_SHOWN = 5


def print_reports(result: Ingested, as_json: bool) -> None:
    if as_json:
        events, rejected = sum(f.tally.events for f in result.files), sum(f.tally.rejected for f in result.files)
        print_json({"events": events, "rejected": rejected, **msgspec.to_builtins(result)})
    for report in result.files:
        if not (as_json and report.gave_events):
            typer.echo("\n".join(map(printable, _describe(report))), err=not report.gave_events)
    if result.undated_losers and not as_json:
        typer.echo(f"{result.undated_losers:,} undated rows lost to dated events. Use --as-of to give them a time.")


def _describe(report: FileReport) -> list[str]:
    from kinflow_streams.decoding.times import format_time

    tally = report.tally
    if report.error:
        return [f"Error: {report.path}: {report.error}"]
    if report.skipped:
        return [f"{report.path}: skipped, since it was ingested before (--again reads it anyway)"]
    types = ", ".join(f"{count:,} {name}" for name, count in sorted(tally.types.items()))
    lines = [f"{report.path}: {tally.events:,} events ({types})" if types else f"{report.path}: no events"]
    if tally.earliest is not None and tally.latest is not None:
        lines.append(f"  from {format_time(tally.earliest)} to {format_time(tally.latest)}")
    lines += [f"  {note}" for note in report.notes]
    if report.resumed:
        lines.append("  resumed where an earlier ingest stopped")
    counts = {
        "messages are no event, and were skipped": tally.skipped,
        "had no `type`, so their fields decided": tally.inferred,
        "are undated: they lose to dated events and stay out of trends": tally.undated,
    }
    lines += [f"  {count:,} {what}" for what, count in counts.items() if count]
    causes = sorted(tally.causes.items(), key=lambda item: (-item[1], item[0]))
    for cause, count in causes[:_CAUSES_SHOWN]:
        where = f" (first at row {report.first_rejected[cause]})" if cause in report.first_rejected else ""
        lines.append(f"  {count:,} rejected: {cause}{where}")
    if rest := sum(count for _, count in causes[_CAUSES_SHOWN:]):
        lines.append(f"  {rest:,} rejected for other causes")
    return lines
