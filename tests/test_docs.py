import re

import pytest

from machine import PROJECT, python

PAGES = [PROJECT / "README.md", *sorted(PROJECT.glob("docs/*.md"))]
SNIPPET = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
CODE = {page.name: "\n".join(SNIPPET.findall(page.read_text())) for page in PAGES}


@pytest.mark.parametrize("name", [name for name, code in CODE.items() if code])
def test_the_python_on_each_page_runs_as_written(name, tmp_path):
    assert "Traceback" not in python(CODE[name], cwd=tmp_path).stderr


def test_links_lead_somewhere():
    for page in PAGES:
        for target in re.findall(r"\]\((?!https:)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"
