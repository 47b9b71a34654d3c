"""The option `--address`, which turns a command into a job on a Ray cluster."""

import inspect
from collections.abc import Callable, Iterator, Mapping
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer

_AddressOption = Annotated[
    str | None, typer.Option(metavar="URL", help="Run it as a job on this Ray cluster: http://HEAD:8265.")
]
_ReplaceOption = Annotated[
    bool, typer.Option("--replace", help="With --address: first stop an earlier job of this command and home.")
]


def submittable(command: Callable[..., None]) -> Callable[..., None]:
    @wraps(command)
    def here_or_there(context: typer.Context, address: str | None, replace: bool, **options: Any) -> None:
        if address is None:
            command(**options)
        else:
            arguments = list(_arguments(context, options))
            raise typer.Exit(_submit(address, arguments, options.get("as_json", False), replace))

    signature, keyword = inspect.signature(command), inspect.Parameter.KEYWORD_ONLY
    added = [
        inspect.Parameter("context", keyword, annotation=typer.Context),
        inspect.Parameter("address", keyword, annotation=_AddressOption, default=None),
        inspect.Parameter("replace", keyword, annotation=_ReplaceOption, default=False),
    ]
    here_or_there.__signature__ = signature.replace(parameters=[*signature.parameters.values(), *added])  # type: ignore[attr-defined]
    return here_or_there


def _arguments(context: typer.Context, options: Mapping[str, Any]) -> Iterator[str]:
    """The command line that gives these options. Paths become absolute, since the job starts in another folder."""
    yield str(context.info_name)
    for parameter in context.command.params:
        value, flag = options.get(parameter.name or ""), parameter.opts[0]
        if isinstance(value, bool):
            yield from [flag] if value else parameter.secondary_opts[:1]
        elif value is not None:
            for each in value if isinstance(value, list) else [value]:
                text = str(each.expanduser().absolute() if isinstance(each, Path) else each)
                yield f"{flag}={text}" if flag.startswith("-") else text


def _is_result(line: str) -> bool:
    return line.startswith("{") and not line.startswith('{"time"')  # as a line of a JSON log does


def _submit(address: str, arguments: list[str], as_json: bool, replace: bool) -> int:
    from kinflow.ray_jobs.handover import entrypoint, environment
    from kinflow.ray_jobs.submission import RayJob, exit_status
    from kinflow.settings import load_settings

    command, (variables, withheld) = entrypoint(arguments), environment(load_settings(Path()))
    job = RayJob(address, arguments[0])
    result: list[str] = []

    def show(text: str) -> None:
        """A job's log is one stream. With `--json`, only the result may go to standard output."""
        typer.echo(text, nl=False, err=as_json)
        result[:] = [*result, *(line for line in text.split("\n") if _is_result(line))][-1:]

    if withheld:
        typer.echo(f"Secrets are not sent with a job. It takes {', '.join(withheld)} from the cluster.", err=True)
    for stopped in job.stop_earlier(command) if replace else []:
        typer.echo(f"Stopped job {stopped}.", err=True)
    typer.echo(f"Submitting job {job.id}. Ctrl-C stops it.", err=True)
    ended = job.run(command, variables, show)
    if as_json and result:
        typer.echo(result[0])
    return exit_status(ended)
