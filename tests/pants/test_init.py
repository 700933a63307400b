"""`tk init --pants`."""

import pytest
import tomli
from hypothesis import given, settings
from hypothesis import strategies as st

from toolkit.pants.install import with_backend

EXISTING = """\
# Ours.
[GLOBAL]
pants_version = "2.30.0"  # Keep in step with CI.
backend_packages.add = [
    "pants.backend.shell",  # 脚本
]
pythonpath = ["%(buildroot)s/macros"]

[tk]
jobs = 3
"""


def test_a_new_workspace_gets_the_backend(repo):
    (repo.root / "pants.toml").unlink()
    assert "pants-plugins/tk_pants/register.py" in repo.tk("init", "--pants").json["written"]
    assert tomli.loads(repo.read("pants.toml"))["GLOBAL"]["backend_packages"] == ["tk_pants"]
    assert '"2.17.1" # This is the last release on PyPI' in repo.read("pants.toml")
    assert {"/dist/", "/.pants.d/"} <= set(repo.read(".gitignore").split())
    assert "test_step" in repo.tk("pants", "schema").json["types"]


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")])
def test_existing_settings_are_only_added_to(repo, encoding, newline):
    repo.write({"pants.toml": EXISTING.replace("\n", newline).encode(encoding), ".gitignore": "*.o\n.pids"})
    assert repo.tk("init", "--pants").json["extended"] == ["pants.toml", ".gitignore"]
    text = repo.read("pants.toml")
    assert all(comment in text for comment in ("# Ours.", "# Keep in step with CI.", "# 脚本"))
    assert tomli.loads(text)["GLOBAL"] == {
        "pants_version": "2.30.0",
        "backend_packages": {"add": ["pants.backend.shell", "tk_pants"]},
        "pythonpath": ["%(buildroot)s/macros", "%(buildroot)s/pants-plugins"],
    }
    assert repo.read(".gitignore").split()[:3] == ["*.o", ".pids", "/.pants.d/"]


def test_a_second_run_changes_nothing_and_reports_an_old_backend(repo):
    repo.tk("init", "--pants")
    repo.append("pants-plugins/tk_pants/client.py", "# older\n")
    again = repo.tk("init", "--pants").json
    assert again["written"] == again["extended"] == []
    assert "delete it and run this again" in again["notes"][-1]
    assert repo.read("pants-plugins/tk_pants/client.py").endswith("# older\n")


def test_a_dry_run_writes_nothing(repo):
    assert repo.tk("init", "--pants", "--dry-run").json["extended"] == ["pants.toml"]
    assert [path.name for path in repo.root.iterdir()] == ["pants.toml"]
    assert repo.read("pants.toml") == "[tk]\n"


@pytest.mark.parametrize("config", ["[GLOBAL]\nbackend_packages = \"+['x']\"", "tailor = 1"])
def test_settings_that_cannot_be_added_to_are_refused(repo, config):
    repo.write({"pants.toml": config})
    assert "pants.toml: " in repo.tk("init", "--pants", status=2).stderr
    assert [path.name for path in repo.root.iterdir()] == ["pants.toml"]


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    st.sampled_from(["", "[GLOBAL]\n", "[tk.chips.X]\n[GLOBAL]\n"]),
    st.sampled_from(["backend_packages", "backend_packages.add", "backend_packages.remove", "level"]),
    st.lists(st.sampled_from(["a", "b"])),
    st.sampled_from(["", "\n", "\n[tk]\njobs = 1", "\n[tailor]\nignore_paths = ['x']\n"]),
)
def test_the_backend_is_added_once_and_the_rest_survives(head, key, items, tail):
    config = f"{head or 'GLOBAL.'}{key} = {items}{tail}"
    extended = with_backend(config)
    before, after = tomli.loads(config), tomli.loads(extended)
    backends = after["GLOBAL"]["backend_packages"]
    own = items if key in ("backend_packages", "backend_packages.add") else []
    assert (backends["add"] if isinstance(backends, dict) else backends) == [*own, "tk_pants"]
    assert after.get("tk") == before.get("tk")
    assert with_backend(extended) == extended
