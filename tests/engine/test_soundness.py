"""After any sequence of edits, damage and kills, an incremental build equals a clean one."""

import os
import random
import shutil
import time

import pytest

from tests.engine.steps import step, tree_of
from toolkit.testing import Repo

COMMAND = """
    mkdir -p out/sub; ln -s sub/all out/link
    {{ echo "{word} $TK_CHIP $FLAVOUR"; find . ../common {reads} -name '*.h' -o -name all | grep -v '^./out' | sort |
        while read -r f; do echo "$f $([ -x "$f" ] && echo x) $(cat "$f")"; done; }} > out/sub/all
"""
RUN_SH = """
    vendor=$FBGEMM_ASCEND_INSTALL_PATH/vendors/{name}; mkdir -p $vendor
    {{ echo "$1 $LEVEL"; find .. ../../common -name '*.h' | sort | while read -r f; do echo "$f"; cat "$f"; done; }} \\
        > $vendor/all
"""
PLUGIN = """
    from functools import partial
    import toolkit as tk

    TK_TRACKS_READS = True

    def motto(workspace):
        return workspace.files.read_text("b/motto") if workspace.files.exists("b/motto") else ""

    def join(words, names, folder):
        (folder / "all").write_text(" ".join([*words, *names, *((folder / name).read_text() for name in names)]))

    @tk.hookimpl
    def tk_build(build, target, chip):
        if target.type_name == "build_step":
            names = [path.partition("/")[2] for path in build.workspace.targets.sources(target)]
            words = ["{word}", build.workspace.shared(motto), *target.tags]
            function = partial(join, words, names)
            yield build.action(target, chip, kind="joined", argv=words[1:], function=function, outputs=["all"])

    @tk.hookimpl
    def tk_build_finished(build, results):
        if not build.specs:
            index = f"{{build.workspace.dist_dir}}/index"
            made = sorted((result.action.name, sorted(result.outputs.items())) for result in results)
            build.workspace.outputs.write_text(index, repr(made))
            yield index
"""


class World:
    def __init__(self, repo, seed):
        self.repo, self.random = repo, random.Random(seed)
        repo.write({"common/BUILD": 'files(sources=["**/*.h"])', "common/keep.h": "0"})
        for name in "abc":
            repo.write({f"{name}/keep.h": name})
            self.declare(name)
        for name in ("aop", "bop"):
            repo.write({f"{name}/v220/run.sh": RUN_SH.format(name=name), f"{name}/v220/keep.h": name})
            self.declare_op(name)
        self.edit_plugin()
        self.configure()

    def pick(self, folder, pattern, keep=""):
        paths = sorted(path for path in folder.glob(pattern) if path.is_file() and path.name != keep)
        return self.random.choice(paths) if paths else None

    def source(self, keep=""):
        return self.pick(self.repo.root, "[abc]*/**/*.h", keep)

    def fresh_path(self):
        folder = self.random.choice(["a", "b", "c", "common", "a/deep", "aop/v220", "bop/v220/new", "common/深 处"])
        (self.repo.root / folder).mkdir(exist_ok=True)
        return self.repo.root / folder / f"{self.random.randrange(4)}.h"

    def declare(self, name=None):
        name = name or self.random.choice("abc")
        needs = ["a"] if name != "a" and self.random.random() < 0.6 else []
        chips = [] if name == "a" else self.random.sample(["A2", "A3", "A5"], self.random.randrange(3))
        command = COMMAND.format(word=self.random.randrange(3), reads="../a" if needs else "")
        target = name if name == "a" else name + self.random.choice(["", "2"])
        text = step(
            target, command, ["**/*.h"], dependencies=["common", *needs], chips=chips, tags=[str(self.random.random())]
        )
        self.repo.write({f"{name}/BUILD": text.encode()})

    def declare_op(self, name=None):
        chips, level = self.random.choice([["A2"], ["A3"], ["A2", "A3"]]), self.random.randrange(2)
        text = f'ascend_op(chips={chips}, dependencies=["common"], env=["LEVEL={level}"])'
        self.repo.write({f"{name or self.random.choice(['aop', 'bop'])}/BUILD": text})

    def undeclare_op(self):
        (self.repo.root / "bop/BUILD").unlink(missing_ok=True)

    def edit_plugin(self):
        self.repo.write({"plugin.py": PLUGIN.format(word=self.random.randrange(10, 99))})

    def edit_what_the_plugin_reads(self):
        self.repo.write({"b/motto": str(self.random.random())})

    def undeclare(self):
        (self.repo.root / self.random.choice("bc") / "BUILD").unlink(missing_ok=True)

    def edit_in_disguise(self):
        path = self.source()
        before = path.stat()
        path.write_text(self.random.choice("0123") * before.st_size)
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))

    def add(self):
        self.fresh_path().write_text(self.random.choice("0123"))

    def rename(self):
        if path := self.source(keep="keep.h"):
            path.replace(self.fresh_path())

    def delete(self):
        if path := self.source(keep="keep.h"):
            path.unlink()

    def chmod(self):
        self.source().chmod(self.random.choice([0o644, 0o755]))

    def configure(self):
        self.repo.env["FLAVOUR"] = self.random.choice("xy")
        entries = self.random.choice([[], ["FLAVOUR"], ["FLAVOUR=z"]])
        self.repo.write({"pants.toml": f"[tk]\nlocal_plugins = ['plugin.py']\nenv = {entries}"})

    def damage_output(self):
        if path := self.pick(self.repo.root / "dist", "**/all"):
            self.random.choice([path.unlink, lambda: path.write_text("junk")])()

    def damage_cache(self):
        for _ in range(4):
            if path := self.pick(self.repo.cache, "**/*"):
                path.write_bytes(path.read_bytes()[::-1][1:])
        self.damage_output()

    def lose_cache(self):
        shutil.rmtree(self.repo.cache, ignore_errors=True)
        self.edit_in_disguise()

    def damage_state(self):
        if path := self.pick(self.repo.root / ".tk", "**/*.v*"):
            path.write_bytes(path.read_bytes()[: self.random.randrange(200)])

    def kill(self):
        self.edit_in_disguise()
        build = self.repo.start("build")
        time.sleep(self.random.uniform(0.05, 0.4))
        self.random.choice([build.kill, build.terminate])()
        build.communicate()

    def build_part(self):
        self.edit_in_disguise()
        self.repo.tk("build", "a")


MOVES = [
    *[World.edit_in_disguise] * 3,
    *(World.declare, World.undeclare, World.add, World.rename, World.delete, World.chmod, World.configure),
    *(World.declare_op, World.undeclare_op, World.edit_plugin, World.edit_what_the_plugin_reads, World.add),
    *(World.damage_output, World.damage_cache, World.lose_cache, World.damage_state, World.kill, World.build_part),
]


@pytest.mark.slow
def test_incremental_equals_clean(repo, tmp_path, seed):
    world, history = World(repo, seed), []
    for number, move in enumerate(world.random.sample(MOVES, len(MOVES))):
        history.append(move.__name__)
        move(world)
        statuses = [action["status"] for action in repo.tk("build").json["actions"]]
        clean = Repo(tmp_path / f"clean{number}", tmp_path / f"cache{number}")
        shutil.copytree(repo.root, clean.root, ignore=shutil.ignore_patterns("dist", ".tk"), dirs_exist_ok=True)
        clean.env = {**repo.env, "TK_CACHE_DIR": str(clean.cache)}
        assert len(clean.tk("build").json["actions"]) == len(statuses), history
        assert tree_of(repo.root / "dist") == tree_of(clean.root / "dist") != {}, history
