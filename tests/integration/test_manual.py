"""The examples in the README and the manual run, and print what the pages say."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from fitline.api.problems import STATUSES
from fitline.notices import WarningCode
from fitline.settings import Settings, variable_for
from tests.calls import SALES

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(python|sh|js)\n(.*?)^```\n(?:\n```text\n(.*?)^```)?", re.S | re.M)
RUNNERS = {
    "python": [sys.executable, "-c"],
    "sh": ["bash", "-ec"],
    "js": ["node", "--input-type=module", "-e"],
}


def examples():
    """A page's Python blocks are one program. A shell block is an example if it makes a call."""
    for page in PAGES:
        blocks = BLOCK.findall(page.read_text())
        if python := [block for block in blocks if block[0] == "python"]:
            _, code, printed = map("".join, zip(*python, strict=True))
            yield pytest.param("python", code, printed, id=f"{page.stem}-python")
        for number, (language, code, printed) in enumerate(blocks):
            if language == "js" or (language == "sh" and re.search("curl |fitline fit ", code)):
                yield pytest.param(language, code, printed, id=f"{page.stem}-{language}-{number}")


@pytest.mark.parametrize(("language", "code", "printed"), list(examples()))
def test_example(server, api, tmp_path, monkeypatch, language, code, printed):
    program = "curl" if language == "sh" else RUNNERS[language][0]
    if not shutil.which(program):
        pytest.skip(f"{program} is not installed")
    for name in ("ID", "OTHER"):
        monkeypatch.setenv(name, api.fit(**SALES)["model_id"])
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    code = code.replace("localhost:8000", server.url.removeprefix("http://"))
    if not printed:
        code = code.replace("curl ", "curl --fail ")
    result = subprocess.run(
        [*RUNNERS[language], code], cwd=tmp_path, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
    if printed:
        assert result.stdout.strip() == printed.strip()


def test_the_manual_names_every_code_and_setting():
    api, deployment = ((ROOT / "docs" / name).read_text() for name in ("api.md", "deployment.md"))
    assert [code for code in (*STATUSES, *WarningCode.__args__) if f"`{code}`" not in api] == []
    assert [name for name in Settings.model_fields if variable_for(name) not in deployment] == []


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists()
        assert not anchor or anchor in anchors(target), name
