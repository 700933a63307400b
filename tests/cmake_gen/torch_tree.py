"""A package of our own in fbgemm-ascend's layout, with an adapter for real torch. Its "kernels" run on the host."""

from tests.cmake_gen import fbgemm

HELPER = r"""
build() {
    lib=$FBGEMM_ASCEND_INSTALL_PATH/vendors/$vendor_name/op_api/lib
    mkdir -p "$lib"
    g++ -shared -fPIC "$2"/op_kernel/*.cpp -o "$lib/libcust_opapi.so"
}
"""

HEADER = "using Kernel = void (*)(float *, long);\nKernel find_kernel(const char *);\nlong revision();\n"

# As the real adapter does, it trusts a folder only if that has a config.ini. It includes no torch header,
# which keeps this file quick to compile.
LAUNCH = r"""
#include "launch.h"
#include <cstdlib>
#include <dlfcn.h>
#include <fstream>
#include <sstream>

Kernel find_kernel(const char *name)
{
    std::istringstream folders(std::getenv("ASCEND_CUSTOM_OPP_PATH"));
    for (std::string folder, vendor; std::getline(folders, folder, ':');) {
        std::ifstream config(folder + "/vendors/config.ini");
        std::getline(config, vendor, '=');
        while (std::getline(config, vendor, ',')) {
            vendor = vendor.substr(0, vendor.find('\n'));
            void *library = dlopen((folder + "/vendors/" + vendor + "/op_api/lib/libcust_opapi.so").c_str(), RTLD_NOW);
            if (void *kernel = library ? dlsym(library, name) : nullptr) return reinterpret_cast<Kernel>(kernel);
        }
    }
    throw std::runtime_error(std::string("no vendor has ") + name);
}
"""

ADAPTER = """
#include <torch/library.h>
#include "../../common/launch.h"

static at::Tensor twice(const at::Tensor &x)
{
    at::Tensor y = x.clone();
    find_kernel("aclnnScale")(static_cast<float *>(y.data_ptr()), y.numel());
    return y;
}

TORCH_LIBRARY(demo, m)
{
    m.def("twice", twice);
    m.def("is_a5", [] { return NPU_CHIP_A5 == 1; });
    m.def("revision", [] { return revision(); });
}
"""

LOADER = """
import os, pathlib, torch

here, chip = pathlib.Path(__file__).parent, os.environ["FBGEMM_ASCEND_FORCE_BUILD_VER"]
os.environ["ASCEND_CUSTOM_OPP_PATH"] = f"{here}/opp/{chip}:" + os.environ.get("ASCEND_CUSTOM_OPP_PATH", "")
torch.ops.load_library(here / ("demo_py_a5.so" if chip == "A5" else "demo_py_a2a3.so"))
"""

CMAKE_LISTS = """
cmake_minimum_required(VERSION 3.18)
project(demo CXX)
set(FBGEMM_ASCEND_SOURCE_DIR ${CMAKE_CURRENT_SOURCE_DIR})
find_package(Python3 COMPONENTS Interpreter Development.Module REQUIRED)
include(FbgemmAscend.cmake)

function(adapter name is_a5)
    add_library(${name} SHARED ${FBGEMM_ASCEND_ADAPTER_SRCS})
    target_compile_features(${name} PRIVATE cxx_std_17)
    target_compile_options(${name} PRIVATE -D_GLIBCXX_USE_CXX11_ABI=1 -DNPU_CHIP_A5=${is_a5})
    target_include_directories(${name} PRIVATE ${FBGEMM_ASCEND_SOURCE_DIR}/include
        ${NPU}/include ${TORCH}/include ${TORCH}/include/torch/csrc/api/include)
    target_link_directories(${name} PRIVATE ${TORCH}/lib)
    target_link_libraries(${name} PRIVATE c10 torch_cpu Python3::Module)
    set_target_properties(${name} PROPERTIES PREFIX "")
    add_dependencies(${name} ${ASCENDC_TARGETS})
    install(TARGETS ${name} DESTINATION .)
endfunction()

if(A5 IN_LIST FBGEMM_ASCEND_BUILD_VERS)
    adapter(demo_py_a5 1)
endif()
adapter(demo_py_a2a3 0)
foreach(variant ${ASCENDC_STAGE_SUBDIRS})
    install(DIRECTORY ${ASCENDC_STAGE_ROOT}/${variant}/ DESTINATION opp/${variant})
endforeach()
"""

# Under build isolation torch lies in a new folder each time. A link stands for that, to save installing it again.
SETUP = """
import os, tempfile
from skbuild import setup

torch = os.path.join(tempfile.mkdtemp(dir=os.environ["SCRATCH"]), "site-packages/torch")
os.mkdir(os.path.dirname(torch))
os.symlink(os.environ["TORCH"], torch)
flags = {"TORCH": torch, "NPU": os.environ["NPU"], "FBGEMM_ASCEND_BUILD_VERS": os.environ["FBGEMM_ASCEND_BUILD_VERS"]}
cmake_args = [f"-D{name}={value}" for name, value in flags.items()]
setup(name="demo", version="1", packages=["demo"], cmake_install_dir="demo", cmake_args=cmake_args)
"""

TEST = """
import torch
import demo

def test_twice():
    assert torch.ops.demo.twice(torch.tensor([1.0, 2.0])).tolist() == [2, 4]
"""

KERNEL_PATH = "src/math/scale/v220/op_kernel/scale.cpp"


def kernel(factor):
    return f'extern "C" void aclnnScale(float *x, long n) {{ while (n--) x[n] *= {factor}; }}\n'


def files():
    return {
        **fbgemm.op_files("math/scale", "scale", borrows=True),
        **fbgemm.op_files("math/shift", "shift"),
        KERNEL_PATH: kernel(2),
        "src/scripts/helper.sh": HELPER,
        "src/math/scale/scale.cpp": ADAPTER,
        "src/common/launch.h": HEADER,
        "src/common/launch.cpp": LAUNCH,
        "src/common/revision.cpp": "#include <demo/revision.h>\nlong revision() { return REVISION; }\n",
        "include/demo/revision.h": "#define REVISION 1\n",
        "demo/__init__.py": LOADER,
        "test/test_doubling.py": TEST,
        "CMakeLists.txt": CMAKE_LISTS,
        "setup.py": SETUP,
        "pyproject.toml": '[build-system]\nrequires = ["setuptools", "scikit-build", "wheel"]\n',
        "FbgemmAscend.cmake": """
            set(ASCENDC_A3_OPS scale)
            set(_ASCENDC_OPS "shift|src/math/shift" "scale|src/math/scale")
            set(FBGEMM_ASCEND_ADAPTER_SRCS src/math/scale/scale.cpp src/common/launch.cpp src/common/revision.cpp)
        """,
    }
