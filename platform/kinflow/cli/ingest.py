"""`kinflow ingest`."""

from pathlib import Path
from typing import Annotated

import msgspec
import typer

from kinflow.cli.options import DEFAULT_HOME, HomeOption, JsonOption, open_home, print_json
from kinflow.home import Home
from kinflow.inbox import Inbox, Ingest, Ingested
from kinflow_streams.sources.file_request import FileReport, FileRequest

_CAUSES_SHOWN = 5


def ingest(
    files: Annotated[list[Path], typer.Argument(help="JSON lines, CSV, TSV or Parquet files, or folders of them.")],
    as_of: Annotated[str | None, typer.Option(metavar="TIME", help="The time of rows that have no `ts`.")] = None,
    type: Annotated[str | None, typer.Option(help="The event type of every row.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only report what the files would give.")] = False,
    again: Annotated[bool, typer.Option("--again", help="Read even files that were ingested before.")] = False,
    home: HomeOption = DEFAULT_HOME,
    as_json: JsonOption = False,
) -> None:
    """Backfill from files. It returns once their features can be read."""
    from kinflow.cli.display import counting_events
    from kinflow.session import with_pipeline
    from kinflow.settings import load_settings
    from kinflow_streams.decoding.event_types import check_event_type
    from kinflow_streams.decoding.times import parse_past_time
    from kinflow_streams.sources.backfill import Backfill
    from kinflow_streams.sources.files import find_files

    paths, gender_codes = [str(path) for path in find_files(files)], load_settings(Home(home).folder).gender_codes
    request = FileRequest(
        paths, type and check_event_type(type), parse_past_time(as_of) if as_of else None, gender_codes, again
    )
    if dry_run:
        backfill = Backfill(request, {}, seed=0)
        for _ in backfill:
            pass
        result = Ingested(backfill.reports, 0)
    else:
        opened, settings = open_home(home)
        with counting_events(opened, "Ingesting"):
            answer = with_pipeline(opened, settings, lambda: Inbox(opened.inbox).ask(Ingest(request)))
        result = msgspec.convert(answer, Ingested)
    _report(result, as_json)
    if not all(report.gave_events for report in result.files):
        raise typer.Exit(1)


def _report(result: Ingested, as_json: bool) -> None:
    if as_json:
        events, rejected = sum(f.tally.events for f in result.files), sum(f.tally.rejected for f in result.files)
        print_json({"events": events, "rejected": rejected, **msgspec.to_builtins(result)})
    for report in result.files:
        if not (as_json and report.gave_events):
            typer.echo(_describe(report), err=not report.gave_events)
    if result.undated_losers and not as_json:
        typer.echo(f"{result.undated_losers:,} undated rows lost to dated events. Use --as-of to give them a time.")


def _describe(report: FileReport) -> str:
    tally = report.tally
    if report.error:
        return f"Error: {report.path}: {report.error}"
    if report.skipped:
        return f"{report.path}: skipped, since it was ingested before (--again reads it anyway)"
    types = ", ".join(f"{count:,} {name}" for name, count in sorted(tally.types.items()))
    lines = [f"{report.path}: {tally.events:,} events ({types})" if types else f"{report.path}: no events"]
    lines += ["  resumed where an earlier ingest stopped"] * report.resumed
    lines += [f"  {tally.inferred:,} had no `type`, so their fields decided"] * (tally.inferred > 0)
    lines += [f"  {tally.undated:,} are undated: they lose to dated events and stay out of trends"] * (
        tally.undated > 0
    )
    causes = sorted(tally.causes.items(), key=lambda item: (-item[1], item[0]))
    lines += [f"  {count:,} rejected: {cause}" for cause, count in causes[:_CAUSES_SHOWN]]
    if rest := sum(count for _, count in causes[_CAUSES_SHOWN:]):
        lines.append(f"  {rest:,} rejected for other causes")
    return "\n".join(lines)
