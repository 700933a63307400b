"""The checkout of examples/packages/blas, whose builds call the compiler themselves."""

import shutil
import tempfile
from pathlib import Path

from tests.cmake_gen.packages.trees import EXAMPLE, NOT_SOURCES, Checkout

FLAGS = ("--npu-arch=dav-2201", "-Iinclude")
SUM = ("bisheng", *FLAGS, "-c", "src/sum.asc", "-o", "sum.o")

# As CANN's own CMake files do: the language ASC keeps the compiler's full path, and asks for a depfile.
CMAKE = {
    "CMakeLists.txt": """
        cmake_minimum_required(VERSION 3.20)
        list(APPEND CMAKE_MODULE_PATH ${CMAKE_SOURCE_DIR}/cmake)
        project(blas LANGUAGES ASC)
        add_library(blas SHARED src/copy.asc src/sum.asc)
        target_include_directories(blas PRIVATE include)
    """,
    "cmake/CMakeDetermineASCCompiler.cmake": """
        find_program(CMAKE_ASC_COMPILER bisheng)
        set(CMAKE_ASC_COMPILER_ENV_VAR ASC)
        file(WRITE ${CMAKE_PLATFORM_INFO_DIR}/CMakeASCCompiler.cmake "
            set(CMAKE_ASC_COMPILER ${CMAKE_ASC_COMPILER})
            set(CMAKE_ASC_COMPILER_ENV_VAR ASC)
            set(CMAKE_ASC_SOURCE_FILE_EXTENSIONS asc)")
    """,
    "cmake/CMakeTestASCCompiler.cmake": "",
    "cmake/CMakeASCInformation.cmake": """
        set(CMAKE_ASC_OUTPUT_EXTENSION .o)
        set(CMAKE_INCLUDE_FLAG_ASC -I)
        set(CMAKE_DEPFILE_FLAGS_ASC "-MD -MT <DEP_TARGET> -MF <DEP_FILE>")
        set(CMAKE_ASC_DEPFILE_FORMAT gcc)
        set(CMAKE_ASC_DEPENDS_USE_COMPILER TRUE)
        set(CMAKE_ASC_COMPILE_OBJECT "<CMAKE_ASC_COMPILER> <INCLUDES> <FLAGS> -o <OBJECT> -c -x asc <SOURCE>")
        set(CMAKE_ASC_CREATE_SHARED_LIBRARY "<CMAKE_ASC_COMPILER> --npu-arch=dav-2201 -shared -o <TARGET> <OBJECTS>")
    """,
    "build.sh": "cmake -B build && cmake --build build",
}
# As ascendc_library does: it reads each source's path from -E, and compiles a generated file that includes it, in a
# folder that pip has just made. The linker then writes over the object.
GENERATED = {
    "build.sh": """
        set -e
        root=$PWD build=$(mktemp -d) compiler=$ASCEND_HOME_PATH/bin/bisheng
        trap 'rm -r "$build"' EXIT
        mkdir -p build "$build/device" && cd "$build/device" && touch ../CMakeCache.txt
        for name in copy sum; do
            "$compiler" --cce-aicore-lang "-I$root/include" -E -c "$root/src/$name.asc" -o text.o
            IFS='"' read -r _ source _ < text.o
            echo "#include \\"$source\\"" > "$build/auto_gen_$name.cpp"
            "$compiler" --cce-aicore-lang "-I$root/include" "-I$build" -c "$build/auto_gen_$name.cpp" -o $name.o
            echo linked >> $name.o
        done
        cat copy.o sum.o > "$root/build/libblas.so"
    """
}
# As catccos does: one call compiles and links. Python starts it, through a link in the checkout.
ONE_CALL = {
    "lib/libqueue.a": "int queue;\n",
    "build.sh": 'mkdir -p build && ln -sfn "$ASCEND_HOME_PATH" build/cann && python3 -I -S build.py',
    "build.py": """
        import os
        flags = "-xcce -shared -Iinclude src/copy.asc src/sum.asc -Llib -lqueue -o build/libblas.so"
        os.execv("build/cann/bin/ccec", ["ccec", *flags.split()])
    """,
}
BUILDS = {"make": {"build.sh": "make -s"}, "cmake": CMAKE, "generated": GENERATED, "one call": ONE_CALL}


class Direct(Checkout):
    def set_up(self):
        """The compiler notes each source that it compiles, and runs `$HOOK` first."""
        shutil.copytree(EXAMPLE / "blas", self.root, ignore=NOT_SOURCES, dirs_exist_ok=True)
        note = f'[[ " $* " == *" -E "* ]] || for word; do echo "${{word##*/}}"; done >> "{self.cann}.compiles"'
        self.replace(self.cann / "bin/bisheng", "set -e\n", f'set -e\n{note}\neval "${{HOOK-}}"\n')
        if not (self.cann / "bin/ccec").is_symlink():
            (self.cann / "bin/ccec").unlink()
            (self.cann / "bin/ccec").symlink_to("bisheng")

    def clone(self, name, cache=None):
        return Direct(super().clone(name).root, cache or self.cache, self.cann)

    def compiled(self):
        """The sources that the real compiler has compiled since this was last asked."""
        log = Path(f"{self.cann}.compiles")
        words = log.read_text().split() if log.exists() else []
        log.unlink(missing_ok=True)
        return sorted(word.removeprefix("auto_gen_")[:-4] for word in words if word.endswith((".asc", ".cpp")))

    def wrap(self, *command, **options):
        self.compiled()
        return super().wrap(*(command or ("make", "-s")), **options)

    def compiles(self, *command, **options):
        self.wrap(*command, **options)
        return self.compiled()

    def is_fresh(self, *command, file="build/libblas.so"):
        """Whether `file` equals that of a plain build in a fresh copy."""
        with tempfile.TemporaryDirectory() as scratch:
            copy = shutil.copytree(self.root, Path(scratch, "copy"), ignore=NOT_SOURCES, symlinks=True)
            self.run("env", "HOOK=", *(command or ("make", "-s")), cwd=copy)
            self.compiled()
            return self.read(file) == (copy / file).read_text() != ""
