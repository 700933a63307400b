"""`tk plugins new`. The tutorial's test installs what it writes."""

import pytest
import tomli


@pytest.mark.parametrize(("typed", "name"), [("My-Lint", "my_lint"), ("tk-lint/", "lint"), ("工具/class", "class")])
def test_the_name_is_made_a_python_one(repo, typed, name):
    repo.tk("plugins", "new", typed)
    project = tomli.loads(repo.read(f"{typed}/pyproject.toml"))["project"]
    assert project["entry-points"]["tk"] == {name: f"tk_{name}.register"}
    assert f'alias = "{name}_bundle"' in repo.read(f"{typed}/src/tk_{name}/register.py")


@pytest.mark.parametrize(
    ("typed", "complaint"),
    [("9lives", "cannot name"), ('a"b', "cannot name"), ("build", "already has"), ("mine", "exists")],
)
def test_a_bad_name_writes_nothing(repo, typed, complaint):
    repo.write({"mine/README.md": "mine"})
    assert complaint in repo.tk("plugins", "new", typed, status=2).stderr
    assert sorted(path.name for path in repo.root.rglob("*")) == ["README.md", "mine", "pants.toml"]
