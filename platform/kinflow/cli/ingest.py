"""`kinflow ingest`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Literal

import msgspec
import typer

from kinflow.cli.ingest_report import print_reports
from kinflow.cli.options import HomeOption, JsonOption, open_home
from kinflow.home import DEFAULT_HOME, Home
from kinflow.inbox import Inbox, Ingest, Ingested
from kinflow_streams.mapping import SourceMapping
from kinflow_streams.sources.file_request import FileRequest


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
    from kinflow.sources import source_mappings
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


def _record_history(request: FileRequest, period: str, home: Path) -> None:
    from kinflow.cli.progress import counting_stages
    from kinflow.past import parse_period, record_past
    from kinflow.pipeline.plan import Plan

    with counting_stages() as tell:
        periods = record_past(Plan(*open_home(home)), request, parse_period(period), tell)
    typer.echo(f"Recorded the features of {periods:,} periods of {period}.", err=True)
