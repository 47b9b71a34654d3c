"""The rendered overlays. Nothing here starts a container."""

import re
import shutil
import subprocess
import tomllib
from importlib.metadata import version

import kubernetes_validate
import pytest
import yaml
from kubernetes_validate.utils import ValidationError

from kinflow_features.serving.host import LINK
from support.deployments import parsed, settings_of
from support.manifests import Overlay, size_of
from support.programs import ROOT, output_of

KUBERNETES = "1.33"
# KubeRay's own schema is not at hand. These are the fields of its v1 types that the manifests may use.
CLUSTER_FIELDS = {"rayVersion", "headGroupSpec", "workerGroupSpecs"}
HEAD_FIELDS = {"rayStartParams", "template"}
WORKER_FIELDS = HEAD_FIELDS | {"groupName", "replicas", "minReplicas", "maxReplicas"}


@pytest.fixture(scope="module", params=["dev", "production"])
def overlay(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("rendered") / "k8s"
    shutil.copytree(ROOT / "k8s", folder, ignore=shutil.ignore_patterns("secrets"))
    output_of("bash", folder / "make-secrets.sh", request.param)
    return Overlay(list(yaml.safe_load_all(output_of("kustomize", "build", folder / "overlays" / request.param))))


def validate(resource):
    kubernetes_validate.validate(resource, KUBERNETES, strict=True)


def test_every_resource_and_rays_pod_templates_fit_the_schemas(overlay):
    for resource in overlay.resources:
        if resource["kind"] != "RayCluster":
            validate(resource)
    for group in overlay.ray_groups:
        validate({"apiVersion": "v1", "kind": "PodTemplate", "template": group["template"]})
    with pytest.raises(ValidationError):
        validate({"apiVersion": "v1", "kind": "PodTemplate", "template": {"spec": {"containers": [], "volume": []}}})


def test_ray_is_this_version_takes_its_parameters_and_has_room_for_its_objects(overlay):
    from ray.scripts.scripts import start

    cluster, (head, *workers) = overlay.named("RayCluster", "kinflow")["spec"], overlay.ray_groups
    assert cluster["rayVersion"] == version("ray")
    assert (set(cluster), set(head), *map(set, workers)) == (CLUSTER_FIELDS, HEAD_FIELDS, WORKER_FIELDS)
    for group in overlay.ray_groups:
        options = start.make_context("start", [f"--{name}={value}" for name, value in group["rayStartParams"].items()])
        pod = group["template"]["spec"]
        (container,) = pod["containers"]
        name = next(mount["name"] for mount in container["volumeMounts"] if mount["mountPath"] == "/dev/shm")
        shared = next(volume["emptyDir"] for volume in pod["volumes"] if volume["name"] == name)
        assert shared["medium"] == "Memory"
        limit = size_of(container["resources"]["limits"]["memory"])
        assert options.params["object_store_memory"] < 0.9 * size_of(shared["sizeLimit"]) < limit
        settings = settings_of(environment := overlay.environment(container))
        assert settings.redis and settings.kafka.servers and settings.kafka.topics
        assert settings.min_ray_workers == sum(each["replicas"] for each in workers)
        assert environment["RAY_AUTH_MODE"] == "token" and environment["RAY_AUTH_TOKEN"]


def test_each_container_has_a_command_and_settings_that_the_real_programs_take(overlay):
    commands = {}
    for role, pod, container in overlay.containers():
        if container.get("args", [""])[0] not in ("kinflow", "feast"):
            continue
        (name, options), environment = parsed(container["args"]), overlay.environment(container)
        commands[role, container["name"]], settings = name, settings_of(environment)
        assert {"name": "home", "persistentVolumeClaim": {"claimName": "kinflow-home"}} in pod["volumes"]
        if name == "serve":
            assert [port["containerPort"] for port in container["ports"]] == [options["port"] or settings.http.port]
            assert bool(settings.http.read_token and settings.http.write_token) == (role == "api")
            assert bool(settings.http.view_tokens) == (settings.redis is None) == (role == "pipeline")
        else:
            assert options["address"] == "http://kinflow-head-svc:8265" and environment["RAY_AUTH_TOKEN"]
            assert options["replace"] == (name == "run")
    assert commands == {
        ("pipeline", "pipeline"): "run",
        ("pipeline", "monitor"): "serve",
        ("training", "train"): "train",
        ("api", "api"): "serve",
        ("feast", "feast"): "serve",
    }


def test_only_the_pipeline_is_probed_for_the_pipeline(overlay):
    paths = {}
    for _, pod, container in overlay.containers():
        ports = {port["containerPort"] for each in pod["containers"] for port in each.get("ports", [])}
        for request in (probe["httpGet"] for key, probe in container.items() if "Probe" in key and "httpGet" in probe):
            assert request["port"] in ports
            paths.setdefault(container["name"], set()).add(request["path"])
    assert paths == {"pipeline": {"/live"}, "monitor": {"/health"}, "api": {"/health"}, "feast": {"/health"}}


def test_every_pod_is_restricted_sized_and_on_one_image(overlay):
    images = set()
    for _, pod, container in overlay.containers():
        assert pod["securityContext"]["runAsNonRoot"] and pod["securityContext"]["runAsUser"] > 0
        assert pod["securityContext"]["seccompProfile"] == {"type": "RuntimeDefault"}
        assert not pod["automountServiceAccountToken"] and not pod["enableServiceLinks"]
        assert container["securityContext"]["capabilities"] == {"drop": ["ALL"]}
        assert not container["securityContext"]["allowPrivilegeEscalation"]
        assert container["resources"]["requests"].keys() == {"cpu", "memory"}
        assert container["resources"]["limits"]["memory"]
        images.add(container["image"])
    (own,) = (image for image in images if "kinflow" in image)
    assert own.endswith((":dev", f":{version('kinflow')}"))
    assert re.search(r"^USER 10001:10001$", (ROOT / "k8s/Dockerfile").read_text(), re.MULTILINE)


def test_selectors_find_pods_and_the_network_admits_only_what_is_needed(overlay):
    roles = {role for role, *_ in overlay.containers()}
    for resource in overlay.of_kind("Service", "PodDisruptionBudget"):
        selector = resource["spec"]["selector"]
        assert selector.get("matchLabels", selector)["kinflow/role"] in roles
    for scaler in overlay.of_kind("HorizontalPodAutoscaler"):
        assert "replicas" not in overlay.named("Deployment", scaler["spec"]["scaleTargetRef"]["name"])["spec"]

    assert overlay.named("NetworkPolicy", "deny-by-default")["spec"] == {"podSelector": {}, "policyTypes": ["Ingress"]}
    needed = {("ray", "ray", None), ("pipeline", "ray", 8265), ("training", "ray", 8265)}
    needed |= {("api-client", "api", 6580), ("feast-client", "feast", 6566), ("metrics-client", "pipeline", 6580)}
    if "kafka" in roles:
        needed |= {("ray", "kafka", 9092), ("kafka-topic", "kafka", 9092)}
        needed |= {(role, "valkey", 6379) for role in ("ray", "api", "feast")}
    assert overlay.admitted() == needed


def test_the_image_has_every_extra_but_that_for_development():
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"].keys() - {"dev"}
    (installed,) = re.findall(r"'/source\[(.*)\]'", (ROOT / "k8s/Dockerfile").read_text())
    assert set(installed.split(",")) == extras


@pytest.mark.parametrize(("more", "status"), [({}, 0), ({LINK: {"repository": "/srv/mine"}}, 1)])
def test_feasts_server_does_not_start_on_a_home_whose_views_live_elsewhere(tmp_path, more, status):
    deployment = next(yaml.safe_load_all((ROOT / "k8s/base/feast.yaml").read_text()))
    *shell, script = deployment["spec"]["template"]["spec"]["initContainers"][0]["args"]
    (tmp_path / "feature_store.yaml").write_text(yaml.safe_dump({"project": "kinflow", **more}))
    ended = subprocess.run([*shell, script.replace("/data/home/feast", ".")], capture_output=True, text=True)
    assert (ended.returncode, "your own Feast repository" in ended.stderr) == (status, bool(status))
