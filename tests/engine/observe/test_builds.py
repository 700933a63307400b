"""Through the real tk: a result is used again only while all that its run read is as it was."""

import shutil
import subprocess
import sys

import pytest

from tests.engine.steps import in_namespace, settle, step
from toolkit.testing import Repo


@pytest.fixture
def sdk(repo, tmp_path):
    """A folder outside the workspace, from which the step `t` includes a header that no key holds."""
    (folder := tmp_path / "sdk").mkdir()
    (folder / "v.h").write_text("one\n")
    (tmp_path / "first").mkdir()
    repo.write(
        {"BUILD": step("t", "cpp -P in > out", env=[f"CPATH={tmp_path}/first:{folder}"]), "in": "#include <v.h>"}
    )
    return folder


def build(repo, *arguments):
    (action,) = repo.tk("build", *arguments).json["actions"]
    return action["source"], repo.read("dist/t/out").strip()


def second_checkout(repo):
    shutil.copytree(repo.root, repo.root.with_name("second"), ignore=shutil.ignore_patterns("dist", ".tk"))
    other = Repo(repo.root.with_name("second"), repo.cache)
    other.env = repo.env
    return other


def test_an_undeclared_input_is_watched_by_the_fast_path_and_named_by_why(repo, sdk):
    settle(repo)
    (sdk / "v.h").write_text("two\n")
    assert f"  {sdk}/v.h changed" in repo.tk("why", text=True).stdout
    assert build(repo) == ("local", "two")
    settle(repo)
    repo.write({"../first/v.h": "three"})
    assert repo.tk("build").json["actions"][0]["reasons"] == [f"{sdk.parent}/first/v.h is new"]
    assert build(repo) == ("up-to-date", "three")
    assert build(second_checkout(repo)) == ("local-cache", "three")


@pytest.mark.parametrize(
    "command", ["git clone -q {0} copy; cat copy/v.h", "git -C {0} archive HEAD | tar xO", "git -C {0} grep -h ."]
)
def test_what_git_brings_into_a_sandbox_counts(repo, sdk, command):
    library = Repo(sdk, repo.cache)
    library.commit()
    repo.write({"BUILD": step("t", f"({command.format(sdk)}) > out", [])})
    assert [build(repo), build(repo)] == [("local", "one"), ("up-to-date", "one")]
    library.write({"v.h": "two"})
    library.commit()
    assert build(repo) == ("local", "two")


def test_a_link_that_leads_nowhere_counts(repo, sdk):
    repo.write({"BUILD": step("t", f"readlink {sdk}/link > out || true", [])})
    for target in ("one", "two", ""):
        (sdk / "link").unlink(missing_ok=True)
        if target:
            (sdk / "link").symlink_to(target)
        assert build(repo) == ("local", target)
        for _ in range(2):
            assert build(repo) == ("up-to-date", target)


def test_a_key_keeps_its_last_eight_records(repo, sdk):
    for version, source in [*((number, "local") for number in range(9)), (1, "local-cache"), (0, "local")]:
        (sdk / "v.h").write_text(f"{version}\n")
        assert build(repo) == (source, str(version))


def test_a_failure_drops_only_the_result_that_it_contradicts(repo, sdk):
    build(repo)
    (sdk / "v.h").write_text("#error broken\n")
    repo.tk("build", status=1)
    (sdk / "v.h").write_text("one\n")
    assert build(repo) == ("local-cache", "one")


def test_a_lost_record_is_a_miss_and_a_lost_cache_is_none(repo, sdk):
    build(repo)
    shutil.rmtree(repo.cache)
    assert build(repo, "-v") == ("up-to-date", "one")
    for file in repo.root.glob(".tk/records/*"):
        file.write_bytes(b"damaged")
    assert build(repo, "-v") == ("local", "one")


def test_an_outside_file_that_changes_during_the_run_is_not_cached(repo, tmp_path):
    repo.write({"BUILD": step("t", f"cat {tmp_path}/n > out; sleep 0.02; echo 2 > {tmp_path}/n", []), "../n": "1"})
    assert repo.tk("build").json["actions"][0]["notes"] == [f"//:t is not cached: {tmp_path}/n changed during the run"]
    assert build(repo) == ("local", "2")


def test_a_private_file_keeps_a_result_in_its_checkout_and_its_name_out_of_the_cache(repo, tmp_path):
    from toolkit.engine.observe.record import Facts

    steps = step("t", f"cat {tmp_path}/home/libdiary.so > out", []) + step("public", "sort /dev/null > out", [])
    repo.write({"BUILD": steps, "../home/libdiary.so": "one"})
    repo.tk("build", "public")
    build(repo, "t")
    shutil.rmtree(repo.root / "dist")
    assert build(repo, "t") == ("local-cache", "one")
    assert build(second_checkout(repo), "t") == ("local", "one")
    stored = [file.read_bytes() for file in repo.cache.rglob("*") if file.is_file()]
    records = [repr(facts.answers).encode() for facts in map(Facts.decode, stored) if facts]
    assert any(b"sort" in text for text in records) and not any(b"diary" in data for data in stored + records)


def compiled(path, source, *flags):
    path.parent.mkdir(parents=True, exist_ok=True)
    subprocess.run(["gcc", "-w", "-xc", "-", "-o", path, *flags], input=source.encode(), check=True)


def test_with_no_compiler_a_step_falls_back_on_its_key_but_not_for_others(repo, sdk):
    repo.env["TK_OBSERVE_CC"] = "no-such-compiler"
    assert "there is no C compiler (no-such-compiler)" in repo.tk("build").stderr
    assert build(second_checkout(repo)) == ("local-cache", "one")
    del repo.env["TK_OBSERVE_CC"]
    assert repo.tk("build").json["actions"][0]["reasons"] == ["it last ran where tk could not see what it read"]
    assert build(repo) == ("up-to-date", "one")


def test_a_static_program_is_named_and_the_rest_is_still_observed(repo, sdk):
    compiled(repo.root / "tool", "int main() {}", "-static")
    repo.write({"BUILD": step("t", f"./tool; cat {sdk}/v.h > out", ["tool"])})
    assert "tool cannot be observed" in repo.tk("build").stderr
    assert build(repo) == ("up-to-date", "one")
    (sdk / "v.h").write_text("two\n")
    assert build(repo) == ("local", "two")


def test_a_pass_that_a_static_program_took_part_in_is_not_cached(repo, sdk):
    compiled(repo.root / "tool", "int main(int n, char **a) { sendfile(1, open(a[1], 0), 0, 9); }", "-static")
    repo.write({"BUILD": f"test_step(name='t', command='./tool {sdk}/v.h | grep one', sources=['tool'])"})
    repo.tk("test")
    (sdk / "v.h").write_text("two\n")
    repo.tk("test", status=1)


_FIND_PACKAGE = "echo 'find_package(Extra CONFIG QUIET)\nmessage(${{Extra_FOUND}})' > s.cmake; cmake -P s.cmake 2>&1"
_FIND_LIBRARY = "python3 -IS -c 'import ctypes.util; print(ctypes.util.find_library(\"c\"))'"


@pytest.mark.parametrize(
    ("command", "change"),
    [
        ("PYTHONPATH={top}/site-packages python3 -Sc 'import extra' 2>&1 || true", "site-packages/extra.py"),
        ("[ -s {top}/empty ] || echo empty", "empty"),
        ("python3 -IS -c 'import os; print(os.path.getsize(\"{top}/short\"))'", "short"),
        (_FIND_PACKAGE, "user/lib/cmake/Extra/ExtraConfig.cmake"),
        (_FIND_LIBRARY + "; cat {top}/short", "short"),
    ],
    ids=["a new module", "an empty file", "a size", "a CMake package beside PATH", "ldconfig"],
)
def test_a_step_runs_again_when_what_it_only_looked_at_has_changed(repo, tmp_path, command, change):
    repo.write({"../site-packages/other.py": "", "../empty": "", "../short": "1", "../user/bin/tool": ""})
    repo.env["PATH"] += f":{tmp_path}/user/bin:{tmp_path}/bin"
    repo.write({"BUILD": step("t", f"exec > out\n{command.format(top=tmp_path)}", [])})
    _, before = build(repo)
    assert build(repo) == ("up-to-date", before)
    repo.write({f"../{change}": "# new"})
    source, after = build(repo)
    assert source == "local" and after != before


def test_a_library_that_could_not_be_loaded_counts_once_it_can(repo, tmp_path):
    def install(name, *flags):
        compiled(tmp_path / f"lib/lib{name}.so", "", "-shared", "-Wl,--no-as-needed", *flags)

    compiled(repo.root / "tool", 'int main() { puts(dlopen("libextra.so", 1) ? "yes" : "no"); }', "-ldl")
    repo.write({"BUILD": step("t", "./tool > out", ["tool"])})
    repo.env["LD_LIBRARY_PATH"] = f"{tmp_path}/lib"
    assert [build(repo), build(repo)] == [("local", "no"), ("up-to-date", "no")]
    install("needed")
    install("extra", f"-L{tmp_path}/lib", "-lneeded")
    (tmp_path / "lib/libneeded.so").unlink()
    assert build(repo) == ("local", "no")
    install("needed")
    assert build(repo) == ("local", "yes")


def test_a_library_that_is_installed_for_the_whole_system_counts(repo, tmp_path):
    compiled(repo.root / "tool", 'int main() { puts(dlopen("libextra.so.1", 1) ? "yes" : "no"); }', "-ldl")
    compiled(tmp_path / "lib/libextra.so.1", "", "-shared", "-Wl,-soname,libextra.so.1")
    repo.write({"BUILD": step("t", "./tool > out", ["tool"]), "../ld.so.conf": f"{tmp_path}/lib"})
    settle(repo)
    script = 'ldconfig -iX -f ../ld.so.conf -C ../ld.so.cache; mount --bind ../ld.so.cache /etc/ld.so.cache; "$@"'
    tk = (sys.executable, "-m", "toolkit", "build")
    repo.run(*in_namespace("--map-root-user"), "bash", "-ec", f"PATH+=:/sbin {script}", "-", *tk)
    assert repo.read("dist/t/out") == "yes\n"


def test_code_for_the_native_processor_is_not_given_to_another(repo):
    steps = step("t", "cpp -march=native /dev/null > out", []) + step("any", "cpp /dev/null > out", [])
    repo.write({"BUILD": steps, "../cpuinfo": "flags : other"})
    repo.tk("build")
    script = 'mount --bind ../cpuinfo /proc/cpuinfo; "$@" -m toolkit build --json'
    there = second_checkout(repo).run(*in_namespace("--map-root-user"), "bash", "-ec", script, "-", sys.executable)
    assert there.built == ["//:t"]


@pytest.mark.slow
def test_a_pass_is_not_reused_after_a_module_on_pythonpath_or_the_installed_vendor_changes(repo, tmp_path):
    kernel, module = "../cann/opp/vendors/mine/kernel.o", "../modules/helper.py"
    test = "import os, helper\ndef test(): assert open(os.environ['ASCEND_OPP_PATH'] + helper.KERNEL).read() == 'good'"
    good = {kernel: "good", module: "KERNEL = '/vendors/mine/kernel.o'"}
    repo.write({"BUILD": "python_tests(name='t')", "test_op.py": test, **good})
    repo.env |= {"ASCEND_OPP_PATH": f"{tmp_path}/cann/opp", "PYTHONPATH": f"{tmp_path}/modules"}
    repo.env |= {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    repo.tk("test")
    for path in good:
        repo.write({path: "KERNEL = '/bad'"})
        repo.tk("test", status=1)
        repo.write(good)
        assert [test["source"] for test in repo.tk("test").json["tests"]] in (["local-cache"], ["up-to-date"])
