"""`kinflow dead-letters`."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import msgspec
import typer

from kinflow.cli.ingest import carry_out, file_request, try_out
from kinflow.cli.ingest_report import print_reports
from kinflow.cli.options import HomeOption, JsonOption, print_json
from kinflow.home import DEFAULT_HOME, Home
from kinflow.reports.cells import printable
from kinflow_streams.errors import KinflowError
from kinflow_streams.journal.journal import Journal
from kinflow_streams.schemas import Schemas
from kinflow_streams.sources.file_request import Replay

if TYPE_CHECKING:
    import polars as pl

_CHARACTERS_SHOWN = 200


class _Cause(msgspec.Struct):
    cause: str
    count: int = 0
    erased: int = 0
    examples: list[dict[str, Any]] = []


def dead_letters(
    cause: Annotated[str | None, typer.Option(metavar="TEXT", help="Only those whose cause holds this text.")] = None,
    examples: Annotated[int, typer.Option(min=0, help="How many to show of each cause.")] = 3,
    export: Annotated[Path | None, typer.Option(metavar="FILE", help="Write them to a new file, to mend.")] = None,
    replay: Annotated[bool, typer.Option("--replay", help="Read them again, with today's settings.")] = False,
    edits: Annotated[
        Path | None,
        typer.Option(metavar="FILE", exists=True, dir_okay=False, help="Replay the records of this export."),
    ] = None,
    type: Annotated[str | None, typer.Option(help="The event type of every replayed record.")] = None,
    as_of: Annotated[str | None, typer.Option(metavar="TIME", help="The time of replayed records with none.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only report what a replay would give.")] = False,
    home: HomeOption = DEFAULT_HOME,
    as_json: JsonOption = False,
) -> None:
    """List rejected records by cause, or replay them after a fix."""
    from kinflow_streams.dead_letters import has_cause, waiting_letters, write_export

    is_replay = replay or edits is not None
    if is_replay and export:
        raise KinflowError("Export first, mend the file, and then replay it with --edits.")
    if not is_replay and (type or as_of or dry_run):
        raise KinflowError("--type, --as-of and --dry-run are for a replay. Add --replay.")
    Home(home).require()
    journal = Journal(Home(home).journal)
    letters = (some.filter(has_cause(cause)) for some in waiting_letters(journal, journal.progress.positions))
    if is_replay:
        chosen = Replay(str(journal.folder), cause, str(edits.absolute()) if edits else None, _schemas(home, letters))
        request = msgspec.structs.replace(file_request(home, [], type, as_of), replay=chosen)
        # A replay writes anew every letter that it does not accept, so one that would accept none is not made.
        result = try_out(request, journal.progress.positions)
        if (result.files[0].gave_events or result.files[0].tally.skipped) and not dry_run:
            result = carry_out(request, home)
        print_reports(result, as_json)
        report = result.files[0]
        raise typer.Exit(1 if report.error or (report.tally.rejected and not report.tally.events) else 0)
    if not export:
        _print_causes(_by_cause(letters, examples), as_json)
    elif as_json:
        print_json({"exported": write_export(export, letters)})
    else:
        typer.echo(f"Wrote {write_export(export, letters):,} letters. Mend each `record`, then pass --edits {export}.")


def _schemas(home: Path, letters: Iterable["pl.DataFrame"]) -> Schemas:
    from kinflow.settings import load_settings
    from kinflow_streams.dead_letters import named_schemas

    registry = load_settings(Home(home).folder).schema_registry.client()
    return registry.fetch(named_schemas(letters)) if registry else {}


def _by_cause(letters: Iterable["pl.DataFrame"], examples: int) -> list[_Cause]:
    from kinflow_streams.dead_letters import exported

    causes: dict[str, _Cause] = {}
    for some in letters:
        for (name,), alike in some.partition_by("cause", as_dict=True).items():
            cause = causes.setdefault(name, _Cause(name))
            cause.count += len(alike)
            cause.erased += alike["record"].null_count()
            cause.examples += exported(alike.head(examples - len(cause.examples)))
    return sorted(causes.values(), key=lambda cause: (-cause.count, cause.cause))


def _print_causes(causes: list[_Cause], as_json: bool) -> None:
    if as_json:
        print_json({"rejected": sum(cause.count for cause in causes), "causes": causes})
        return
    if not causes:
        typer.echo("No dead letters.")
    for cause in causes:
        typer.echo(printable(f"{cause.count:,}  {cause.cause}" + f" ({cause.erased:,} erased)" * bool(cause.erased)))
        for letter in cause.examples:
            record = letter["record"]
            text = "(erased)" if record is None else record if isinstance(record, str) else bytes(record).decode()
            shown = text[:_CHARACTERS_SHOWN] + "…" * (len(text) > _CHARACTERS_SHOWN)
            typer.echo(printable(f"  {letter['source']}:{letter['position']}  {shown}"))
