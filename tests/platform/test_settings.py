import re
import tomllib
from pathlib import Path

import pytest
from typer.testing import CliRunner

from kinflow.cli.app import app
from kinflow.settings import Settings, load_settings
from kinflow.settings.spelling import setting_names
from kinflow_streams.errors import KinflowError


def flat(table, prefix=""):
    for name, value in table.items():
        yield prefix + name, value
        for inner in value if isinstance(value, list) else [value]:
            yield from flat(inner, f"{prefix}{name}.") if isinstance(inner, dict) else ()


def test_init_writes_every_setting_with_its_default_and_changes_none(tmp_path):
    assert CliRunner().invoke(app, ["init"]).exit_code == 0
    assert load_settings(tmp_path).model_dump() == Settings().model_dump()
    assert "exists already" in str(CliRunner().invoke(app, ["init"]).exception)

    uncommented = re.sub(r"(?m)^# ", "", Path("kinflow.toml").read_text())
    assert dict(flat(tomllib.loads(uncommented))).keys() >= set(setting_names(Settings))
    defaults = dict(flat(Settings().model_dump()))
    shown = dict(flat(tomllib.loads(re.sub(r"(?m)^.*# example$", "", uncommented))))
    shown = {name: value for name, value in shown.items() if not isinstance(value, dict | list)}
    assert shown == {name: defaults[name] for name in shown}


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("shard = 2", "shards"),
        ("[kafka]\ntopic = ['a']", "kafka.topics"),
        ("alpha = 0.3", "propagation.alpha"),
        ("[trainig]\nseed = 1", "training"),
        ("[[sources]]\ntopic = 'a'\nfeilds = {}", "sources.fields"),
    ],
)
def test_a_mistyped_setting_is_named_with_a_suggestion(tmp_path, text, meant):
    Path("kinflow.toml").write_text(text)
    with pytest.raises(KinflowError, match=f"no such setting. Did you mean `{meant}`"):
        load_settings(tmp_path)


def test_a_mistyped_variable_is_named_and_others_are_left_alone(tmp_path, monkeypatch, capsys):
    for name in ("KAFKA_SERVERS", "REDIS_URL", "API_SERVICE_PORT", "REDIS_PASSWORD", "HOME", "HTTP__PORT"):
        monkeypatch.setenv(f"KINFLOW_{name}", "1")
    load_settings(tmp_path)
    assert re.findall(r"mean (\w+)", capsys.readouterr().err) == ["KINFLOW_KAFKA__SERVERS", "KINFLOW_REDIS"]
