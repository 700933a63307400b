"""The flags of `tk build` that are about packages."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from typing import NamedTuple

from toolkit import Shard, answer_script_flags, split_list

_OF_BUILD_SH = {
    "--pkg": "`tk build` always makes the package, so leave it out",
    "--jit": "use --package jit for the built-in package, or `-- --jit` for a vendor with no kernels",
    "--static": "use --package static",
    "--vendor_name": "set `vendor` in [tk.plugins.cmake_gen.package] of pants.toml",
    "--experimental": "name ops such as experimental/swish, or experimental::",
    "--cann_3rd_lib_path": "set ASCEND_3RD_LIB_PATH, or put it after `--`",
    "--no_force": "put it after `--`",
}


class PackageRequest(NamedTuple):
    """Other commands that build, such as `tk install`, have none of them."""

    kinds: Sequence[str]
    shard: Shard | None
    arguments: Sequence[str]
    """Those after `--`, for build.sh."""
    dry_run: bool

    @staticmethod
    def of(options: Namespace) -> PackageRequest:
        given = vars(options)
        kinds = dict.fromkeys(name.lower() for names in given.get("package") or () for name in split_list(names))
        return PackageRequest(
            list(kinds), given.get("kernel_shard"), given.get("passed_on", ()), given.get("dry_run", False)
        )


def add_arguments(parser: ArgumentParser) -> None:
    parser.usage = "tk build [OPTIONS] [SPEC...] [-- ARGUMENTS OF build.sh]"
    add = parser.add_argument_group("packages").add_argument
    add("--package", action="append", metavar="KINDS", help="custom (the default), each-op, built-in, jit or static")
    share = "only compile the Ith of N shares of the kernels, into the cache"
    add("--shard", type=Shard.parse, dest="kernel_shard", metavar="I/N", help=share)
    answer_script_flags(parser, _OF_BUILD_SH)
    parser.set_defaults(passed_on=())
