"""A branch's usual remedy names no object of a past case: "restarted cart" is kept as "restarted <object>"."""

import re

from skill_store.cases.model import Conclusion


def _names(conclusion: Conclusion) -> dict[str, str]:
    return {f"<{field}>": str(value).rpartition("/")[2] for field, value in conclusion.items() if field != "cause"}


def general_remedy(remedy: str, truth: Conclusion) -> str:
    for slot, name in _names(truth).items():
        if name:
            remedy = slot.join(re.split(rf"(?i)(?<![a-z0-9-]){re.escape(name)}(?![a-z0-9-])", remedy))
    return remedy


def remedy_for(remedy: str, conclusion: Conclusion) -> str:
    for slot, name in _names(conclusion).items():
        remedy = remedy.replace(slot, name)
    return remedy
