import json
import re
import subprocess
import sys

from skill_store import Skillway
from skill_store.cases.model import Case
from tests.reference import PAGE, reference

DOCS = PAGE.parent


def block(page, language):
    return re.search(rf"```{language}\n(.*?)```", (DOCS / page).read_text(encoding="utf-8"), re.DOTALL)[1]


def test_the_reference_is_current():
    assert PAGE.read_text(encoding="utf-8") == reference(), "run: uv run python -m tests.reference"


def test_the_python_example_records_a_solved_case(tmp_path):
    code = block("integrations.md", "python") + "print(run.case)"
    case = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True).strip()
    assert Skillway(tmp_path / "workspace").case(case).truth == {"cause": "held_at_customs"}


def test_the_example_case_uses_known_fields():
    case = Case.model_validate(json.loads(block("cases.md", "json")))
    assert case.truth["cause"] == "held_at_customs" and not case.model_extra


def test_links_lead_to_files():
    pages = [DOCS.parent / "README.md", *DOCS.glob("*.md")]
    links = [(page, link) for page in pages for link in re.findall(r"\]\(([^):#]+)[)#]", page.read_text("utf-8"))]
    assert links and [link for page, link in links if not (page.parent / link).exists()] == []
