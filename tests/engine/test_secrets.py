"""A password that an action is given does not reach its log, its reports or the screen."""

import pytest

from tests.engine.steps import step


def holders(folder):
    return [path for path in folder.rglob("*") if path.is_file() and b"hunter2" in path.read_bytes()]


@pytest.mark.parametrize("proxy", ["me:hunter2@proxy.invalid:8080", "https://hunter2:x-oauth-basic@proxy.invalid"])
def test_a_login_is_masked_however_it_is_written(repo, tmp_path, proxy):
    repo.env["https_proxy"] = proxy
    repo.write({"BUILD": step("s", "env; exit 1", [], cann=True)})
    assert "@proxy.invalid" in repo.tk("build", status=1).stderr
    assert holders(tmp_path) == []


def test_a_streamed_log_masks_what_came_from_the_settings_of_git(repo, tmp_path):
    repo.env["GIT_CONFIG_GLOBAL"] = str(tmp_path / "gitconfig")
    repo.git("config", "--global", "url.https://me:hunter2@mirror.invalid/.insteadOf", "https://example.invalid/")
    # The action stays until its line has been read, since the file itself is masked when it ends.
    repo.write({"BUILD": step("s", "echo $GIT_CONFIG_PARAMETERS; sleep 60", [], cann=True)})
    with repo.start("build", "--stream") as tk:
        line = next(line for line in tk.stderr if "mirror.invalid" in line)
        tk.terminate()
    assert "hunter2" not in line


def test_the_report_of_a_failed_test_is_masked(repo, tmp_path):
    repo.env["https_proxy"] = "http://me:hunter2&more@proxy.invalid"
    test = "import os\ndef test_it():\n    raise OSError(os.environ['https_proxy'])\n"
    repo.write({"BUILD": "python_tests(name='t')", "test_it.py": test})
    assert repo.tk("test", "--junit", "junit.xml", status=1).json["tests"][0]["cases"] == {"failed": 1}
    assert "*@proxy.invalid" in repo.read("junit.xml")
    assert holders(tmp_path) == []
