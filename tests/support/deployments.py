"""Takes a container's command and environment through the real command lines and settings, and runs nothing."""

import os
from pathlib import Path
from unittest import mock

import typer.main

from kinflow.api.access import Tokens
from kinflow.cli.app import app
from kinflow.settings import load_settings
from kinflow.sources import kafka_options
from kinflow_features.serving.repository import Repository


def parsed(args):
    """The subcommand's name and options. An unknown or invalid one raises."""
    if args[0] == "feast":
        from feast.cli.cli import cli as group

        assert args[1] == "--chdir" and "--chdir" in {name for option in group.params for name in option.opts}
        name, *rest = args[3:]
    else:
        assert args[0] == "kinflow"
        group, (name, *rest) = typer.main.get_command(app), args[1:]
    return name, group.commands[name].make_context(name, rest).params


def settings_of(environment):
    """A variable that names no setting would be passed over in silence, so it fails here."""
    with mock.patch.dict(os.environ, environment):
        settings = load_settings(Path("no home"))
        if settings.redis:
            assert Repository(Path("no home"), settings.project, settings.redis.get_secret_value()).is_server
    names = {name.removeprefix("KINFLOW_").partition("__")[0] for name in environment if name.startswith("KINFLOW_")}
    assert {name.lower() for name in names - {"HOME", "REDIS_PASSWORD"}} <= type(settings).model_fields.keys()
    Tokens(settings.http)
    kafka_options(settings, "", [])
    return settings
