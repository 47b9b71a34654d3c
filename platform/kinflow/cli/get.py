"""`kinflow get`."""

from typing import Annotated

import typer

from kinflow.cli.options import HomeOption, JsonOption, print_json
from kinflow.home import DEFAULT_HOME, Home

app = typer.Typer(no_args_is_help=True, help="Look features up in Feast's online store.")


@app.command()
def user(
    ids: Annotated[list[str], typer.Argument()], home: HomeOption = DEFAULT_HOME, as_json: JsonOption = False
) -> None:
    """Every feature of these users."""
    show(Home(home), "user_id", ids, as_json)


@app.command()
def hashtag(
    tags: Annotated[list[str], typer.Argument()], home: HomeOption = DEFAULT_HOME, as_json: JsonOption = False
) -> None:
    """Every feature of these tags, in any spelling."""
    from kinflow_streams.decoding.tags import normalise_tag

    show(Home(home), "hashtag", [normalise_tag(tag) for tag in tags], as_json)


def show(home: Home, entity: str, ids: list[str], as_json: bool = False) -> None:
    from kinflow.cli.display import print_table
    from kinflow.queries import Queries
    from kinflow_features.serving.home_views import views_of

    lookup = Queries(home.folder).lookup
    views = {view.name: lookup.columns(view, ids) for view in views_of(home.feast).values() if view.entity == entity}
    if as_json:
        print_json(
            [
                {
                    entity: id,
                    **{view: {name: values[n] for name, values in columns.items()} for view, columns in views.items()},
                }
                for n, id in enumerate(ids)
            ]
        )
    else:
        # Rows that are null for everyone would bury the rest.
        rows = ([f"{view}:{name}", *values] for view, columns in views.items() for name, values in columns.items())
        if served := [row for row in rows if any(value is not None for value in row[1:])]:
            print_table([entity, *ids], served)
        for n, id in enumerate(ids, start=1):
            if all(row[n] is None for row in served):
                typer.echo(f"Nothing is served for {id!r}. Spell it as your events do.", err=True)
