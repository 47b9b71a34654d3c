"""`kinflow feast`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from kinflow.cli.options import HomeOption, JsonOption, open_home, print_json
from kinflow.home import DEFAULT_HOME, Home
from kinflow_streams.errors import KinflowError

if TYPE_CHECKING:
    from kinflow_features.serving.host import Host
    from kinflow_features.serving.repository import Repository

app = typer.Typer(no_args_is_help=True, help="Keep kinflow's views in a Feast repository of your own.")


@app.command()
def definitions(
    output: Annotated[Path | None, typer.Option(help="By default PREFIXviews.py, in the repository.")] = None,
    home: HomeOption = DEFAULT_HOME,
    as_json: JsonOption = False,
) -> None:
    """Write the module that defines kinflow's views, for you to commit and `feast apply`."""
    repository, host = _hosted(home)
    from kinflow_features.serving.definitions import named_definitions
    from kinflow_features.serving.definitions_module import HEADER, module_text
    from kinflow_streams import durable

    path = output or host.folder / f"{host.naming.prefix}views.py"
    if path.exists() and not path.read_bytes().startswith(HEADER.encode()):
        raise KinflowError(f"{path} exists, and kinflow did not write it. Name another file with --output.")
    durable.overwrite(path, module_text(named_definitions(repository.views, host.naming, repository.history)).encode())
    if as_json:
        print_json({"file": str(path), "views": list(map(host.naming.view, repository.views.values()))})
    else:
        typer.echo(f"Wrote {path}. Commit it, and run `feast apply` in {host.folder}.")


@app.command()
def check(home: HomeOption = DEFAULT_HOME, as_json: JsonOption = False) -> None:
    """Check that the views are applied and the store answers, and count users whom the join key cannot name."""
    repository, host = _hosted(home)
    from contextlib import closing

    from kinflow.cli.progress import estimating
    from kinflow_features.serving.lookup import Lookup
    from kinflow_features.serving.views import USER
    from kinflow_features.stores.entity_key import number_of

    as_text: set[str] = set()
    with (
        closing(repository.open_store()) as store,
        estimating(Home(home), "Checking", ["export"], len(repository.views)),
    ):
        store.read_marker()
        for view in repository.views.values():
            if view.entity == USER and host.naming.user_key.is_numeric:
                for rows in Lookup(store).scan(view, [view.features[0].name]):
                    as_text.update(id for id in rows[USER].to_pylist() if number_of(id) is None)
    if as_json:
        print_json({"project": host.naming.project, "store": host.online["type"], "ids_not_int64": len(as_text)})
        return
    typer.echo(f"The views are applied to the project {host.naming.project}, and its online store answers.")
    if as_text:
        typer.echo(
            f"{len(as_text):,} user ids, such as {min(as_text)!r}, are not INT64. Only kinflow can look them up."
        )


def _hosted(folder: Path) -> tuple["Repository", "Host"]:
    from kinflow.pipeline.plan import Plan

    repository = Plan(*open_home(folder)).repository()
    if not repository.host:
        raise KinflowError("No Feast repository of yours is named. Set `feast.repository` in kinflow.toml.")
    return repository, repository.host
