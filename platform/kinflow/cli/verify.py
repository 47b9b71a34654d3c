"""`kinflow verify`."""

from typing import TYPE_CHECKING, Annotated

import typer

from kinflow.cli.options import HomeOption, JsonOption, open_home, print_json
from kinflow.home import DEFAULT_HOME, Home

if TYPE_CHECKING:
    from kinflow_features.verification.comparison import Finding


def verify(
    repair: Annotated[bool, typer.Option("--repair", help="Publish every row again if any is wrong.")] = False,
    home: HomeOption = DEFAULT_HOME,
    as_json: JsonOption = False,
) -> None:
    """Recompute the features from the journal, and compare them with what Feast serves. It exits 1 if any differ."""
    from kinflow.cli.progress import estimating
    from kinflow.inbox import Inbox, Republish
    from kinflow.pipeline.plan import Plan
    from kinflow.session import with_pipeline
    from kinflow.verifying import verify

    Home(home).require()
    opened, settings = open_home(home)
    with estimating(opened, "Verifying", ["verify"]):
        found = left = verify(Plan(opened, settings))
    if repair and _wrong_rows(found):
        with estimating(opened, "Repairing", ["republish", "verify"]):
            with_pipeline(opened, settings, lambda: Inbox(opened.inbox).ask(Republish()))
            left = verify(Plan(opened, settings))
    if as_json:
        print_json({"wrong_rows": _wrong_rows(found), "left": _wrong_rows(left), "views": found})
    else:
        _show(found)
        if left is not found:
            typer.echo(f"After publishing every row again, {_wrong_rows(left):,} differ.")
        elif _wrong_rows(found):
            typer.echo("`kinflow verify --repair` publishes every row again.")
    if _wrong_rows(left):
        raise typer.Exit(1)


def _wrong_rows(findings: list["Finding"]) -> int:
    return sum(finding.wrong_rows for finding in findings)


def _show(findings: list["Finding"]) -> None:
    from kinflow.cli.display import print_table

    print_table(["view", "rows", "wrong"], ([each.view, each.rows, each.wrong_rows] for each in findings))
    examples = [[e.id, f"{each.view}:{e.feature}", e.served, e.expected] for each in findings for e in each.examples]
    if examples:
        typer.echo()
        print_table(["id", "feature", "served", "expected"], examples)
