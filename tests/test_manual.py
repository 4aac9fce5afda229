import re
import subprocess
import sys
from pathlib import Path

import pytest

from docs.generate import pages
from mailchute.settings.loading import KEYS, PREFIX

ROOT = Path(__file__).parents[1]
MANUAL = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


def test_the_reference_is_up_to_date():
    assert pages() == {name: (ROOT / "docs" / name).read_text() for name in pages()}, "Run scripts/reference."


@pytest.mark.parametrize("page", MANUAL, ids=lambda page: page.name)
def test_a_page_names_only_files_and_settings_that_exist(page):
    text = page.read_text()
    assert [link for link in re.findall(r"\]\((?!http|#)([^)#]+)", text) if not (page.parent / link).exists()] == []
    assert set(re.findall(rf"{PREFIX}(\w+)\b(?!\*)", text)) <= {"CONFIG", *map(str.upper, KEYS)}


def test_the_demo_shows_documents_and_verdicts(tmp_path):
    script = f"import runpy, sys; sys.path.append({str(ROOT)!r}); runpy.run_module('demo')"
    shown = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True, timeout=120)
    mail, documents = (
        shown.partition(f"$ mailchute {name} list")[2].partition("\n\n")[0] for name in ("mail", "documents")
    )
    assert sorted(re.findall(r"\S+\.pdf", documents)) == ["Invoice-20417.pdf", "NF-8812.pdf", "NF-8813.pdf"]
    assert (mail.count("processed"), mail.count("sender_not_whitelisted")) == (4, 1)
    assert "inline_image" in shown
