// A host model of the register API of Ascend 950 (AscendC::MicroAPI), exact to the lane.
//
// It stands in for CANN's header of this name, so a vector function compiles unchanged:
//     g++ -std=c++17 -fno-strict-aliasing -I "$(tk codegen vector --include-dir)" test.cpp
// A wrong dtype, mode or cast pair does not compile; a misaligned address ends the program with a message.
#pragma once

#define __NPU_ARCH__ 3510
#define __aicore__
#define __callee__
#define __local_mem__
#define __simd_callee__
#define __simd_vf__
#define __ubuf__
#define __VEC_SCOPE__

#include "host_model/cast.h"
#include "host_model/compute.h"
#include "host_model/kernel.h"
#include "host_model/lanes.h"
#include "host_model/memory.h"
