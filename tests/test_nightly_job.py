"""The manual's GitHub Actions job, with real git, and stand-ins for `skillway` and `gh`."""

import os
import re
import subprocess

import yaml

from tests.support import ROOT

STAND_INS = """
skillway() { mkdir -p .agents/skills; echo "$SKILL" > .agents/skills/SKILL.md; }
gh() { if [ "$2" = list ]; then grep -cx "$4" ../pulls || true; else git branch --show-current >> ../pulls; fi; }
"""


def test_a_change_to_the_skills_is_proposed_once(tmp_path):
    blocks = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/nights.md").read_text(), re.DOTALL)
    (job,) = (yaml.safe_load(block)["jobs"]["night"] for block in blocks if "runs-on" in block)

    def shell(script, **env):
        env = {"PATH": os.environ["PATH"], "HOME": str(tmp_path), **env}
        subprocess.run(["bash", "-ec", script], cwd=tmp_path, env=env, check=True, capture_output=True)

    shell("touch pulls; git init --bare -b main origin; git clone origin first; cd first; git switch -C main")
    shell("cd first; git -c user.name=a -c user.email=a@example.com commit --allow-empty -m a; git push origin main")
    opened = []
    for night, skill in enumerate(["one", "one", "two"]):
        script = f"git clone origin {night}; cd {night}\n{STAND_INS}{job['steps'][-1]['run']}"
        shell(script, SKILL=skill, GITHUB_RUN_ID=str(night))
        opened.append(len((tmp_path / "pulls").read_text().split()))
    assert opened == [1, 1, 2]
