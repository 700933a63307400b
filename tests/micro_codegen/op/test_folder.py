"""What `tk codegen op` does to its folder."""

import pytest

FORMULA = "T = float16\nx: T[rows, cols]\ny = softmax(x)\n"
KERNEL = "demo/op_kernel/demo.h"


@pytest.fixture
def generate(repo):
    repo.write({"f.formula": FORMULA})
    return lambda *flags, source="f.formula", folder="demo", **options: repo.tk(
        "codegen", "op", source, "-o", folder, *flags, **options
    )


def contents(repo):
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in repo.root.rglob("*") if path.is_file()}


def test_check_finds_drift_and_writes_nothing(repo, generate):
    assert len(generate("--check", status=1).json["changed"]) == 12
    assert not (repo.root / "demo").exists()
    generate()
    for path in (repo.root / "demo").rglob("*.*"):  # As git may check them out.
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    before = contents(repo)
    assert generate().json["up_to_date"]
    assert contents(repo) == before

    repo.write({"f.formula": FORMULA.replace("softmax(x)", "softmax(2 * x)")})
    (repo.root / "demo/op_host/demo_def.cpp").unlink()
    drift = ["op_host/demo_def.cpp", "op_kernel/demo.h", "op_kernel/demo_vector.h", "demo.formula"]
    assert generate("--check", status=1).json["changed"] == drift
    assert generate().json["changed"] == drift
    generate("--check")


def test_an_edit_or_another_file_in_the_way_stops_all_writing(repo, generate):
    generate()
    repo.append(KERNEL)
    repo.write({"demo/CMakeLists.txt": "# Mine.\n", "f.formula": FORMULA.replace("float16", "float32")})
    (repo.root / "demo/op_kernel/demo.cpp").rename(repo.root / "entry.cpp")
    (repo.root / "demo/op_kernel/demo.cpp").symlink_to(repo.root / "entry.cpp")
    before = contents(repo)
    refused = generate(status=2).stderr
    assert f"demo/CMakeLists.txt, demo/op_kernel/demo.cpp, {KERNEL}" in refused
    assert "op_kernel/demo.h (edited)" in generate("--check", status=1, text=True).stdout
    assert contents(repo) == before


def test_a_renamed_op_loses_only_what_tk_wrote(repo, generate):
    generate()
    repo.write({"demo/op_kernel/copy.h": repo.read(KERNEL), "demo/README.md": "Mine."})
    repo.append("demo/op_host/demo_tiling.h")
    (repo.root / "demo").rename(repo.root / "other")
    files = generate(folder="other").json["files"]
    found = {path.relative_to(repo.root / "other").as_posix() for path in (repo.root / "other").rglob("*.*")}
    assert found == {*files, "op_kernel/copy.h", "README.md", "op_host/demo_tiling.h"}


def test_the_formula_in_the_folder_may_be_the_source(repo, generate):
    generate()
    generate("--check", source="demo/demo.formula")
    repo.append("demo/demo.formula", "z = 2 * x\n")
    edited = repo.read("demo/demo.formula")
    generate(source="demo.formula", folder=".", cwd="demo")
    assert 'Output("z")' in repo.read("demo/op_host/demo_def.cpp")
    assert "demo/demo.formula" in generate(status=2).stderr
    assert repo.read("demo/demo.formula") == edited


def test_a_copyright_notice_goes_into_every_file_and_other_text_stays_a_comment(repo, generate):
    text = "\ufeff# Copyright 甲公司 \\\r\n#\r\n输入: float16[行, 列]  # */ \\\r\nrows = softmax(输入)\r\n"
    repo.write({"公式 1.formula": text.encode()})
    made = generate("--verify", source="公式 1.formula").json
    assert made["verification"][0]["ok"]
    assert all("Copyright 甲公司" in repo.read(f"demo/{path}") for path in made["files"])


@pytest.mark.parametrize("folder", ["Demo", "my op", "norm_2d", "float", "f.formula"])
def test_a_folder_that_cannot_name_an_op(generate, folder):
    assert f"-o {folder}: an op has the name of its folder" in generate(folder=folder, status=2).stderr
