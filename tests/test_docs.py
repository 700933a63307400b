"""The two READMEs agree, their examples run, and no page links to nothing."""

import re
import shutil

import pytest

from tests.checkout import ROOT

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
FENCED = re.compile(r"^ *```\w*\n(.*?)^ *```$", re.M | re.S)
FIGURE = re.compile(r"\d[\d.,]*\d")


def text_of(name):
    return (ROOT / name).read_text("utf-8")


def code_in(text):
    """The commands of its blocks, less their comments; then all code within its sentences and tables."""
    lines = [line.partition("#")[0].strip() for block in FENCED.findall(text) for line in block.splitlines()]
    return lines, re.findall(r"`([^`]+)`", FENCED.sub("", text))


def links_in(text):
    return re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", re.sub(r"`[^`]*`", "", FENCED.sub("", text)))


def anchors_in(text):
    headings = re.findall(r"^#+ (.*)", FENCED.sub("", text), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_the_chinese_readme_has_the_same_commands_figures_and_pages():
    english, chinese = text_of("README.md"), text_of("README.zh.md")
    assert code_in(english)[0]
    assert code_in(chinese) == code_in(english)
    assert links_in(chinese)[1:] == links_in(english)[1:]
    assert sorted(FIGURE.findall(chinese)) == sorted(FIGURE.findall(english))


@pytest.mark.slow
def test_the_readmes_commands_on_examples_run(repo):
    (repo.root / "pants.toml").unlink()
    shutil.copytree(ROOT / "examples", repo.root / "examples", ignore=shutil.ignore_patterns(".*", "dist"))
    commands = [code for code in code_in(text_of("README.md"))[1] if " examples/" in code]
    assert commands
    for command in commands:
        assert repo.run("bash", "-c", command, status=0).stdout


def test_the_readme_leads_to_every_page():
    linked = {ROOT / path for path, _ in links_in(text_of("README.md"))}
    assert set(PAGES) - linked == {ROOT / "README.md"}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in links_in(page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors_in(target.read_text("utf-8")), f"{path}#{anchor}"
