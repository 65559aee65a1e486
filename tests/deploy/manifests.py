"""Rendered Kubernetes objects, read as a cluster would read them."""

import base64

import yaml
from pod_processes import Container
from programs import DEPLOY, output, program

COMPONENT = "app.kubernetes.io/component"
IMAGE_VARIABLES = {"ANTIPHON_CACHE_DIR": "/models", "HF_HUB_OFFLINE": "1"}


def selects(selector, labels):
    expressions = selector.get("matchExpressions", ())
    assert all(expression["operator"] == "In" for expression in expressions)
    return selector.get("matchLabels", {}).items() <= labels.items() and all(
        labels.get(expression["key"]) in expression["values"] for expression in expressions
    )


class Manifests:
    def __init__(self, folder):
        self.text = output(program("kubectl"), "kustomize", folder)
        self._objects = list(yaml.safe_load_all(self.text))
        workloads = self.of("Deployment") | self.of("StatefulSet")
        templates = [workload["spec"]["template"] for workload in workloads.values()]
        self.pods = {pod["metadata"]["labels"][COMPONENT]: pod for pod in templates}

    def of(self, kind):
        return {o["metadata"]["name"]: o for o in self._objects if o["kind"] == kind}

    def selected(self, selector):
        return [n for n, pod in self.pods.items() if selects(selector, pod["metadata"]["labels"])]

    def behind(self, service):
        (name,) = self.selected({"matchLabels": self.of("Service")[service]["spec"]["selector"]})
        return name

    def spec(self, name):
        """Of a pod's only container."""
        (only,) = self.pods[name]["spec"]["containers"]
        return only

    def ports(self, name):
        return {port["name"]: port["containerPort"] for port in self.spec(name)["ports"]}

    def _is_peer(self, peer, other):
        if "namespaceSelector" in peer:
            return selects(peer["namespaceSelector"], {"kubernetes.io/metadata.name": other})
        return other in self.selected(peer["podSelector"])

    def _lets(self, name, direction, other, port):
        policies = [
            spec
            for spec in (policy["spec"] for policy in self.of("NetworkPolicy").values())
            if name in self.selected(spec["podSelector"]) and direction in spec["policyTypes"]
        ]
        side = "from" if direction == "Ingress" else "to"
        return not policies or any(
            port in [allowed["port"] for allowed in rule["ports"]]
            and (side not in rule or any(self._is_peer(peer, other) for peer in rule[side]))
            for policy in policies
            for rule in policy.get(direction.lower(), ())
        )

    def allows(self, source, target, port):
        """Each end is one of our pods, or else another namespace."""
        leaves = self._lets(source, "Egress", target, port)
        return leaves and self._lets(target, "Ingress", source, port)

    def _secret(self, name):
        data = self.of("Secret")[name]["data"]
        return {key: base64.b64decode(value).decode() for key, value in data.items()}

    def environment(self, name):
        variables = {}
        for source in self.spec(name).get("envFrom", ()):
            if secret := source.get("secretRef"):
                is_absent = secret.get("optional") and secret["name"] not in self.of("Secret")
                values = {} if is_absent else self._secret(secret["name"])
            else:
                values = self.of("ConfigMap")[source["configMapRef"]["name"]]["data"]
            variables |= {source.get("prefix", "") + key: value for key, value in values.items()}
        for variable in self.spec(name).get("env", ()):
            held = variable.get("valueFrom", {}).get("secretKeyRef")
            value = self._secret(held["name"])[held["key"]] if held else variable["value"]
            variables[variable["name"]] = value
        return variables

    def _files(self, volume):
        if "configMap" in volume:
            return self.of("ConfigMap")[volume["configMap"]["name"]]["data"]
        return self._secret(volume["secret"]["secretName"]) if "secret" in volume else {}

    def container(self, name, folder, models):
        """Its volumes are made under `folder`; `models` is the image's own /models."""
        spec = self.spec(name)
        mounts = {"/models": models, "/etc/antiphon/antiphon.toml": DEPLOY / "antiphon.toml"}
        volumes = {volume["name"]: volume for volume in self.pods[name]["spec"].get("volumes", ())}
        for mount in spec["volumeMounts"]:
            mounts[mount["mountPath"]] = place = folder / name / mount["name"]
            place.mkdir(parents=True)
            for file, text in self._files(volumes.get(mount["name"], {})).items():
                (place / file).write_text(text)
        command = spec.get("command", ["antiphon"]) + spec["args"]
        return Container(
            f"antiphon-{name}", command, IMAGE_VARIABLES | self.environment(name), mounts
        )
