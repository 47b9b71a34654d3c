"""`kinflow tags`."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from kinflow.cli.options import HomeOption, JsonOption, print_json
from kinflow.home import DEFAULT_HOME

if TYPE_CHECKING:
    from kinflow.queries import Queries

app = typer.Typer(no_args_is_help=True, help="Recommend, compare and cluster hashtags.")

Top = Annotated[int, typer.Option(min=1, max=1000, help="How many tags.")]
Post = Annotated[str, typer.Argument(help="A post's tags, in quotes.")]


@app.command()
def recommend(
    tags: Annotated[
        list[str] | None, typer.Argument(help="A post's tags; or -, for one query a line of standard input.")
    ] = None,
    top: Top = 10,
    user: Annotated[str | None, typer.Option(help="Also use this user's own tags.")] = None,
    prefix: Annotated[str, typer.Option(help="Suggest only tags that start so.")] = "",
    method: Literal["default", "co-occurrence", "mean-vector"] = "default",
    home: HomeOption = DEFAULT_HOME,
    as_json: JsonOption = False,
) -> None:
    """Suggest more tags for a post, best first."""
    recommender = _open(home).recommender
    for query in (line.split() for line in sys.stdin) if tags == ["-"] else [tags or []]:
        if not as_json and (unknown := recommender.unknown(query)):
            typer.echo(f"No post has {', '.join(map(repr, unknown))}, so you may get only popular tags.", err=True)
        ranked = recommender.recommend(query, top, user, prefix, method)
        _show(ranked if as_json else [(tag, score or "popular") for tag, score in ranked], as_json)
        sys.stdout.flush()


@app.command()
def similar(tags: list[str], top: Top = 10, home: HomeOption = DEFAULT_HOME, as_json: JsonOption = False) -> None:
    """The nearest tags, by cosine."""
    _show(_open(home).explorer.similar(tags, top), as_json)


@app.command()
def similarity(first: str, second: str, home: HomeOption = DEFAULT_HOME, as_json: JsonOption = False) -> None:
    """The cosine of two tags' vectors."""
    _show_number("similarity", _open(home).explorer.similarity(first, second), as_json)


@app.command()
def analogy(
    tag: str, minus: str, plus: str, top: Top = 10, home: HomeOption = DEFAULT_HOME, as_json: JsonOption = False
) -> None:
    """The tags nearest to TAG - MINUS + PLUS."""
    _show(_open(home).explorer.similar([tag, plus], top, [minus]), as_json)


@app.command()
def cluster(
    tags: Annotated[list[str] | None, typer.Argument(help="By default, the most used.")] = None,
    top: Top = 40,
    groups: Annotated[int, typer.Option(min=1, help="The most groups to cut the tree into.")] = 8,
    picture: Annotated[Path, typer.Option(help="Where to draw the dendrogram: a .png, .svg or .pdf file.")] = Path(
        "dendrogram.png"
    ),
    home: HomeOption = DEFAULT_HOME,
    as_json: JsonOption = False,
) -> None:
    """Group tags by average linkage, and draw the dendrogram."""
    from kinflow.cli.display import print_table
    from kinflow.reports.pictures import check_picture, draw_dendrogram

    check_picture(picture)
    clustering = _open(home).explorer.cluster(tags or [], top, groups)
    draw_dendrogram(clustering, picture)
    if as_json:
        print_json(clustering.groups)
    else:
        print_table(["group", "tags"], ([n, " ".join(group)] for n, group in enumerate(clustering.groups, start=1)))
        typer.echo(f"The dendrogram is in {picture}.")


@app.command()
def distance(first: Post, second: Post, home: HomeOption = DEFAULT_HOME, as_json: JsonOption = False) -> None:
    """Word Mover's Distance between two posts."""
    posts = (post.replace(",", " ").split() for post in (first, second))
    _show_number("distance", _open(home).explorer.distance(*posts), as_json)


@app.command()
def trending(top: Top = 10, home: HomeOption = DEFAULT_HOME, as_json: JsonOption = False) -> None:
    """The tags that have risen most over their usual rate."""
    if (rising := _open(home).explorer.trending(top)) or as_json:
        _show(rising, as_json)
    else:
        typer.echo("No tag is trending. That takes recent, dated posts, and three authors.")


@app.command()
def export(
    file: Path,
    binary: Annotated[bool, typer.Option("--binary", help="word2vec's binary format.")] = False,
    home: HomeOption = DEFAULT_HOME,
    as_json: JsonOption = False,
) -> None:
    """Write the tag vectors in word2vec's format."""
    count = _open(home).explorer.export(file, binary)
    if as_json:
        print_json({"tags": count})
    else:
        typer.echo(f"Wrote {count:,} vectors to {file}.")


def _open(home: Path) -> "Queries":
    from kinflow.queries import Queries

    return Queries(home)


def _show(ranked: Sequence[tuple[str, float | str]], as_json: bool) -> None:
    if as_json:
        print_json([{"tag": tag, "score": score} for tag, score in ranked])
    else:
        from kinflow.cli.display import print_table

        print_table(["tag", "score"], ranked)


def _show_number(name: str, number: float, as_json: bool) -> None:
    if as_json:
        print_json({name: number})
    else:
        typer.echo(f"{number:.4f}")
