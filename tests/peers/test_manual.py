import os
import re
import subprocess
from pathlib import Path

import pytest
from conftest import KGLM, ROOT


@pytest.mark.parametrize(
    ("page", "shown"),
    [
        ("tutorial-ask.md", ["lavender", "3 right, 0 wrong"]),
        ("tutorial-causal.md", ["Edges: 2."]),
    ],
)
def test_a_tutorials_commands_run(page, shown, tmp_path):
    script = "".join(re.findall(r"```sh\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL))
    path = f"{Path(KGLM).parent}:{os.environ['PATH']}"
    run = subprocess.run(
        ["bash", "-ec", script],
        cwd=tmp_path,
        env={**os.environ, "PATH": path},
        check=False,
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0 and all(text in run.stdout + run.stderr for text in shown), run


def test_every_link_in_the_manual_leads_somewhere():
    for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            file = page.parent / target if target else page
            assert file.exists(), f"{page}: {target}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", file.read_text(), re.MULTILINE)
                assert anchor in [re.sub(r"[^\w -]", "", own).lower().replace(" ", "-") for own in headings], (
                    f"{page}: {anchor}"
                )
