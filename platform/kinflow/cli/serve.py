"""`kinflow serve`."""

import sys
from contextlib import suppress
from typing import Annotated

import typer

from kinflow.cli.options import HomeOption, JsonOption, print_json
from kinflow.console import console_url
from kinflow.home import DEFAULT_HOME, Home


def serve(
    host: Annotated[str | None, typer.Option(help="127.0.0.1 by default. Other machines need a token.")] = None,
    port: Annotated[int | None, typer.Option(min=0, max=65535, help="6580 by default; 0 takes a free one.")] = None,
    home: HomeOption = DEFAULT_HOME,
    as_json: JsonOption = False,
) -> None:
    """Answer lookups and hashtag queries over HTTP, and pass events on to the pipeline if one is running."""
    from kinflow.api import server
    from kinflow.api.listening import listen, url_of
    from kinflow.logs import log_to_terminal
    from kinflow.settings import load_settings

    opened = Home(home)
    given = {name: value for name, value in {"host": host, "port": port}.items() if value is not None}
    loaded = load_settings(opened.folder)
    log_to_terminal(loaded.monitoring.log_format)
    settings = loaded.http.model_copy(update=given)
    with listen(settings) as listener, suppress(KeyboardInterrupt):
        if not opened.feast.exists():
            typer.echo(f"{opened.folder} holds no features yet. Until it does, lookups get status 503.", err=True)
        if as_json:
            print_json({"url": url_of(listener)})
        else:
            typer.echo(f"Serving HTTP at {url_of(listener)}. The console is at {console_url(url_of(listener))}")
        sys.stdout.flush()
        server.serve(opened, settings, listener)
