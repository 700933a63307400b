"""pytest files that no target declares, in a checkout shaped like vllm-ascend's."""

import json

import pytest

CPU, TOOL = "tests/ut/test_config.py", "tests/ut/test_tool.py"
ADD, MUL, MODEL = "tests/ops/a2/test_add.py", "tests/ops/test_mul.py", "tests/e2e/two_card/test_model.py"

BINDING = """
#include "math/add/add_adapter.h"
namespace demo {
static int checked(int x) { return x; }
Tensor mul(Tensor x) { LAUNCH(aclnnMul, checked(x)); }
Tensor square(Tensor x) { return mul(x); }
Tensor shift(Tensor x) { shift_impl(x); }
}
TORCH_LIBRARY(demo, ops) {
    ops.def("npu_add(Tensor x) -> Tensor");
    ops.impl("npu_add", &demo::add);
    ops.impl("npu_mul", &demo::mul);
    ops.impl("npu_square", &demo::square);
    ops.impl("npu_shift", &demo::shift);
}
"""

LOADER = """
import pathlib

def load_library():
    return pathlib.Path(__file__).with_name("libops.so").read_text()
"""


@pytest.fixture
def checkout(repo):
    (repo.root / "pants.toml").unlink()
    repo.env = {name: value for name, value in repo.env.items() if name != "SOC_VERSION"}
    repo.env["TK_DISABLED_PLUGINS"] = ""
    repo.write(
        {
            ".gitignore": "*.so\n__pycache__\n",
            "build.sh": "cat csrc/math/*/op_kernel/* > python/demo/libops.so",
            "csrc/binding.cpp": BINDING,
            "csrc/ops.h": "void shift_impl(int x);",
            "csrc/shift.cpp": "__global__ void shift_kernel() {}\nvoid shift_impl(int x) { shift_kernel<<<1>>>(); }",
            "csrc/math/add/add_adapter.h": "Tensor add(Tensor x) { LAUNCH(aclnnAdd, x); }",
            "csrc/math/add/op_kernel/add.cpp": "// add\n",
            "csrc/math/mul/op_host/mul_def.cpp": "OP_ADD(Mul);",
            "csrc/math/mul/op_kernel/mul.cpp": "// mul\n",
            "python/setup.py": "",
            "python/demo/__init__.py": "",
            "python/demo/ops.py": LOADER,
            "python/demo/config.py": "MODELS = {'m': 'demo.models.mtp:Mtp'}",
            "python/demo/unused.py": "",
            "python/demo/models/mtp.py": "# torch.ops.demo.npu_square(x)",
            "tools/report.py": "import columns",
            "tools/columns.py": "",
            "docs/guide.md": "",
            "tests/ut/conftest.py": "import sys\nsys.modules['torch_npu'] = sys",
            "tests/ut/small.json": "",
            "tests/weekly/big.yaml": "",
            CPU: "import torch_npu, demo.config\ndef test(): assert '/python/demo/' in demo.config.__file__",
            TOOL: "def test(): assert open('tools/report.py').read() and not open('docs/guide.md').read()",
            ADD: "import demo.ops\ndef test_npu_add(): assert 'bug' not in demo.ops.load_library()  # npu_add",
            MUL: "import demo.ops\ndef test(): assert 'npu'  # torch.ops.demo.npu_mul(x)",
            MODEL: "import demo.config, demo.ops\ndef test(): pass  # yaml.load(os.getenv('CONFIG_PATH'))",
        }
    )
    repo.commit()
    return repo


def test_an_ignored_module_is_a_change_unless_the_packaging_writes_it(checkout):
    checkout.write({".gitignore": "*.so\n__pycache__\n_version.py\nlocal.py\n", "python/setup.py": "# _version.py"})
    checkout.write({"python/demo/__init__.py": "from . import _version", TOOL: "import demo.local\ndef test(): pass"})
    checkout.commit()
    checkout.write(dict.fromkeys(["python/demo/_version.py", "python/demo/libops.so", "python/demo/local.py"], ""))
    assert [each["file"] for each in checkout.tk("test", "-n", "--since", "HEAD").json["pytest_files"]] == [TOOL]


def test_the_vendor_and_the_headers_that_a_build_installs_are_no_change(checkout):
    checkout.append(".gitignore", "/python/demo/_ops/\n/python/demo/include/\n")
    checkout.append("python/demo/ops.py", "\nVENDORS = pathlib.Path(__file__).parent / '_ops'")
    checkout.write({"python/demo/own.h": ""})
    checkout.commit()
    made = ("include/launch.h", "_ops/vendors/custom/op_impl/add.py", "_ops/vendors/custom/op_impl/add.json")
    checkout.write({f"python/demo/{path}": "" for path in made})
    assert files(checkout.tk("test", "-n", "--since", "HEAD")) == {}
    (checkout.root / "python/demo/own.h").unlink()
    assert ADD in files(checkout.tk("test", "-n", "--since", "HEAD"))


def add_devices(repo, name, count):
    rows = "".join(f"echo '{number} 0 {number} Ascend {name}'\n" for number in range(count))
    repo.write({"../bin/npu-smi": f"#!/bin/sh\n{rows}"})
    repo.env["PATH"] += f":{repo.root.parent}/bin"


def files(outcome):
    return {entry["file"]: entry["not_run"] for entry in outcome.json["pytest_files"]}


def selected(repo, *changed):
    return set(files(repo.tk("test", "--dry-run", "--changed-files", "-", stdin="\n".join(changed))))


def test_python_and_data_select_by_imports_and_strings(checkout):
    expected = {
        "python/demo/models/mtp.py": {CPU, MODEL},
        "python/demo/unused.py": set(),
        "tools/columns.py": {TOOL},
        "docs/guide.md": {TOOL},
        "tests/ut/small.json": {CPU, TOOL},
        "tests/weekly/big.yaml": {MODEL},
        "python/setup.py": {CPU, TOOL, ADD, MUL, MODEL},
    }
    assert {path: selected(checkout, path) for path in expected} == expected
    checkout.write({"python/setup.py": "setup(entry_points={'vllm.plugins': ['demo = demo.unused:register']})"})
    assert MODEL in selected(checkout, "python/demo/unused.py")


def test_the_packaging_of_a_project_in_a_folder_selects_every_file(checkout):
    scripts = "[project.scripts]\ntool = 'extra.cli:main'"
    checkout.write({"sub/pyproject.toml": scripts, "sub/src/extra/__init__.py": "", "sub/src/extra/cli.py": ""})
    checkout.write({"requirements/test.txt": ""})
    for path in ("sub/pyproject.toml", "sub/src/extra/cli.py", "requirements/test.txt", "sub/dev-requirements.txt"):
        assert selected(checkout, path) == {CPU, TOOL, ADD, MUL, MODEL}, path


def test_the_advice_to_build_names_the_folder_of_the_project(checkout):
    (checkout.root / "build.sh").unlink()
    (checkout.root / "python/setup.py").rename(checkout.root / "python/pyproject.toml")
    assert "-e python`" in checkout.tk("test", MUL, "--ignore-needs", status=1, text=True).stdout


@pytest.mark.parametrize(
    ("string", "path"),
    [("f'golden/{op}/{case}.bin'", "golden/add/1.bin"), ("'golden/small case.bin'", "golden/small case.bin")],
)
def test_data_selects_the_test_that_spells_a_part_of_its_path(checkout, string, path):
    checkout.write({TOOL: f"def test(): open({string})", path: ""})
    assert selected(checkout, path) == {TOOL}


def test_what_a_shell_script_runs_or_names_selects_the_tests_that_start_it(checkout):
    checkout.write(
        {
            TOOL: "def test(): subprocess.run('bash ci/check.sh --all', shell=True)",
            "ci/check.sh": 'source "$(dirname "$0")/steps.sh"',
            "ci/steps.sh": "$TOP/tools/report.py --in=data/限额.json && python3 -m lint; python3 -m tidy.run",
            "data/限额.json": "",
            "lint/__main__.py": "",
            "tidy/run.py": "",
        }
    )
    for path in ("ci/steps.sh", "tools/columns.py", "data/限额.json", "lint/__main__.py", "tidy/run.py"):
        assert selected(checkout, path) == {TOOL}, path
    assert selected(checkout, "python/demo/unused.py") == set()


@pytest.mark.parametrize("spec", ["::", ".", ".::", "tests::"])
def test_each_spelling_of_everything_is_taken(checkout, spec):
    assert len(files(checkout.tk("test", "-n", spec))) == 5


def test_a_kernel_selects_the_tests_that_reach_its_op(checkout):
    expected = {
        "csrc/math/add/op_kernel/add.cpp": {ADD},
        "csrc/math/mul/op_kernel/mul.cpp": {MUL, MODEL},
        "csrc/shift.cpp": {ADD, MUL, MODEL},  # No test names its op, so another library may call it.
        "csrc/binding.cpp": {ADD, MUL, MODEL},  # A list does not say which function has changed.
        "build.sh": {ADD, MUL, MODEL},
    }
    assert {path: selected(checkout, path) for path in expected} == expected
    assert set(files(checkout.tk("test", "-n", "csrc/math/add", "tests/ut/test_tool.py"))) == {ADD, TOOL}

    checkout.write({"csrc/binding.cpp": BINDING.replace("return x;", "return -x;")})
    assert list(files(checkout.tk("test", "-n", "--changed"))) == [MUL, MODEL]  # The direct test comes first.
    checkout.append(ADD, "\nown = torch.ops.demo\ngetattr(own, name)")
    checkout.run("bash", "build.sh")  # Now a test with a stand-in for torch_npu can load the library too.
    assert selected(checkout, "csrc/math/mul/op_kernel/mul.cpp") == {ADD, MUL, MODEL, CPU}


def test_what_this_machine_cannot_run_is_counted_with_the_reason(checkout, tmp_path):
    checkout.write({"../installed/demo/__init__.py": "assert False"})
    checkout.env["PYTHONPATH"] = f"{tmp_path}/installed"
    outcome = checkout.tk("test", "--junit", tmp_path / "junit.xml", cwd="tests")
    assert [test["verdict"] for test in outcome.json["tests"]] == ["passed", "not run", "not run", "not run"]
    assert outcome.json["tests"][0]["cases"] == {"passed": 2}
    assert files(outcome)[ADD] == "it needs 1 A2 device, and this machine has none"
    assert "it needs 2 Ascend devices" in (tmp_path / "junit.xml").read_text()
    assert outcome.json["summary"].startswith("5 tests: 2 passed, 3 not run")
    said = checkout.tk("test", "tests/ops", status=1, text=True).stdout
    assert "none of these tests can run" in said and "1 not run: it needs 1 A2 device" in said and ADD not in said
    assert ADD in checkout.tk("test", "-nv", text=True).stdout
    assert checkout.git("status", "--short") == ""

    add_devices(checkout, "310P3", 1)
    checkout.write({"tests/e2e/one_card/test_rope_310.py": "def test(): pass", TOOL: "def test(): assert False"})
    assert checkout.tk("test", "tests/ut", status=1).json["summary"].startswith("2 tests: 1 passed, 1 failed")
    unmet = files(checkout.tk("test", "-n"))
    assert unmet["tests/e2e/one_card/test_rope_310.py"] == ""
    assert (unmet[MUL], unmet[ADD]) == ("", "it needs 1 A2 device, and this machine's chip is 310P")
    assert unmet[MODEL] == "it needs 2 Ascend devices, and this machine has 1"
    checkout.write({"tests/test_cluster.py": "import kubernetes\nkubernetes.connect()"})
    assert files(checkout.tk("test", "-n"))["tests/test_cluster.py"].startswith("it is a script")
    assert not any(files(checkout.tk("test", "-n", "--ignore-needs")).values())


def test_files_of_one_name_are_counted_apart(checkout):
    for folder, result in {"good": True, "bad": False, "bad/good": True}.items():
        checkout.write(
            {f"tests/ut/{folder}/__init__.py": "", f"tests/ut/{folder}/test_x.py": f"def test(): assert {result}"}
        )
    assert checkout.tk("test", "tests/ut", status=1).json["summary"].startswith("5 tests: 4 passed, 1 failed")


@pytest.mark.slow
def test_tests_run_against_a_build_of_the_current_sources_or_not_at_all(checkout):
    def refusal(*flags):
        return files(checkout.tk("test", ADD, *flags, status=1))[ADD]

    def build(command="bash build.sh"):
        checkout.tk("wrap", "--", "bash", "-c", command, text=True)

    add_devices(checkout, "910B3", 1)
    assert "make one with `tk wrap -- bash build.sh`" in checkout.tk("test", ADD, status=1, text=True).stdout
    checkout.run("bash", "build.sh")
    assert "tk did not see python/demo/libops.so being built" in refusal()
    checkout.tk("test", ADD, "--trust-build")
    build()
    checkout.tk("test", ADD)

    kernel = "csrc/math/add/op_kernel/add.cpp"
    build(f"bash build.sh; echo bug >> {kernel}")  # An edit during the build.
    build("true")
    assert refusal() == f"{kernel} changed since python/demo/libops.so was built"
    checkout.write({"tests/ops/a2/test_installed.py": "def test(): pass"})
    assert "no build of the current kernels" in checkout.tk("test", "tests/ops/a2/test_installed.py", status=1).stdout
    (checkout.root / "tests/ops/a2/test_installed.py").unlink()
    build()
    assert checkout.tk("test", "--changed", status=1).json["tests"][0]["cases"] == {"failed": 1}


@pytest.mark.parametrize(
    ("name", "start", "line"),
    [
        ("pytest.ini", "\ufeff[pytest]", lambda key, words: f"{key} = {' '.join(words)}\r"),
        ("setup.cfg", "[tool:pytest]", lambda key, words: f"{key} =\n  " + "\n  ".join(words)),
        ("pyproject.toml", "[tool.pytest.ini_options]", lambda key, words: f"{key} = {json.dumps(words)}"),
    ],
)
def test_the_files_are_those_that_pytest_collects(repo, name, start, line):
    settings = {
        "testpaths": ["qa", "more/*/checks"],
        "python_files": ["check_*.py"],
        "norecursedirs": ["old*"],
        "pythonpath": ["lib"],
        "addopts": ["--ignore=qa/slow", "--ignore-glob", "*_manual.py"],
    }
    text = "\n".join([start, *(line(key, words) for key, words in settings.items())])
    folders = ("qa", "qa/older", "qa/slow", "qa/build", "qa/测 试", "more/a/checks", "more/a", "qa/skipped")
    paths = [f"{folder}/check_{number}.py" for number, folder in enumerate(folders)]
    repo.write(dict.fromkeys([*paths, "qa/test_x.py", "qa/check_manual.py"], "import helper\ndef test(): pass"))
    repo.write({name: text.encode(), "lib/helper.py": "", "qa/conftest.py": "collect_ignore = ['skipped']"})
    found = set(files(repo.tk("test", "-n")))
    assert selected(repo, "lib/helper.py") == found
    repo.write({name: text.removeprefix("\ufeff").encode()})
    collected = repo.run("python", "-m", "pytest", "--collect-only", "-q").stdout.splitlines()
    assert found == {row.partition("::")[0] for row in collected if "::" in row} and len(found) == 4


def test_bad_settings_and_specs_are_refused_and_a_test_target_takes_over(checkout):
    assert "'tools' names no op and no file that pytest collects" in checkout.tk("test", "tools", status=2).stderr
    assert "5 pytest files" in checkout.tk("doctor", text=True, status=None).stdout
    checkout.write({"pytest.ini": "[pytest\n"})
    assert "pytest.ini: " in checkout.tk("test", status=2).stderr
    checkout.tk("wrap", "--", "true", text=True)
    checkout.write({"pants.toml": "", "BUILD": "test_step(name='t', command='true')"})
    assert [test["name"] for test in checkout.tk("test", "-n").json["tests"]] == ["test //:t"]
