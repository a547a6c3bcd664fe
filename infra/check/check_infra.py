"""Checks the deployment files as far as that goes with no container engine. `scripts/check-infra` runs it."""

import json
import sys
from pathlib import Path

import compose_file
import dockerfile
import helm_chart
import queries
from rehearsal import rehearse


def main() -> None:
    binary = Path(sys.argv[1]).resolve()
    stages = dockerfile.check()
    print("Dockerfile: versions match the source, and both images run as an ordinary user")

    rehearse(binary, compose_file.check(stages))
    print("Compose: valid; its coordinator, token step and worker gave a verdict")

    helm_chart.check_refusals()
    for name, settings in helm_chart.VARIANTS.items():
        resources = helm_chart.render(settings)
        metrics = rehearse(binary, helm_chart.stack(resources))
        for query in helm_chart.scaling_queries(resources):
            queries.check(query, metrics)
        print(f"Helm, {name}: {len(resources)} resources; its coordinator and worker gave a verdict")

    dashboard = json.loads((helm_chart.CHART / "dashboard.json").read_text())
    targets = [target for panel in dashboard["panels"] for target in panel["targets"]]
    for target in targets:
        queries.check(target["expr"].replace("$__rate_interval", "1m"), metrics)
    print(f"Dashboard: {len(targets)} queries name metrics that the coordinator serves")


if __name__ == "__main__":
    main()
