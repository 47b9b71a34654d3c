"""`kinflow tags`."""

import sys
from typing import Annotated

import typer

from kinflow.cli.options import DEFAULT_HOME, HomeOption, JsonOption, print_json
from kinflow.home import Home

app = typer.Typer(no_args_is_help=True, help="Work with hashtags.")


@app.command()
def recommend(
    tags: Annotated[
        list[str] | None, typer.Argument(help="A post's tags; or -, for one query a line of standard input.")
    ] = None,
    top: Annotated[int, typer.Option(min=1, max=1000, help="How many to suggest.")] = 10,
    home: HomeOption = DEFAULT_HOME,
    as_json: JsonOption = False,
) -> None:
    """Suggest more tags for a post, best first."""
    from kinflow.cli.display import print_table
    from kinflow.queries import open_lookup
    from kinflow_training.hashtags.recommender import Recommender
    from kinflow_training.registry import Registry

    opened = Home(home)
    recommender = Recommender(open_lookup(opened), Registry(opened.models))
    for query in (line.split() for line in sys.stdin) if tags == ["-"] else [tags or []]:
        suggestions = recommender.recommend(query, top)
        if as_json:
            print_json([{"tag": tag, "score": score} for tag, score in suggestions])
        else:
            print_table(["tag", "score"], suggestions)
        sys.stdout.flush()
