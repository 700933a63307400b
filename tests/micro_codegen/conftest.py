import os

import pytest


@pytest.fixture(autouse=True)
def _warnings_are_errors(monkeypatch):
    monkeypatch.setenv("CXX", f"{os.environ.get('CXX', 'g++')} -Wall -Wextra -Werror")
