"""Checks a PromQL query against what a coordinator serves."""

import re

import promql_parser
from stack import ROOT, require

SUFFIXES = {"counter": ["_total"], "gauge": [""], "histogram": ["_bucket", "_count", "_sum"]}
# A counter with labels is not served before it has counted something, so it is looked up in the source.
IDLE_COUNTERS = ("decisions", "deliveries", "refusals", "upkeep_failures")
METRICS_SOURCE = ROOT / "services/coordinator/src/metrics.rs"


def check(query: str, metrics: str) -> None:
    promql_parser.parse(query)
    families = re.findall(r"^# TYPE (\w+) (\w+)$", metrics, re.MULTILINE)
    served = {name + suffix for name, kind in families for suffix in SUFFIXES[kind]}
    served |= {
        f"layerguard_{name}_total" for name in IDLE_COUNTERS if f'"{name}"' in METRICS_SOURCE.read_text()
    }
    named = set(re.findall(r"(\w+)\{", query))
    require(named and named <= served, f"the coordinator does not serve what this names: {query}")
