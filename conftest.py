import os

from tests import checkout

pytest_plugins = ["toolkit.testing"]

checkout.stand_in_for_installation()
os.environ["OPENBLAS_NUM_THREADS"] = "1"  # Its threads would spin at each import of numpy.


def pytest_addoption(parser):
    parser.addoption("--no-forks", action="store_true", help="start a new Python for each call of tk")
    parser.addoption("--seeds", type=int, default=1, help="how many seeds each costly random test runs with")


def pytest_generate_tests(metafunc):
    given = (mark.args[0] for mark in metafunc.definition.iter_markers("parametrize"))
    if "seed" in metafunc.fixturenames and not any("seed" in names for names in given):
        metafunc.parametrize("seed", range(metafunc.config.option.seeds))


def pytest_configure(config):
    if not config.option.no_forks:
        from tests import forks
        from toolkit.testing import Repo

        Repo._run_process = staticmethod(forks.run)
