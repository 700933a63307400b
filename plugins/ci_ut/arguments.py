"""The flags that ci_ut adds to `tk test`."""

from __future__ import annotations

from argparse import SUPPRESS, Action, ArgumentParser, ArgumentTypeError, BooleanOptionalAction, Namespace

from ci_ut.op_ut.layers import DEVICE_LAYERS, LAYERS
from ci_ut.settings import MOST_WORKERS
from toolkit import TkError, answer_script_flags, did_you_mean, split_list

_ALSO_FOR_A_LIBRARY = ("soc", "batch")
_ONLY_FOR_OPS = ("layer", "simulator", "follow_deps", "suite", "compare_legacy", "workers", "coverage")
_OF_BUILD_SH = {
    "--cov": "tk passes it by default, and --coverage DIR collects its data",
    "--run_example": "use `tk test OP --layer example`",
    "--experimental": "name ops such as experimental/swish, or experimental::",
    "--cann_3rd_lib_path": "set ASCEND_3RD_LIB_PATH",
    **dict.fromkeys(("--asan", "--valgrind"), "add it to `build_args` in [tk.plugins.ci_ut] of pants.toml"),
}


class _Legacy(Action):
    def __call__(self, parser: ArgumentParser, namespace: Namespace, *_: object, **__: object) -> None:
        namespace.legacy, namespace.default_changed_files = True, "pr_filelist.txt"


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("operator repositories (ci_ut)").add_argument
    add("--soc", action="extend", type=_words, metavar="SOCS", help="only these SoCs, as in ascend910b,ascend950")
    layers = "kernel, host, api, graph, aicpu, or all of these (the default); example and st need a device"
    add("--layer", action="extend", type=_layers, metavar="LAYERS", help=layers)
    add("--simulator", action="store_true", help="run the examples on CANN's simulator")
    add("--workers", type=_workers, metavar="N", help="make N calls at a time, each in a work copy")
    add("--coverage", metavar="DIR", help="keep each call's lcov data in DIR, and merge it")
    add("--no-cov", "--no_cov", action="store_true", help="do not pass --cov to build.sh")
    add(
        "--batch",
        action=BooleanOptionalAction,
        help="let ops share calls in every layer, or in none",
    )
    add(
        "--follow-deps",
        action=BooleanOptionalAction,
        help="select by all files of a declared op, or by none",
    )
    add("--suite", action="extend", type=_words, metavar="NAME", help="run this named suite")
    add(
        "--legacy",
        action=_Legacy,
        nargs=0,
        default=False,
        help="make check_kernel_ut.sh's calls; reads pr_filelist.txt",
    )
    add("--compare-legacy", action="store_true", help="also say what check_kernel_ut.sh would have missed")
    add("--ignore-needs", action="store_true", help="also run tests that seem to need what this machine lacks")
    # The spellings of build.sh.
    add("-u", action="store_true", help=SUPPRESS)
    for layer in LAYERS.values():
        add(layer.flag, f"{layer.flag}_test", action="append_const", dest="layer", const=layer.name, help=SUPPRESS)
    answer_script_flags(parser, _OF_BUILD_SH)
    add = parser.add_argument_group("pytest files that no target declares (ci_ut)").add_argument
    add("--trust-build", action="store_true", help="take the libraries in the checkout for a build of its sources")


def check_arguments(options: Namespace, *, has_ops: bool, has_library: bool, by_changes: bool) -> None:
    if has_library and (flag := _first_given(options, ("legacy", *_ONLY_FOR_OPS))):
        raise TkError(f"{flag} is for a repository laid out like ops-nn, and this one is like ops-blas; leave it out")
    flag = _first_given(options, ("legacy", *_ALSO_FOR_A_LIBRARY, *_ONLY_FOR_OPS))
    if flag and not (has_ops or has_library):
        raise TkError(
            f"{flag} is for a repository laid out like ops-nn, and this one has no OP_CATEGORY_LIST, nor a build.sh "
            "beside <category>/<op>/tests/ut; leave the flag out, or set [tk.repository] categories"
        )
    narrowing = _first_given(options, ("chip", *_ALSO_FOR_A_LIBRARY, *_ONLY_FOR_OPS)) or next(iter(options.specs), None)
    if options.legacy and (flag := narrowing):
        raise TkError(f"--legacy makes exactly the old script's calls, so it cannot take {flag}; leave one out")
    if options.compare_legacy and not by_changes:
        raise TkError("--compare-legacy compares what a change selects; add --changed or --changed-files")
    if options.coverage is not None and (options.no_cov or not options.coverage):
        raise TkError("--coverage needs a folder and build.sh's --cov; name one, and leave out --no-cov")


def _first_given(options: Namespace, names: tuple[str, ...]) -> str | None:
    return next((f"--{name.replace('_', '-')}" for name in names if getattr(options, name)), None)


def _words(text: str) -> list[str]:
    if words := split_list(text):
        return words
    raise ArgumentTypeError("it is empty; name one, or leave the flag out")


def _workers(text: str) -> int:
    if not (text.isdecimal() and len(text) < 9 and 1 <= int(text) <= MOST_WORKERS):
        raise ArgumentTypeError(f"{text!r} is not a whole number from 1 to {MOST_WORKERS}")
    return int(text)


def _layers(text: str) -> list[str]:
    names = [word.lower().removeprefix("op").lstrip("_") for word in _words(text)]  # Also op_host and ophost.
    names = [{"kernel_aicpu": "aicpu", "examples": "example"}.get(name, name) for name in names]
    for name in names:
        if name not in (known := [*LAYERS, "all", *DEVICE_LAYERS]):
            raise ArgumentTypeError(f"unknown layer {name!r}; {did_you_mean(name, known)}")
    return names
