"""After a random commit to a random workspace, every test whose key changed is selected.

And if a whole run is refused, so is one by changes. The keys are the engine's own; nothing is run.
"""

import os
import random
import shutil
from argparse import Namespace

import pytest

from ci_ut.python import pytest_runs
from toolkit import TkError, Workspace
from toolkit.cli.changes import changed_paths
from toolkit.cli.dispatch import command_parser
from toolkit.engine.inputs import snapshot
from toolkit.engine.key import ActionKey
from toolkit.goals.build import Build
from toolkit.goals.test import TestRequest, plan_tests, with_dependencies

COMMITS = 20
FOLDERS = ["a", "a/b", "a/b/c", "lib", "lib/inc", "x/src", "x/src/pkg"]
CONFIG = '[GLOBAL]\nbuild_file_prelude_globs = ["macros.py"]\n[tk]\ntools = []\n'
MACRO = 'def mode(word): __defaults__(all=dict(env=["MODE=" + word]), extend=%s)'
GLOBS = ["*.h", "**/*.h", "inc/*.h", "./x.h", "*", "**", "link/**", "*/x.h", "!y.h"]
IMPORTS = ["import m", "from lib import m", "import pkg.m", "from . import m", "import a.b.m", "import link.m", ""]


def build_file(rng, folder):
    def specs(names):
        places = [other for other in FOLDERS if other > folder]  # Later ones, so that cycles are rare.
        return [rng.choice(names).format(rng.choice(places)) for _ in range(rng.randrange(3) * bool(places))]

    sources = [rng.sample(GLOBS, rng.randint(1, 2)) for _ in range(3)]
    ours = [*specs(["{}:f"] * 9 + ["{}/x.h"]), ":t"][rng.randrange(2) :]
    theirs = specs(["{}:f", "{}:gen", "{}:py", "{}/x.h", "{}/m.py", "!{}/y.h", "{}:t"])
    field = rng.choice(["dependencies", "runtime_package_dependencies"])
    optional = [
        f"mode('{rng.randrange(2)}')",
        f"__defaults__({{test_step: dict(tools=['{rng.choice(['ls', 'cat'])}'])}})",
        f"build_step(name='gen', command='touch o', outputs=['o'], sources={sources[1]})",
        f"python_sources(name='py', sources={[rng.choice(['m.py', '**/m.py'])]}, dependencies={theirs[:1]})",
        f"python_tests(name='pytest', {field}={theirs})",
    ]
    always = [
        f"files(name='f', sources={sources[0]})",
        f"target(name='t', dependencies={theirs})",
        f"test_step(name='test', command='true', sources={sources[2]}, dependencies={ours})",
    ]
    return "\n".join([*(line for line in optional if rng.random() < 0.5), *always])


def random_entry(rng, folder, name):
    """Text, a link's target as a tuple, or None for no file."""
    elsewhere = os.path.relpath(rng.choice(FOLDERS), folder)
    if rng.random() < {"BUILD": 0.03, "link": 0.7, "CMakeCache.txt": 0.9, "pants.toml": 0.97}.get(name, 0.3):
        return None
    if name == "link":
        return (elsewhere,) if elsewhere.strip("./") else None
    if name == "BUILD":
        return build_file(rng, folder)
    if name in ("x.h", "y.h", "m.py") and rng.random() < 0.25:
        return (f"{elsewhere}/{rng.choice(['', 'link/'])}{name.replace('x', 'y')}",)
    return f"{rng.choice(IMPORTS) * name.endswith('.py')}\n# {rng.random()}"


NAMES = ["BUILD", "BUILD", "x.h", "y.h", "link", "m.py", "test_a.py", "test_b.py", "__init__.py", "conftest.py"]
MARKS = ["CMakeCache.txt", "pants.toml"]


def put(root, folder, name, entry):
    path = root / folder / name
    if entry is not None:  # An empty folder is no change to git.
        path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    if isinstance(entry, tuple):
        path.symlink_to(entry[0])
    elif entry is not None:
        path.write_text(entry)


def change(rng, root):
    folder, name, luck = rng.choice(FOLDERS), rng.choice(NAMES + MARKS), rng.random()
    if luck < 0.04:
        shutil.rmtree(root / folder, ignore_errors=True)
    elif luck < 0.07:
        put(root, "", "macros.py", MACRO % rng.choice([True, False]))
    else:
        put(root, folder, name, None if luck < 0.25 else random_entry(rng, folder, name))


def plan(root, *flags):
    """The key of each test, which takes in those of its dependencies; None if the run is refused."""
    workspace = Workspace(root)
    options = command_parser(workspace, workspace.plugins.commands()["test"]).parse_args(flags, Namespace(json=True))
    try:
        request = TestRequest(Build(workspace), options, (), changed_paths(workspace, options))
        tests = [test.action for one in plan_tests(request) for test in one.tests]
    except TkError:
        return None
    keys = {}
    for action in with_dependencies(request, tests):
        try:
            own = ActionKey.of(action, snapshot(workspace.digests, action.inputs)[0], str(root))
        except TkError as error:  # It would fail when it is run.
            own = str(error)
        keys[action.name] = (own, [keys[name] for name, _ in action.needs])
    return {test.name: keys[test.name] for test in tests}


@pytest.mark.slow
def test_selection_sees_all_that_the_key_sees(repo, monkeypatch, seed):
    python = pytest_runs.find_interpreter(Workspace(repo.root), "", "")
    monkeypatch.setattr(pytest_runs, "find_interpreter", lambda *_: python)
    for name in [name for name in os.environ if name.startswith("GIT_")]:
        monkeypatch.delenv(name)
    rng, root, before = random.Random(seed), repo.root, None
    repo.write({"pants.toml": CONFIG, "macros.py": MACRO % True})
    while before is None:
        for folder in FOLDERS:
            for name in NAMES:
                put(root, folder, name, random_entry(rng, folder, name))
        repo.commit()
        before = plan(root)

    needed = spared = 0
    for _ in range(COMMITS):
        change(rng, root)
        repo.commit()
        after, listed = plan(root), root.with_name("changes")
        listed.write_text(repo.git("diff", "--name-status", "-z", "HEAD~"))
        flags = rng.choice([("--since", "HEAD~"), ("--since", "HEAD~"), ("--changed-files", str(listed))])
        selected = plan(root, *flags)
        assert (selected is None) == (after is None), (flags, listed.read_text())
        if after is None:
            repo.git("reset", "--quiet", "--hard", "HEAD~")
            continue
        stale = {name for name in after if after[name] != before.get(name)}
        assert stale - selected.keys() == set(), (flags, listed.read_text())
        needed, spared, before = needed + len(stale), spared + len(after) - len(selected), after
    assert needed and spared  # Neither selecting nothing nor selecting everything passes.
