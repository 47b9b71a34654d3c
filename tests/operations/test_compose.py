"""`compose.yaml`, as Compose reads it. No engine is needed, and none is used."""

import json
import os

from support.deployments import parsed, settings_of
from support.programs import ROOT, output_of

SECRETS = ("KINFLOW_REDIS_PASSWORD", "KINFLOW_HTTP__READ_TOKEN", "KINFLOW_HTTP__WRITE_TOKEN")


def test_compose_takes_it_and_kinflow_takes_its_command_and_settings():
    given = os.environ | {name: f"a-{name.lower()}" for name in SECRETS}
    config = output_of("docker-compose", "--file", ROOT / "compose.yaml", "config", "--format", "json", env=given)
    services = json.loads(config)["services"]
    assert {port["host_ip"] for service in services.values() for port in service.get("ports", [])} == {"127.0.0.1"}

    kinflow = services["kinflow"]
    (name, options), settings = parsed(kinflow["command"]), settings_of(kinflow["environment"])
    assert name == "run" and (ROOT / kinflow["build"]["dockerfile"]).exists()
    assert f"//{options['kafka']}," in services["kafka"]["environment"]["KAFKA_ADVERTISED_LISTENERS"]
    assert set(options["topic"]) < set(services["topic"]["command"])
    assert f":{services['valkey']['command'][-1]}@valkey:" in settings.redis.get_secret_value()
    assert settings.http.read_token and [port["target"] for port in kinflow["ports"]] == [settings.http.port]
