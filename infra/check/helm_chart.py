"""Lints and renders the chart, and checks its resources against Kubernetes' schemas and each other."""

from typing import Any

import kubernetes_validate
import yaml
from stack import PACKAGE, ROOT, Container, Stack, require, run

Resource = dict[str, Any]

CHART = ROOT / "infra/helm/layerguard"
# The oldest that Chart.yaml allows, and the newest that the validator knows.
KUBERNETES_VERSIONS = ("1.28", "1.37")
# Their schemas come with their operators, so only their references are checked.
CUSTOM_KINDS = ("ScaledObject", "ServiceMonitor")
REQUIRED = ["image.repository=registry.example/layerguard", "store.url=s3://factory/layerguard"]
AUTOSCALING = ["autoscaling.enabled=true", "autoscaling.prometheusUrl=http://prometheus:9090"]
VARIANTS = {
    "defaults": REQUIRED,
    "plain text and a cloud role": [*REQUIRED, "tls.enabled=false", "store.secretName="],
    "everything on": [
        *REQUIRED,
        *AUTOSCALING,
        "ballista.enabled=true",
        'coordinator.extraConfig=sql.time_limit = "2m"',
        "gateway.printers.mk4.host=prusalink",
        "gateway.printers.mk4.url=http://mk4.example",
        "gateway.printers.mk4.passwordFrom=mk4",
        "gateway.printers.voron.host=moonraker",
        "gateway.printers.voron.url=http://voron.example:7125",
        "image.pullSecrets[0].name=registry",
        "monitoring.dashboard=true",
        "monitoring.serviceMonitor=true",
        "monitoring.serviceMonitorLabels.release=prometheus",
        "store.endpoint=https://s3.example",
        "store.region=eu-west-1",
        "workers.gpu.enabled=true",
        "workers.gpu.runtimeClassName=nvidia",
    ],
}


def helm(action: list[str], settings: list[str], status: int = 0) -> str:
    options = [f"--set={setting}" for setting in settings]
    return run("helm", *action, CHART, f"--kube-version={KUBERNETES_VERSIONS[0]}", *options, status=status)


def check_refusals() -> None:
    for settings, cause in [
        (REQUIRED[1:], "image.repository"),
        ([*REQUIRED, "store.url=/data"], "store.url"),
        ([*REQUIRED, *AUTOSCALING], "monitoring.serviceMonitor"),
        ([*REQUIRED, "gateway.printers.mk4.password=secret"], "passwordFrom"),
    ]:
        require(cause in helm(["template"], settings, status=1), f"the chart does not ask for {cause}")


def render(settings: list[str]) -> list[Resource]:
    helm(["lint", "--strict"], settings)
    resources = [
        resource for resource in yaml.safe_load_all(helm(["template", "factory"], settings)) if resource
    ]
    for resource in resources:
        require(resource["kind"] != "Secret", "the chart must not hold secrets")
        require(
            resource["metadata"]["labels"]["app.kubernetes.io/version"] == PACKAGE["version"],
            "old appVersion",
        )
        if resource["kind"] not in CUSTOM_KINDS:
            for version in KUBERNETES_VERSIONS:
                kubernetes_validate.validate(resource, version, strict=True)
    check_references(resources)
    return resources


def of_kind(resources: list[Resource], kind: str) -> list[Resource]:
    return [resource for resource in resources if resource["kind"] == kind]


def selected(resources: list[Resource], labels: dict[str, str]) -> Resource:
    matches = [resource for resource in resources if labels.items() <= resource["metadata"]["labels"].items()]
    require(len(matches) == 1, f"{labels} selects {len(matches)} resources")
    return matches[0]


def check_references(resources: list[Resource]) -> None:
    deployments = {each["metadata"]["name"]: each["spec"] for each in of_kind(resources, "Deployment")}
    pods = [deployment["template"] for deployment in deployments.values()]
    for service in of_kind(resources, "Service"):
        (container,) = selected(pods, service["spec"]["selector"])["spec"]["containers"]
        names = {port["name"] for port in container["ports"]}
        require({port["targetPort"] for port in service["spec"]["ports"]} <= names, "a Service names no port")
    for monitor in of_kind(resources, "ServiceMonitor"):
        service = selected(of_kind(resources, "Service"), monitor["spec"]["selector"]["matchLabels"])
        require(
            monitor["spec"]["endpoints"][0]["port"] == service["spec"]["ports"][0]["name"], "no such port"
        )
    for scaler in of_kind(resources, "ScaledObject"):
        require(
            "replicas" not in deployments[scaler["spec"]["scaleTargetRef"]["name"]], "Helm would undo KEDA"
        )
    private = [
        selected(pods, each["spec"]["podSelector"]["matchLabels"])
        for each in of_kind(resources, "NetworkPolicy")
    ]
    for pod in pods:
        (container,) = pod["spec"]["containers"]
        require(container["args"][0] != "ballista" or pod in private, "Ballista is open to the cluster")
        volumes = {volume["name"] for volume in pod["spec"]["volumes"]}
        require({mount["name"] for mount in container["volumeMounts"]} == volumes, "a mount has no volume")


def scaling_queries(resources: list[Resource]) -> list[str]:
    scalers = of_kind(resources, "ScaledObject")
    return [trigger["metadata"]["query"] for scaler in scalers for trigger in scaler["spec"]["triggers"]]


def stack(resources: list[Resource]) -> Stack:
    specs = [each["spec"]["template"]["spec"]["containers"][0] for each in of_kind(resources, "Deployment")]

    def containers(subcommand: str) -> list[Container]:
        return [
            Container(
                ["layerguard", *spec["args"]], {each["name"]: each.get("value", "") for each in spec["env"]}
            )
            for spec in specs
            if spec["args"][0] == subcommand
        ]

    (coordinator,) = (spec for spec in specs if spec["name"] == "coordinator")
    config = selected(of_kind(resources, "ConfigMap"), {"app.kubernetes.io/component": "coordinator"})
    return Stack(
        coordinator=containers("serve")[0],
        config=config["data"]["coordinator.toml"],
        probe_paths=[probe["httpGet"]["path"] for key, probe in coordinator.items() if key.endswith("Probe")],
        mounts=[
            mount["mountPath"] for spec in specs for mount in spec["volumeMounts"] if mount.get("readOnly")
        ],
        workers=containers("worker"),
        others=containers("ballista"),
    )
