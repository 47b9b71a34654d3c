"""`kinflow ingest`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Literal

import msgspec
import typer

from kinflow.cli.options import DEFAULT_HOME, HomeOption, JsonOption, open_home, print_json, source_mappings
from kinflow.home import Home
from kinflow.inbox import Inbox, Ingest, Ingested
from kinflow.reports.cells import printable
from kinflow_streams.mapping import SourceMapping
from kinflow_streams.sources.file_request import FileReport, FileRequest

_CAUSES_SHOWN = 5


def ingest(
    files: Annotated[list[Path], typer.Argument(help="JSON lines, CSV, Parquet or Avro files, or folders of them.")],
    as_of: Annotated[str | None, typer.Option(metavar="TIME", help="The time of rows that have no `ts`.")] = None,
    type: Annotated[str | None, typer.Option(help="The event type of every row.")] = None,
    columns: Annotated[
        str | None, typer.Option(metavar="A,B", help="The columns of files that have no header, in order.")
    ] = None,
    format: Annotated[
        Literal["json", "debezium", "jetstream"] | None, typer.Option(help="What the files' messages are.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only report what the files would give.")] = False,
    again: Annotated[bool, typer.Option("--again", help="Read even files that were ingested before.")] = False,
    history: Annotated[
        str | None,
        typer.Option(metavar="PERIOD", help="On an empty home, first record the features of each past period: 1d, 6h."),
    ] = None,
    home: HomeOption = DEFAULT_HOME,
    as_json: JsonOption = False,
) -> None:
    """Backfill from files. It returns once their features can be read."""
    from kinflow_streams.sources.files import find_files

    request = file_request(home, [str(path) for path in find_files(files)], type, as_of)
    given = [SourceMapping(files="*", columns=[name.strip() for name in columns.split(",")])] if columns else []
    given += [SourceMapping(files="*", format=format)] if format else []
    request = msgspec.structs.replace(request, again=again, mappings=given + request.mappings)
    if history and not dry_run:
        _record_history(request, history, home)
    result = try_out(request, {}) if dry_run else carry_out(request, home)
    print_reports(result, as_json)
    if not all(report.gave_events for report in result.files):
        raise typer.Exit(1)


def file_request(home: Path, paths: list[str], type: str | None, as_of: str | None) -> FileRequest:
    from kinflow.settings import load_settings
    from kinflow_streams.decoding.event_types import check_event_type
    from kinflow_streams.decoding.times import parse_past_time

    settings, time = load_settings(Home(home).folder), parse_past_time(as_of) if as_of else None
    type = check_event_type(type, settings.own.events) if type else None
    return FileRequest(paths, type, time, settings.gender_codes, mappings=source_mappings(settings))


def try_out(request: FileRequest, positions: Mapping[str, int]) -> Ingested:
    from kinflow_streams.sources.backfill import Backfill

    backfill = Backfill(request, positions, seed=0)
    for _ in backfill:
        pass
    return Ingested(backfill.reports, 0)


def carry_out(request: FileRequest, home: Path) -> Ingested:
    from kinflow.cli.progress import counting_events
    from kinflow.session import with_pipeline
    from kinflow_streams.sources.file_sizes import estimate_records

    opened, settings = open_home(home)
    with counting_events(opened, "Ingesting", estimate_records(map(Path, request.paths)) or None):
        answer = with_pipeline(opened, settings, lambda: Inbox(opened.inbox).ask(Ingest(request)))
    return msgspec.convert(answer, Ingested)


def print_reports(result: Ingested, as_json: bool) -> None:
    if as_json:
        events, rejected = sum(f.tally.events for f in result.files), sum(f.tally.rejected for f in result.files)
        print_json({"events": events, "rejected": rejected, **msgspec.to_builtins(result)})
    for report in result.files:
        if not (as_json and report.gave_events):
            typer.echo("\n".join(map(printable, _describe(report))), err=not report.gave_events)
    if result.undated_losers and not as_json:
        typer.echo(f"{result.undated_losers:,} undated rows lost to dated events. Use --as-of to give them a time.")


def _record_history(request: FileRequest, period: str, home: Path) -> None:
    from kinflow.cli.progress import counting_stages
    from kinflow.past import parse_period, record_past
    from kinflow.pipeline.plan import Plan

    with counting_stages() as tell:
        periods = record_past(Plan(*open_home(home)), request, parse_period(period), tell)
    typer.echo(f"Recorded the features of {periods:,} periods of {period}.", err=True)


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
    lines += ["  resumed where an earlier ingest stopped"] * report.resumed
    lines += [f"  {tally.skipped:,} messages are no event, and were skipped"] * (tally.skipped > 0)
    lines += [f"  {tally.inferred:,} had no `type`, so their fields decided"] * (tally.inferred > 0)
    lines += [f"  {tally.undated:,} are undated: they lose to dated events and stay out of trends"] * (
        tally.undated > 0
    )
    causes = sorted(tally.causes.items(), key=lambda item: (-item[1], item[0]))
    for cause, count in causes[:_CAUSES_SHOWN]:
        where = f" (first at row {report.first_rejected[cause]})" if cause in report.first_rejected else ""
        lines.append(f"  {count:,} rejected: {cause}{where}")
    if rest := sum(count for _, count in causes[_CAUSES_SHOWN:]):
        lines.append(f"  {rest:,} rejected for other causes")
    return lines
