"""Stages and OPPs hold others' vendors too."""

import os
from pathlib import Path

from tests.cmake_gen.recsdk import OPS_DIR


def test_vendors_of_others_stay_in_a_stage(ops):
    theirs = [f"../pkg/custom_opp/{chip}/vendors/acme/lib.so" for chip in ("A2", "A5")]
    ops.write(dict.fromkeys(theirs, "theirs"))
    assert "also holds acme" in ops.tk("build", "relu", "--chip", "A2", "--dist", "../pkg").stderr
    assert ops.read("../pkg/custom_opp/A2/vendors/config.ini") == "load_priority=relu\n"
    ops.tk("clean", "--dist", "../pkg")
    assert [ops.read(path) for path in theirs] == ["theirs", "theirs"]


def test_a_config_of_others_is_refused_before_anything_is_built(ops):
    config = "dist/custom_opp/A2/vendors/config.ini"
    ops.write({config: "load_priority=acme"})
    for flags in (["--dry-run"], []):
        assert config in ops.tk("build", "relu", *flags, status=2).stderr
    assert os.listdir((ops.root / config).parent) == ["config.ini"]


def test_install_replaces_its_own_vendors_and_others_only_when_told(ops):
    theirs = Path(ops.env["ASCEND_OPP_PATH"], "vendors/gather/theirs.so")
    ops.write({str(theirs): "theirs"})
    assert "theirs.so" in ops.tk("install", "--chip", "A3", status=2).stderr
    assert theirs.exists()
    ops.tk("install", "--chip", "A3", "--replace")
    assert not theirs.exists()
    ops.append(f"{OPS_DIR}/gather/v220/op_kernel/gather.cpp")
    assert ops.tk("install", "--chip", "A3").json["installed"] == ["gather"]


def test_install_imports_nothing_from_the_current_folder(ops):
    ops.write({"toolkit/__init__.py": "", "queue.py": "raise SystemExit(3)"})
    assert "installed" in ops.run("tk", "install", "--chip", "A3").stdout
