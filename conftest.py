import pytest

from tests import checkout

pytest_plugins = ["toolkit.testing"]

checkout.stand_in_for_installation()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item):
    """The tests in tests/<plugin>/ always run with the other plugins disabled, fixtures of any scope included."""
    others = [name for name in checkout.PLUGINS if not item.path.is_relative_to(checkout.ROOT / "tests" / name)]
    with pytest.MonkeyPatch.context() as patch:
        if len(others) < len(checkout.PLUGINS):
            patch.setenv("TK_DISABLED_PLUGINS", ",".join(others))
        return (yield)
