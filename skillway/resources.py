"""The files that ship with Skillway: inside the package when installed, beside it in a checkout."""

from pathlib import Path

_PACKAGE = Path(__file__).parent
_ROOT = _PACKAGE if (_PACKAGE / "references").is_dir() else _PACKAGE.parent
REFERENCES = _ROOT / "references"
DATA = _ROOT / "data"
GUIDE = _PACKAGE / "write-a-story" / "SKILL.md"
"""The Agent Skill that teaches the Story language."""
