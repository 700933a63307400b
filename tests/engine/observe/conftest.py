import os
import subprocess
import tempfile
from dataclasses import replace

import pytest

from toolkit import Observer, Scope


class Scene:
    """A checkout, a folder of the user's beside it, and commands that are observed with no engine around them."""

    def __init__(self, top):
        self.top, self.checkout, self.other = top, top / "checkout", top / "home/other"
        self.checkout.mkdir()
        self.other.mkdir(parents=True)
        self.env = {"PATH": "/usr/bin:/bin", "OTHER": str(self.other)}
        self.scope = Scope(checkout=str(self.checkout), env=self.env)
        self.output = ""

    def write(self, files):
        for name, text in files.items():
            (path := self.top / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
            path.chmod(0o755 if text.startswith("#!") else 0o644)

    def compile(self, output, source, *flags, compiler="gcc"):
        (self.top / output).parent.mkdir(parents=True, exist_ok=True)
        argv = [compiler, "-w", "-D_GNU_SOURCE", "-xc", "-", "-o", self.top / output, *map(str, flags)]
        subprocess.run(argv, input=source.encode(), check=True)
        return self.top / output

    def watch(self, script, **scope):
        self.scope = replace(self.scope, **scope)
        with tempfile.TemporaryDirectory() as folder, Observer().watch(self.scope, folder) as watch:
            self.output = self.run(script, watch.env(self.env, "bash"))
            return watch.finish()

    def run(self, script, env=None):
        argv = ["bash", "-ec", script]
        done = subprocess.run(argv, cwd=self.checkout, env=env or self.env, capture_output=True, text=True, input="")
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout

    def differences(self, record, **scope):
        found = Observer().differences(record, replace(self.scope, **scope))
        return [text.replace(f"{self.other}{os.sep}", "").replace(f"{self.top}{os.sep}", "") for text in found]


@pytest.fixture
def scene(tmp_path):
    return Scene(tmp_path.resolve())
