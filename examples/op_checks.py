"""Licence headers and clang-format, on the ops that a change reaches: `tk test --changed --kind op_checks`."""

import toolkit as tk

SOURCES = ("**/*.cpp", "**/*.h")
FORMAT = "find . -name '*.cpp' -print0 -o -name '*.h' -print0 | xargs -0r clang-format --dry-run --Werror"


def check_licences(folder):
    files = (file for pattern in SOURCES for file in sorted(folder.glob(pattern)))
    if bare := [str(file) for file in files if b"Copyright" not in file.read_bytes()[:1000]]:
        raise tk.TkError(f"no licence header in {tk.format_list(bare)}")


@tk.hookimpl
def tk_test(request):
    style, tests = request.workspace.files.glob([".clang-format"]), []
    for op, reason in request.ops():
        licence = request.action(op, None, kind="licence", sources=SOURCES, function=check_licences)
        layout = request.action(op, None, kind="format", sources=SOURCES, inputs=style, **tk.shell_fields(FORMAT))
        tests += [tk.Test(licence, reason), tk.Test(layout, reason)]
    return tk.TestPlan(tests)
