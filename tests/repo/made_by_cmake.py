"""The example's checkout, with host code and UTs that real CMake and make build, as loosely as upstream's rules do."""

import os
import time

from tests.cmake_gen.packages.trees import Checkout, install_cann

PROJECT = """
cmake_minimum_required(VERSION 3.16)
set(CMAKE_CXX_COMPILER_FORCED ON)
project(demo CXX)
set_property(GLOBAL PROPERTY RULE_MESSAGES OFF)  # Each message starts cmake.
set_property(GLOBAL PROPERTY TARGET_MESSAGES OFF)
set(CMAKE_CXX_COMPILER_LAUNCHER sh -c [[echo >> "$ASCEND_HOME_PATH.host" && exec "$@"]] sh)
include_directories(common/first common/inc third_party/json)
include_directories($ENV{ASCEND_HOME_PATH}/include $ENV{ASCEND_HOME_PATH}/../else)
if(UT)
  add_subdirectory(activation/gelu/tests/ut/op_kernel)
else()
  # No rule says that the generated file is made from the definitions.
  add_custom_command(OUTPUT autogen/api.cpp COMMAND sh ${CMAKE_SOURCE_DIR}/scripts/generate.sh)
  add_executable(host common/src/main.cpp common/src/other.cpp autogen/api.cpp)
endif()
"""
VALUES = """
    #include "sizes.h"
    #include "json.h"
    #include "runtime.h"
    #include "elsewhere.h"
    extern "C" int printf(const char *, ...);
"""
HOST = VALUES + '    int api();\n    int main() { printf("%d %d %d %d %d", SIZES, JSON, RUNTIME, ELSEWHERE, api()); }\n'
UT = VALUES + '    #include "gelu/util.h"\n    int main() { return (SIZES + JSON + RUNTIME + ELSEWHERE + UTIL) % 2; }\n'
UT_STEPS = """
case $2 in --opkernel) is_ut=1 ;; esac
if [[ $is_ut ]]; then
    mkdir -p build/tbe/ascendc
    cp -rpT activation/gelu/op_kernel build/tbe/ascendc/gelu
    cmake -B build -DUT=ON > /dev/null
    cmake --build build
    build/ut
    mkdir -p "${GTEST_OUTPUT#xml:}"
    echo '<testsuite><testcase classname="Gelu" name="sum"/></testsuite>' > "${GTEST_OUTPUT#xml:}ut.xml"
    exit
fi
"""
HOST_STEPS = """
cmake -B build -DUT=OFF > /dev/null
cmake --build build
mkdir -p "$kernels/host"
build/host > "$kernels/host/values"
"""
VISIT = "file(GLOB dirs *)\nforeach(dir ${dirs})\n  add_subdirectory(${dir})\nendforeach()\n"
UT_CMAKE = """
    function(AddOpTestCase)
      add_executable(ut test_gelu.cpp)
      target_include_directories(ut PRIVATE ${CMAKE_BINARY_DIR}/tbe/ascendc)
      set_target_properties(ut PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR})
    endfunction()
    AddOpTestCase(gelu "ascend910B1" "")
"""


class MadeByCMake(Checkout):
    def __init__(self, folder):
        install_cann(folder / "cann")
        super().__init__(folder / "work/repo", folder / "cache", folder / "cann")
        self.add_repository()
        self.append("CMakeLists.txt", PROJECT)
        self.replace("build.sh", "\nsoc=", f"{UT_STEPS}soc=")
        self.append("scripts/kernel/binary_script/build_kernels.sh", HOST_STEPS)
        self.headers = {
            "SIZES": self.root / "common/inc/sizes.h",
            "JSON": self.root / "third_party/json/json.h",
            "RUNTIME": self.cann / "include/runtime.h",
            "ELSEWHERE": folder / "else/elsewhere.h",
            "UTIL": self.root / "activation/gelu/op_kernel/util.h",
        }
        for name in self.headers:
            self.define(name, 0)
        generate = 'mkdir -p autogen; echo "int api() { return $(cat ../*/*/op_host/*_def.cpp | wc -c); }"'
        self.write(
            {
                "scripts/generate.sh": f"{generate} > autogen/api.cpp\n",
                "common/src/main.cpp": HOST,
                "common/src/other.cpp": "int other;\n",
                "activation/gelu/tests/CMakeLists.txt": VISIT,
                "activation/gelu/tests/ut/CMakeLists.txt": VISIT,
                "activation/gelu/tests/ut/op_kernel/CMakeLists.txt": UT_CMAKE,
                "activation/gelu/tests/ut/op_kernel/test_gelu.cpp": UT,
            }
        )

    def define(self, name, value, *, path=None, old=False):
        """With `old`, the header arrives with yesterday's time, as it does from `mv` or `rsync -a`."""
        path = self.root / (path or self.headers[name])
        self.write({path: f"#define {name} {value}\n"})
        if old:
            os.utime(path, (time.time() - 86400,) * 2)

    def host_compiles(self):
        """Since this was last asked."""
        log = self.cann.with_suffix(".host")
        count = len(log.read_text()) if log.exists() else 0
        log.unlink(missing_ok=True)
        return count

    def values(self, kernels):
        return kernels["ascend910b/host/values"].split()
