"""Cases from a checkout of Cloud-OpsBench (github.com/LLM4Ops/Cloud-OpsBench, MIT). The labels are its authors'.

    uv run python -m bench.cloud_opsbench CHECKOUT cases.jsonl.xz [--system boutique]

Upstream's folder names and clock give the label away. So ids become hashes, and each cause's cases are spread
evenly over the three weeks before END.
"""

import argparse
import json
import re
from collections import defaultdict
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import yaml

from skill_store.cases.model import Case, digest
from skill_store.importers.case_file import write_cases
from skill_store.tools.calls import parsed

END, DAYS = datetime(2026, 3, 1, tzinfo=UTC), 21
LOG_LINES = 50
_SHORT = {
    "po": "pods", "svc": "services", "deploy": "deployments", "rs": "replicasets", "ep": "endpoints", "no": "nodes",
    "sa": "serviceaccounts", "cm": "configmaps", "ns": "namespaces", "pv": "persistentvolumes", "ds": "daemonsets",
    "pvc": "persistentvolumeclaims", "sc": "storageclasses", "sts": "statefulsets", "quota": "resourcequota",
    "resourcequotas": "resourcequota", "resourcequota": "resourcequota", "storageclass": "storageclasses",
    "ingress": "ingresses", "networkpolicy": "networkpolicies",
}  # fmt: skip
_CLUSTER_WIDE = ("nodes", "namespaces", "persistentvolumes", "storageclasses")


def _call(tool: str, args: dict[str, Any], output: Any) -> dict[str, Any]:
    """One spelling for each call."""
    args = {name: value for name, value in args.items() if value not in (None, "None", "", False) and name != "lines"}
    if kind := str(args.get("resource_type", "")).lower():
        args["resource_type"] = _SHORT.get(kind) or (kind if kind.endswith("s") else f"{kind}s")
        if args["resource_type"] in _CLUSTER_WIDE:
            args.pop("namespace", None)
    return {"tool": tool, "args": dict(sorted(args.items())), "output": parsed(output)}


def _read(path: Path) -> Any:
    return json.loads(path.read_text(encoding="utf-8"))


def _case(folder: Path, paths: Path, name: str) -> dict[str, Any]:
    facts = _read(folder / "metadata.json")
    cache = ((*key.split(":", 1), output) for key, output in _read(folder / "tool_cache.json").items() if ":" in key)
    recorded = [_call(tool, json.loads(args), output) for tool, args, output in cache]
    if (logs := folder / "raw_data" / "logs.json").exists():
        for service, lines in _read(logs).items():
            args = {"namespace": facts["namespace"], "service_name": service}
            recorded.append(
                _call("GetRecentLogs", args, None)
                | {"output": "\n".join([f"From {service} logs:", *map(str, lines[-LOG_LINES:])])}
            )
    runs = []
    for path in sorted(paths.glob("path*.json")):
        written = (
            (step, re.search(r"arguments=(\{.*\})", step["calling"], re.DOTALL))
            for step in _read(path)["diagnostic_trace"]
        )
        runs.append(
            {
                "steps": [
                    _call(step["tool_name"], yaml.safe_load(args[1]) if args else {}, step["output"])
                    for step, args in written
                ]
            }
        )
    return {
        "id": f"k8s-{digest(name)[:10]}",
        "question": facts["query"],
        "inputs": {"namespace": facts["namespace"]},
        "expert": {"cause": facts["result"]["root_cause"], "object": facts["result"]["fault_object"]},
        "runs": runs,
        "recorded": recorded,
    }


def load(checkout: Path, system: str = "boutique") -> list[Case]:
    by_cause = defaultdict(list)
    for metadata in (checkout / "benchmark" / system).glob("*/*/metadata.json"):
        name = metadata.parent.relative_to(checkout / "benchmark")
        case = _case(metadata.parent, checkout / "golden-trajectory" / name, name.as_posix())
        by_cause[case["expert"]["cause"]].append(case)
    if not by_cause:
        raise SystemExit(f"{checkout}: no benchmark/{system}/*/*/metadata.json here")
    for group in by_cause.values():
        for place, case in enumerate(sorted(group, key=lambda case: case["id"])):
            case["time"] = END - timedelta(seconds=round(DAYS * 86400 * (place + 0.5) / len(group)))
    return sorted(
        (Case.model_validate(case) for group in by_cause.values() for case in group), key=lambda case: case.id
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--system", default="boutique")
    options = parser.parse_args()
    write_cases(options.output, load(options.checkout, options.system))
