"""The preload library sees what real programs touch, and does not change what they do."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from toolkit import Observer
from toolkit.engine.observe import library

CALLS = Path(__file__).with_name("calls.c").read_text()
CROSS_COMPILER = "aarch64-linux-gnu-gcc"
HELLO = '#include <stdio.h>\nint main() { puts("hello"); }'


def strictly_compiled(compiler, output):
    subprocess.run([*library.compile_command(compiler, str(output)), "-Werror"], cwd=library.SOURCES, check=True)
    return output


def check_every_call(scene, command):
    named = {kind: re.findall(rf'"({kind}/\w+)', CALLS) for kind in ("read", "absent", "listed")}
    scene.write({f"home/other/{path}": "old" for path in (*named["read"], "absent/other")})
    for path in named["listed"]:
        (scene.other / path).mkdir(parents=True)
    record = scene.watch(f"cd $OTHER; {command}")
    assert scene.differences(record) == []
    changed = (*named["read"], *named["absent"], *(f"{path}/file" for path in named["listed"]))
    scene.write({f"home/other/{path}": "new" for path in changed})
    assert sorted(scene.differences(record)) == sorted(
        [
            *(f"{path} changed" for path in named["read"]),
            *(f"{path} is new" for path in named["absent"]),
            *(f"the list of files in {path} changed" for path in named["listed"]),
        ]
    )


def test_it_compiles_with_no_warning(tmp_path):
    assert strictly_compiled("cc", tmp_path / "library.so").stat().st_size


@pytest.mark.parametrize("flags", [(), ("-O2", "-D_FORTIFY_SOURCE=2", "-D_FILE_OFFSET_BITS=64")], ids=["plain", "64"])
def test_every_call_is_seen(scene, flags):
    check_every_call(scene, scene.compile("calls", CALLS, "-ldl", *flags))


@pytest.mark.skipif(not (shutil.which(CROSS_COMPILER) and shutil.which("qemu-aarch64")), reason="needs gcc and qemu")
def test_every_call_is_seen_on_aarch64(scene):
    preload = strictly_compiled(CROSS_COMPILER, scene.top / "library.so")
    libraries = "/usr/aarch64-linux-gnu/lib"
    linking = f"-Wl,--dynamic-linker={libraries}/ld-linux-aarch64.so.1,-rpath={libraries}"
    program = scene.compile("calls", CALLS, linking, compiler=CROSS_COMPILER)
    check_every_call(scene, f"qemu-aarch64 -E LD_PRELOAD={preload} {program}")


@pytest.mark.parametrize(
    "command",
    [
        "env -i /bin/cat {}",
        "unset LD_PRELOAD _TK_LOG; cat {}",
        "LD_PRELOAD= sh -c 'cat {}'",
        "echo {} | xargs cat",
        f"{sys.executable} -IS -c 'import os; os.environ.clear(); os.system(\"cat {{}}\")'",
        f'{sys.executable} -IS -c \'import subprocess; subprocess.run(["cat", "{{}}"], env={{{{}}}})\'',
        "echo 'cat {}' > no-first-line; chmod +x no-first-line; env ./no-first-line",
    ],
    ids=["env", "unset", "empty", "xargs", "system", "subprocess", "script"],
)
def test_a_command_is_followed_whatever_its_environment(scene, command):
    scene.write({"home/other/file": "old"})
    record = scene.watch(command.format(scene.other / "file"))
    assert (scene.output, record.blind, record.unstable) == ("old", "", "")
    scene.write({"home/other/file": "new"})
    assert scene.differences(record) == ["file changed"]


def test_the_users_own_preload_works_and_comes_first(scene):
    source = '__thread char big[8192] __attribute__((tls_model("initial-exec"))); int getuid() { return big[0] + 42; }'
    own = scene.compile("own.so", source + " int geteuid() { return 42; }", "-shared", "-fPIC")
    record = scene.watch(f"export LD_PRELOAD={own}; id -u; printenv LD_PRELOAD")
    assert (scene.output.split(), record.blind) == (["42", f"{own}:{Observer().library.path}"], "")


def test_address_sanitizer_runs_and_still_finds_errors(scene):
    source = """
        #include <stdlib.h>
        const char *__asan_default_options() { return "exitcode=7:detect_leaks=0"; }
        int main(int count) { return ((char *)calloc(2, 1))[count]; }
    """
    program = scene.compile("program", source, "-fsanitize=address")
    record = scene.watch(f"export ASAN_OPTIONS=symbolize=0; {program}; {program} x 2> log || echo $?; cat log")
    assert scene.output.startswith("7\n") and "heap-buffer-overflow" in scene.output and not record.blind


def test_the_loaders_work_is_seen(scene):
    def make_library(folder, value):
        scene.compile(f"home/other/{folder}/libv.so", f"int v() {{ return {value}; }}", "-shared", "-fPIC")

    source = """
        #include <dlfcn.h>
        #include <signal.h>
        int main() { printf("%d", ((int (*)())dlsym(dlopen("libv.so", RTLD_NOW), "v"))()); fflush(0); _exit(0); }
    """
    program = scene.compile("home/other/bin/program", source, "-ldl", "-Wl,--enable-new-dtags,-rpath,$ORIGIN/../lib")
    make_library("lib", 1)
    scene.write({"home/other/shell/notes.txt": "", "home/other/script/notes.txt": ""})
    scene.env["LD_LIBRARY_PATH"] = f"{scene.other}/shell"
    record = scene.watch(f"LD_LIBRARY_PATH+=:$OTHER/script {program}")
    assert (scene.output, scene.differences(record)) == ("1", [])
    for folder in ("lib", "script", "shell"):
        make_library(folder, 2)
    expected = ["lib/libv.so changed", "shell/libv.so is new", "the list of script/*.so changed"]
    assert sorted(scene.differences(record)) == expected


def test_in_a_growing_folder_a_new_library_counts_only_if_it_hides_another(scene):
    scene.write({"checkout/build/notes.txt": ""})
    record = scene.watch("LD_LIBRARY_PATH=$PWD/build:$PWD/build/lib cat < /dev/null", growing=f"{scene.checkout}/build")
    scene.write({"checkout/build/libcust_opapi.so": "", "checkout/build/lib/libother.so": ""})
    assert scene.differences(record) == []
    scene.write({"checkout/build/libc.so.6": ""})
    assert scene.differences(record) == ["build/libc.so.6 is new"]


def test_a_static_program_is_named(scene):
    program = scene.compile("checkout/tool", HELLO, "-static")
    assert not scene.watch("cat tool > /dev/null; ./missing 2> /dev/null || true").blind
    assert scene.watch("./tool; true").blind.startswith("tool cannot be observed")
    with Observer().watch(scene.scope, scene.other) as watch:
        subprocess.run([program], env=watch.env({}, str(program)), capture_output=True)
        assert watch.finish().blind.startswith("tool cannot be observed")


def test_a_go_program_is_named_although_it_loads_the_library(scene):
    note = r'asm(".section .note.go.buildid, \"a\", %note; .balign 4; .long 4, 0, 4; .ascii \"Go\\0\\0\"; .text");'
    scene.compile("checkout/tool", f"{HELLO}\n{note}")
    assert scene.watch("./tool").blind.startswith("tool cannot be observed")


def test_a_named_compiler_goes_to_the_launcher_however_it_is_found(scene):
    scene.write(
        {
            "cann/bin/bisheng": '#!/bin/sh\necho real "$@"',
            "launcher": '#!/bin/sh\nprintf "via "; exec "$@"',
            "checkout/Makefile": "all:\n\t@bisheng make\n",
        }
    )
    scene.env["PATH"] += f":{scene.top}/cann/bin"
    script = f"""
        bisheng 'by name'; env -i ../cann/bin/bisheng path; make
        {sys.executable} -IS -c 'import subprocess; subprocess.run(["bisheng", "python"])'
        ../cann/ccec 2> /dev/null || echo $?
        _TK_REDIRECT= bisheng off; rm ../launcher; bisheng late
    """
    env = Observer().redirect(scene.env, str(scene.top / "launcher"), ["bisheng", "ccec"])
    redirected = [f"via real {how}" for how in ("by name", "path", "make", "python")]
    assert scene.run(script, env).splitlines() == [*redirected, "127", "real off", "real late"]


def test_a_read_only_folder_refuses_every_write_even_through_a_link(scene):
    scene.write({"home/other/sub/file": "kept"})
    os.symlink(scene.other / "sub", scene.checkout / "link")
    os.symlink(scene.other / "sub/file", scene.checkout / "file")
    scene.env["TK_READ_ONLY"] = f"/nonexistent:{scene.other}"
    writes = ["tee file", "tee -a link/new", "mkdir link/new", "rm link/file", "mv link/file moved", "chmod 0 file"]
    writes += ["ln -s x link/new", "sed -i s/k/x/ link/file", "env -i /bin/touch link/new", "cp ../x link/"]
    scene.write({"x": ""})
    scene.watch("".join(f"{write} 2>&1 || true\n" for write in writes))
    assert scene.output.count("Read-only file system") == len(writes)
    scene.watch("mkdir -p link/; rm -f link/none file link; touch ${OTHER}2")
    assert [(path.name, path.read_text()) for path in (scene.other / "sub").iterdir()] == [("file", "kept")]


def test_a_folder_that_others_may_write_in_never_holds_the_library(tmp_path, monkeypatch):
    monkeypatch.setattr(library, "SHORT_FOLDER", str(tmp_path))
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    Path(library.user_folder()).chmod(0o777)
    assert library.find_library() == (
        "",
        "no temporary folder can hold the observer; set TMPDIR to one that allows programs",
    )
