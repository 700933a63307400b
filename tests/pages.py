"""Run the code in a page of docs/."""

import re

from tests.checkout import ROOT


def blocks(page):
    """The language and the text of each fenced block."""
    return re.findall(r"^```(\w+)\n(.*?)^```$", (ROOT / "docs" / page).read_text("utf-8"), re.M | re.S)


def save(repo, block):
    """A block starts with a comment that names its file. Blocks of one name are joined."""
    path = repo.root / re.match(r"# (\S+)\n", block)[1]
    path.parent.mkdir(parents=True, exist_ok=True)
    repo.append(path, f"{block}\n")


def follow(repo, page):
    """Save each file and type each command. What the page shows under a command must be part of its output."""
    commands = 0
    for language, block in blocks(page):
        if language != "console":
            save(repo, block)
            continue
        for entry in re.split(r"^\$ ", block, flags=re.M)[1:]:
            command, *shown = entry.splitlines()
            outcome = repo.run("bash", "-c", command, status=int(command.partition("# exits ")[2] or 0))
            for line in shown:
                assert line in outcome.stdout + outcome.stderr, command
            commands += 1
    assert commands


def script_of(workflow, program):
    """The steps of a workflow that set a variable or run `program`."""
    text = next(block for _, block in blocks("ci.md") if block.startswith(f"# {workflow}\n"))
    return "\n".join(re.findall(rf"^ +- (?:run: )?((?:\w+=|{program} ).*)", text, re.M))
