"""The manual's Python runs as it stands, and its links lead somewhere. tests/cli has its C++ and commands."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLES = {
    f"{page.stem}-{number}": (blocks[0], block)
    for page in PAGES
    if (blocks := re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL))
    for number, block in enumerate(blocks, 1)
}


@pytest.mark.parametrize("name", EXAMPLES)
def test_example(name, tmp_path):
    """Each may use what the first of its page has defined."""
    first, block = EXAMPLES[name]
    for modules in re.findall(r"^import ([\w., ]+?)(?: as \w+)?$", block, re.MULTILINE):
        for module in modules.split(", "):
            pytest.importorskip(module)
    if "sales.parquet" in block:
        sales = pytest.importorskip("pyarrow").table({"shop": [7, 3, 7], "amount": [1, 2, 4]})
        pytest.importorskip("pyarrow.parquet").write_table(sales, tmp_path / "sales.parquet")
        block += "assert list(zip(shops.tolist(), amounts.tolist())) == [(3, 2), (7, 5)]"
    subprocess.run([sys.executable, "-c", first + block], cwd=tmp_path, check=True)


def test_the_first_result():
    code = re.search(r"^python -c '(.*)'", PAGES[0].read_text(), re.MULTILINE)[1]
    printed = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
    assert printed == "Histogram(keys=array([0, 2]), counts=array([3, 2]))\n"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)# ]*)#?([^) ]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]
