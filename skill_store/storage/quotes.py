"""Taking forgotten cases out of the stored reports that quote them."""

import json
from collections.abc import Collection
from typing import Any


def unquoted(report: str, gone: Collection[str]) -> str:
    """A report in JSON, less what it says of these cases. Its counts stay."""
    return json.dumps(_without(json.loads(report), gone))


def _without(value: Any, gone: Collection[str]) -> Any:
    if isinstance(value, list):
        cases = (item.get("case") if isinstance(item, dict) else item for item in value)
        items = zip(value, cases, strict=True)
        return [_without(item, gone) for item, case in items if not (isinstance(case, str) and case in gone)]
    if not isinstance(value, dict):
        return value
    kept = {name: _without(field, gone) for name, field in value.items()}
    for name in ("shaping", "spent") if "shaping" in kept and "digest" in kept else ():
        # Its fingerprint stays, so that a copy of it never counts as unseen.
        kept[name] = {
            fingerprint if case in gone else case: fingerprint for case, fingerprint in kept.get(name, {}).items()
        }
    if kept.keys() >= {"name", "origin", "example"} and (not (case := kept.get("example_case")) or case in gone):
        kept |= {"example": "…", "example_case": None}  # one whose case is not recorded may be from any
    if kept.get("source_case") in gone:
        kept["source_case"] = None
    if "remedy" in kept and value.get("cases") and not kept["cases"]:
        kept["remedy"] = None
    return kept
