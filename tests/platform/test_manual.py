"""The manual's links and examples, and the places that point to it."""

import re
import subprocess
from pathlib import Path

import pytest
from typer.main import get_command

from kinflow.cli.app import app
from kinflow.settings import load_settings
from support.installing import CHECKOUT

PAGES = sorted(CHECKOUT.glob("docs/*.md"))


def tracked(*patterns):
    names = subprocess.check_output(["git", "grep", "-Ilz", "", "--", *patterns], cwd=CHECKOUT, text=True)
    return [CHECKOUT / name for name in names.split("\0")[:-1]]


def prose(page):
    return re.sub(r"(?s)```.*?```", "", page.read_text())


def examples(language):
    return [block for page in PAGES for block in re.findall(rf"(?s)```{language}\n(.*?)```", page.read_text())]


def leads_somewhere(target, anchor):
    if not (anchor and target.exists()):
        return target.exists()
    titles = re.findall(r"(?m)^#+ (.*)", prose(target))
    return anchor in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]


def test_every_relative_link_leads_somewhere():
    links = [
        (page, page.parent / file if file else page, anchor)
        for page in tracked("*.md")
        for file, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", prose(page))
    ]
    assert links and [link for link in links if not leads_somewhere(*link[1:])] == []


def test_every_page_that_source_or_manifests_name_exists():
    mentions = [
        (file, CHECKOUT / page, anchor)
        for file in tracked(":!*.md", ":!tests/fixtures")
        for page, anchor in re.findall(r"\b(docs/[\w-]+\.\w+)#?([\w-]*)", file.read_text())
    ]
    assert mentions and [mention for mention in mentions if not leads_somewhere(*mention[1:])] == []


def test_the_readme_lists_every_page():
    listed = re.findall(r"(?m)^\| \[\w+\]\((docs/.*?)\)", (CHECKOUT / "README.md").read_text())
    assert sorted(CHECKOUT / page for page in listed) == PAGES


@pytest.mark.parametrize("number", range(len(examples("toml"))))
def test_each_example_of_settings_is_accepted(tmp_path, number):
    Path("kinflow.toml").write_text(examples("toml")[number])
    assert load_settings(tmp_path).model_fields_set


def test_each_example_of_a_command_names_real_options():
    lines = re.findall(r"(?m)^kinflow ([^#\n]*)", "".join(examples("sh")).replace("\\\n", ""))
    assert lines
    for line in lines:
        command, words = get_command(app), line.split()
        while hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        options = {name for parameter in command.params for name in parameter.opts}
        assert {word for word in words if word.startswith("--")} <= options, line
