import os

from tests import checkout

pytest_plugins = ["toolkit.testing"]

checkout.stand_in_for_installation()
os.environ["OPENBLAS_NUM_THREADS"] = "1"  # Its threads would spin at each import of numpy.


def pytest_addoption(parser):
    parser.addoption("--no-forks", action="store_true", help="start a new Python for each call of tk")


def pytest_configure(config):
    if not config.option.no_forks:
        from tests import forks
        from toolkit.testing import Repo

        Repo._run_process = staticmethod(forks.run)
