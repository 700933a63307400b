"""python_tests among the user's interpreter, editable installs and CANN's packages."""

import json
import sys
import venv

import pytest

FINDER = """
import importlib.util, sys
MAPPING = {"mylib": %r}

class Finder:
    def find_spec(name, *_):
        return importlib.util.spec_from_file_location(name, MAPPING[name] + "/__init__.py") if name in MAPPING else None

sys.meta_path.append(Finder)
"""


@pytest.fixture
def site(repo, tmp_path):
    """The site-packages of an activated environment, which is not tk's and has pytest."""
    venv.create(tmp_path / "env", symlinks=True)
    repo.env["PATH"] = f"{tmp_path}/env/bin:{repo.env['PATH']}"
    folder = next(tmp_path.glob("env/lib/*/site-packages"))
    (folder / "tools.pth").write_text("\n".join(path for path in sys.path if "-packages" in path))
    repo.write({"tests/BUILD": "python_tests()", "python/mylib/__init__.py": "", "python/mylib/x.txt": "1"})
    return folder


def install(repo, site, style):
    if style == "path":
        (site / "mylib.pth").write_text(f"{repo.root}/python")
    elif style == "finder":
        (site / "__editable___mylib_finder.py").write_text(FINDER % f"{repo.root}/python/mylib")
        (site / "mylib.pth").write_text("import __editable___mylib_finder")
    elif style == "link":
        (site / "mylib").symlink_to(repo.root / "python/mylib")
    else:
        repo.env["PYTHONPATH"] = f"{repo.root}/python:{repo.env.get('PYTHONPATH', '')}"


@pytest.mark.slow
@pytest.mark.parametrize("style", ["path", "finder", "link", "PYTHONPATH"])
def test_an_editable_install_is_in_the_key_and_in_the_selection(repo, site, style):
    install(repo, site, style)
    test = """
        import mylib, os
        def test():
            assert mylib.__file__.startswith(os.getcwd()) and open(mylib.__path__[0] + "/x.txt").read() == "1"
    """
    repo.write({"tests/test_a.py": test})
    repo.tk("test")
    repo.write({"python/mylib/x.txt": "22"})
    repo.tk("test", "--changed-files", "-", stdin="python/mylib/x.txt", status=1)


def test_an_import_that_tk_cannot_see_does_not_reach_the_checkout(repo, site):
    install(repo, site, "path")
    child = "import subprocess, sys\ndef test(): subprocess.check_call([sys.executable, '-c', 'imp' + 'ort mylib'])"
    repo.write({"tests/test_a.py": child})
    assert "python/mylib/__init__.py is not among the inputs" in repo.read(
        repo.tk("test", status=1).json["tests"][0]["log"]
    )


def test_the_pytest_plugin_and_the_sitecustomize_of_an_environment_still_load(repo, site):
    install(repo, site, "path")
    (site / "sitecustomize.py").write_text("import os; os.environ['SITE'] = '1'")
    (info := site / "mylib-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: mylib\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[pytest11]\nmine = mylib.plugin\n")
    (info / "direct_url.json").write_text(json.dumps({"url": repo.root.as_uri(), "dir_info": {"editable": True}}))
    repo.write({"python/mylib/plugin.py": "import pytest\n@pytest.fixture\ndef one(): return '1'"})
    repo.write({"tests/test_a.py": "import os\ndef test(one): assert os.environ['SITE'] == one"})
    repo.tk("test")
    assert repo.tk("test", "-n", "--changed-files", "-", stdin="python/mylib/plugin.py").json["tests"]


@pytest.mark.parametrize("fields", ["", "extra_env_vars=['PYTHONPATH']"])
def test_the_users_python_cann_and_the_workspace_are_found_together(repo, site, tmp_path, fields):
    (site / "users.py").touch()
    (tmp_path / "cann").mkdir()
    (tmp_path / "cann/acl.py").touch()
    (tmp_path / "cann/own.py").write_text("assert False")
    repo.env["PYTHONPATH"] = f"{tmp_path}/cann:{repo.env.get('PYTHONPATH', '')}"
    repo.write({"tests/BUILD": f"python_tests({fields})", "src/BUILD": "python_sources()", "src/own.py": ""})
    repo.write({"tests/test_a.py": "import acl, own, users\ndef test(): pass"})
    repo.tk("test")
    repo.env["PYTHONPATH"] = f"{tmp_path}/cann:{repo.env['PYTHONPATH']}"  # As a second set_env.sh does.
    assert repo.tk("test").json["tests"][0]["verdict"] == "cached"


def test_a_python_without_pytest_yields_to_tks_own(repo, site):
    (site / "tools.pth").unlink()
    repo.write({"tests/test_a.py": ""})
    outcome = repo.tk("test", "-n")
    assert (outcome.json["commands"][0][0], "has no pytest" in outcome.stderr) == (sys.executable, True)
