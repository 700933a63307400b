"""tk in the shell of CANN's images."""

import re
import sys

from tests.checkout import PROJECT, ROOT


def test_an_empty_entry_of_pythonpath_hides_nothing(repo, tmp_path):
    module, _, function = PROJECT["scripts"]["tk"].partition(":")
    (script := tmp_path / "tk").write_text(f"from {module} import {function}\nraise SystemExit({function}())")
    repo.write({"token.py": "assert False", "argparse.py": "assert False", "BUILD": "files(name='f')"})
    repo.env["PYTHONPATH"] = f"{repo.env.get('PYTHONPATH', '/cann')}:"
    repo.tk("list")
    repo.write({"toolkit.py": "assert False"})
    assert "//:f" in repo.run(sys.executable, script, "list").stdout


def test_setting_the_environment_twice_rebuilds_nothing(repo):
    repo.write({"BUILD": "build_step(name='s', command='touch o', outputs=['o'], cann=True)"})
    built = []
    for _ in range(2):
        for name in ("PATH", "LD_LIBRARY_PATH", "PYTHONPATH"):
            repo.env[name] = f"/cann/{name}:{repo.env.get(name, '')}"
        built.append(repo.tk("build").built)
    assert built == [["//:s"], []]


def test_nothing_says_to_install_tk_by_name():
    """It is on no index, so the name would fetch nothing, or a stranger's package."""
    folders = [ROOT / name for name in ("toolkit", "plugins", "pants-plugins", "docs")]
    files = [
        *ROOT.glob("*.md"),
        *(file for folder in folders for file in folder.rglob("*") if file.suffix in (".py", ".md")),
    ]
    by_name = re.compile(rf"(install\W+{PROJECT['name']}|{PROJECT['name']}(?=\[))(?!\S* @ )")  # Unless a URL follows.
    assert [file.name for file in files if by_name.search(file.read_text("utf-8"))] == []
