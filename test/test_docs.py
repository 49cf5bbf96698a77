"""The examples in the README and the manual run, and the links lead somewhere."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
from io_support import Command

from depth_body_detector.cli.main import build_parser
from depth_body_detector.evaluation.timing import SAMPLE

ROOT = Path(__file__).parents[1]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md")), *sorted(ROOT.glob("*/models/*/README.md"))]


def examples(page, language):
    return "".join(re.findall(f"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL))


@pytest.mark.parametrize("page", ["README.md", "docs/api.md"])
def test_python_examples(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(SAMPLE / "3.png", "depth.png")
    names = {}
    exec(examples(page, "python"), names)
    assert len(names["people"]) == 3


def test_the_commands_of_the_readme_and_of_training(tmp_path, monkeypatch, capsys):
    """At a small size; a second training of the same kind is only parsed."""
    for module in ("torch", "numba"):
        pytest.importorskip(module)
    monkeypatch.chdir(tmp_path)
    command = Command(capsys)
    text = examples("docs/training.md", "sh") + examples("README.md", "sh")
    lines = [shlex.split(line, comments=True)[1:] for line in text.splitlines()]
    assert command("synthesize", "--out", "empty_site", "--recording", "--people", 0, "--frames", 10) == 0
    for words in (words for words in lines if words[0] == "synthesize"):
        assert command(*words, "--frames", 20) == 0, command.err
    [fullest] = [words for words in lines if "--data" in words]
    assert command(*fullest, "--scenes", 50, "--views", 5) == 0, command.err
    for words in lines:
        build_parser(words[0]).parse_args(words)
        if words[0] not in ("train", "synthesize"):
            assert command(*words, *["--seconds", 0.01] * (words[0] == "benchmark")) == 0, command.err


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if anchor else []
        assert not anchor or anchor in [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings]
