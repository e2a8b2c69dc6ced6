import re
from pathlib import Path

import pytest

import passerby

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
PYTHON_PAGE = (ROOT / "docs/python.md").read_text()


@pytest.mark.parametrize("example", re.findall(r"```python\n(.*?)```", PYTHON_PAGE, re.S), ids=len)
def test_the_python_examples_run_and_print(example, capsys):
    exec(example, {})
    assert capsys.readouterr().out


def test_every_public_name_is_documented():
    assert [name for name in passerby.__all__ if not re.search(rf"\b{name}\b", PYTHON_PAGE)] == []


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text()
    pages = [str(page.relative_to(ROOT)) for page in ROOT.glob("docs/**/*.md")]
    assert [page for page in pages if page not in readme] == []
