"""`tk install` keeps what the OPP holds."""

import json
import os
import shutil
import sys

import pytest

from tests.cmake_gen.packages.trees import GELU, Checkout, install_cann, kernels
from tests.engine.steps import in_namespace, tree_of
from toolkit import locked

KERNEL = "op_impl/ai_core/tbe/kernel/ascend910b/gelu/Gelu_float.o"


@pytest.fixture
def nn(tmp_path):
    install_cann(tmp_path / "cann")
    checkout = Checkout(tmp_path / "work/repo", tmp_path / "cache", tmp_path / "cann")
    checkout.add_repository()
    checkout.vendors = checkout.cann / "opp/vendors"
    return checkout


def install(repo, *arguments, **options):
    return repo.tk("install", "--chip", "A2", *arguments, **options)


def install_as_user(repo, *arguments, umask="022", **options):
    user = () if os.getuid() else in_namespace("--map-user=1000", "--map-group=1000")
    tk = (sys.executable, "-m", "toolkit", "install", "--chip", "A2", *arguments)
    return repo.run(*user, "sh", "-c", f'umask {umask}; exec "$@"', "sh", *tk, **options)


def installed(repo):
    return sorted({path.split("/")[1] for path in kernels(repo.cann / "opp")})


def test_an_install_waits_for_another_and_clears_what_a_killed_one_left(nn):
    nn.write({nn.vendors / ".tk-draft/half": ""})
    with locked(str(nn.vendors.parent), waiting_for=None):
        process = nn.start("install", "gelu", "--chip", "A2")
        assert any("waiting for another" in line for line in process.stderr)
        nn.write({nn.vendors / "config.ini": "load_priority=acme\n"})
    process.communicate()
    assert nn.read(nn.vendors / "config.ini") == "load_priority=custom_demo,acme\n"
    assert not (nn.vendors / ".tk-draft").exists()


@pytest.mark.slow
def test_ops_add_up_until_they_are_removed(nn):
    nn.write({nn.vendors / "config.ini": "load_priority=acme\n"})
    install(nn, "Gelu")
    assert install(nn, "layer_norm").json["ops"] == installed(nn) == ["gelu", "layer_norm"]
    assert "did you mean 'gelu'" in install(nn, "--remove", "gelo", status=2).stderr
    install(nn, "group_norm", "--remove", "gelu")
    assert installed(nn) == ["group_norm", "layer_norm"]
    install(nn, "gelu", "--fresh")
    assert installed(nn) == ["gelu"]
    assert install(nn, "--remove", "gelu").json["removed"] == ["gelu"]
    assert tree_of(nn.vendors) == {"config.ini": (b"load_priority=acme\n", False)}


def test_one_op_after_all_keeps_all(nn):
    install(nn)
    nn.append(GELU, "int edited;\n")
    install(nn, "gelu")
    assert installed(nn) == ["gelu", "group_norm", "layer_norm"]
    assert "edited" in (nn.vendors / "custom_demo" / KERNEL).read_text()


def test_it_refuses_before_building_to_drop_an_op_or_a_chip(nn):
    install(nn, "gelu")
    nn.calls()
    assert "installed for A2; pass --fresh" in nn.tk("install", "layer_norm", "--chip", "A5", status=2).stderr
    shutil.rmtree(nn.root / "activation")
    assert "--remove gelu or --fresh" in install(nn, "layer_norm", status=2).stderr
    assert (nn.calls(), installed(nn)) == ((0, 0), ["gelu"])
    install(nn, "layer_norm", "--remove", "gelu")
    assert installed(nn) == ["layer_norm"]


def test_a_project_does_not_replace_another_with_the_same_vendor_name(nn, tmp_path):
    first, second = (Checkout(tmp_path / name, nn.cache, nn.cann) for name in ("first", "second"))
    first.add_project("")
    shutil.copytree(first.root, second.root, dirs_exist_ok=True)
    for path in [*second.root.glob("op_*/gelu*")]:
        text = path.read_text().replace("gelu", "mish").replace("Gelu", "Mish")
        path.rename(str(path).replace("gelu", "mish")).write_text(text)
    install(first)
    assert "holds first" in install(second, status=2).stderr
    assert installed(nn) == ["gelu"]


def test_a_kernel_that_someone_has_replaced_is_theirs(nn):
    install(nn, "gelu")
    (kernel := nn.vendors / "custom_demo" / KERNEL).write_text("hot fix")
    for arguments in (["gelu"], ["--remove", "gelu"]):
        assert "Gelu_float.o" in install(nn, *arguments, status=2).stderr
        assert kernel.read_text() == "hot fix"
    install(nn, "gelu", "--replace")
    assert kernel.read_text() != "hot fix"


@pytest.mark.slow
@pytest.mark.parametrize("record", ["names", "none"])
def test_an_install_by_an_older_release_is_kept_and_brought_up_to_date(nn, record):
    install(nn, "gelu")
    (nn.vendors / ".tk-outputs").unlink()
    if record == "names":
        names = list(tree_of(nn.vendors / "custom_demo"))
        (nn.vendors / ".tk-outputs").write_text(json.dumps(["custom_demo", names, None]))
        (nn.vendors / "custom_demo" / KERNEL).write_text("hot fix")
    nn.append(GELU, "int edited;\n")
    install(nn, "layer_norm")
    assert installed(nn) == ["gelu", "layer_norm"]
    aside = [path.read_text() for path in nn.root.glob(".tk/set-aside/**/Gelu_float.o")]
    assert aside == (["hot fix"] if record == "names" else [])


def test_an_opp_that_is_not_ours_to_write_is_named_before_the_build(nn):
    (nn.cann / "opp").chmod(0o555)
    error = install_as_user(nn, "gelu", status=2).stderr
    assert f"cannot write in {nn.cann}/opp" in error and "--to DIR" in error and "plugin" not in error
    assert nn.calls() == (0, 0)


def test_any_user_can_load_it_whatever_the_umask_and_a_closed_folder_stays_closed(nn):
    install_as_user(nn, "gelu", umask="077")
    for path in (nn.vendors, nn.vendors / "config.ini", *nn.vendors.glob("custom_demo/**/*")):
        wanted = 0o555 if path.is_dir() else 0o444
        assert path.stat().st_mode & wanted == wanted, path
    nn.vendors.chmod(0o555)
    install_as_user(nn, "layer_norm")
    assert nn.vendors.stat().st_mode & 0o777 == 0o555


def test_it_says_when_another_vendor_will_be_loaded(nn, tmp_path):
    assert "will not be loaded" not in install(nn, "gelu").stderr
    assert "CANN does not look in" in install(nn, "gelu", "--to", tmp_path).stderr
    nn.env["ASCEND_CUSTOM_OPP_PATH"] = f"{tmp_path}/vendors/custom_demo:"
    assert "which has gelu too and comes first" in install(nn, "gelu").stderr
    assert "will not be loaded" not in install(nn, "gelu", "--to", tmp_path).stderr


def test_a_fault_of_the_machine_is_not_blamed_on_the_plugin_that_meets_it(repo):
    plugin = """
        from toolkit import hookimpl
        TK_API = 1
        @hookimpl
        def tk_ops(workspace):
            raise PermissionError(13, "Permission denied", "/opt/ops")
    """
    repo.write({"pants.toml": '[tk]\nlocal_plugins = ["mine.py"]\n', "mine.py": plugin})
    error = repo.tk("list", "--ops", status=1).stderr
    assert "/opt/ops: Permission denied" in error and "plugin" not in error
