"""All that differs between the plugin APIs of older and newer Pants."""

from pants.version import PANTS_SEMVER

if PANTS_SEMVER.release >= (2, 30):
    from tk_pants.calls_by_name import make_test_result, run_process, snapshot_of
else:
    from tk_pants.calls_by_get import make_test_result, run_process, snapshot_of

__all__ = ["make_test_result", "run_process", "snapshot_of"]
