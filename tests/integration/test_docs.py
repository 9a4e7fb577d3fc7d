"""The manual's `sh` and `python` blocks run as written, each page in a folder of its own."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from simulator.config.loading import load_config, parse_yaml
from tests.conftest import ROOT

PAGES = sorted((ROOT / "docs").rglob("*.md"))
BLOCK = re.compile(r"^```(\w*)(?: title=\"([^\"\n]+)\")?\n(.*?)^```$", re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize(
    "page", [p for p in PAGES if re.search(r"```(sh|python)", p.read_text())], ids=lambda p: p.stem
)
def test_the_pages_commands_run(page, tmp_path):
    for folder in ("configs", "tests/data", "simulator/studies/validate/campus"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    program = ""  # a Python block may build on those before it
    for language, file_name, text in BLOCK.findall(page.read_text()):
        if file_name:
            (tmp_path / file_name).write_text(text)
        elif language in ("sh", "python"):
            program += text if language == "python" else ""
            command = ["bash", "-euo", "pipefail", "-c", text] if language == "sh" else [sys.executable, "-c", program]
            done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=300)
            assert done.returncode == 0, f"{text}\n{done.stdout}\n{done.stderr}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_the_pages_yaml_is_a_valid_config(page):
    for language, _, text in BLOCK.findall(page.read_text()):
        if language == "yaml":
            assert load_config(parse_yaml(text, page.name)).version == 1


@pytest.mark.parametrize("page", [ROOT / "README.md", *PAGES], ids=lambda page: page.stem)
def test_the_pages_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [page.name for page in PAGES if str(page.relative_to(ROOT)) not in readme] == []
