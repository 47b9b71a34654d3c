"""Finds things in rendered Kubernetes manifests."""

import base64


def size_of(quantity):
    return int(quantity[:-2]) * {"Mi": 2**20, "Gi": 2**30}[quantity[-2:]]


class Overlay:
    def __init__(self, resources):
        self.resources = resources
        cluster = self.named("RayCluster", "kinflow")["spec"]
        self.ray_groups = [cluster["headGroupSpec"], *cluster["workerGroupSpecs"]]

    def of_kind(self, *kinds):
        return [resource for resource in self.resources if resource["kind"] in kinds]

    def named(self, kind, name):
        (found,) = (resource for resource in self.of_kind(kind) if resource["metadata"]["name"] == name)
        return found

    def containers(self):
        """Each with its pod's role and specification."""
        owners = [resource["spec"] for resource in self.of_kind("Deployment", "StatefulSet", "Job")]
        owners += [resource["spec"]["jobTemplate"]["spec"] for resource in self.of_kind("CronJob")]
        for template in (owner["template"] for owner in owners + self.ray_groups):
            pod = template["spec"]
            for container in pod.get("initContainers", []) + pod["containers"]:
                yield template["metadata"]["labels"]["kinflow/role"], pod, container

    def environment(self, container):
        environment = {}
        for source in container.get("envFrom", []):
            is_secret = "secretRef" in source
            environment |= self._data(source["secretRef" if is_secret else "configMapRef"]["name"], is_secret)
        for variable in container.get("env", []):
            secret = variable.get("valueFrom", {}).get("secretKeyRef")
            value = self._data(secret["name"], is_secret=True)[secret["key"]] if secret else variable["value"]
            environment[variable["name"]] = value
        return environment

    def admitted(self):
        """Who may connect, to which role, at which port; None for any."""
        admitted = set()
        for policy in (resource["spec"] for resource in self.of_kind("NetworkPolicy")):
            for rule in policy.get("ingress", []):
                role, ports = policy["podSelector"]["matchLabels"]["kinflow/role"], rule.get("ports", [{"port": None}])
                admitted |= {
                    (who, role, each["port"]) for peer in rule["from"] for who in _named(peer) for each in ports
                }
        return admitted

    def _data(self, name, is_secret):
        data = self.named("Secret" if is_secret else "ConfigMap", name)["data"]
        return {key: base64.b64decode(value).decode() if is_secret else value for key, value in data.items()}


def _named(peer):
    if "podSelector" in peer:
        return peer["podSelector"]["matchExpressions"][0]["values"]
    return [label.removeprefix("kinflow/") for label in peer["namespaceSelector"]["matchLabels"]]
