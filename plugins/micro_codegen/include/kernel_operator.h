// A host model of the register API of Ascend 950 (AscendC::MicroAPI), exact to the lane.
//
// It stands in for CANN's header of this name, so that a vector function runs on a CPU:
//     g++ -std=c++17 -fno-strict-aliasing -I "$(tk codegen vector --include-dir)" test.cpp
// Calls have the vendor's signatures. host_model/checks.h lists where the model is stricter, and the switches.
#pragma once

#define __NPU_ARCH__ 3510
#define __aicore__
#define __callee__
#define __global__
#define __gm__
#define __local_mem__
#define __simd_callee__
#define __simd_vf__
#define __ubuf__
#define __VEC_SCOPE__

#include "host_model/aligned.h"
#include "host_model/cast.h"
#include "host_model/compute.h"
#include "host_model/gather.h"
#include "host_model/global_memory.h"
#include "host_model/kernel.h"
#include "host_model/lanes.h"
#include "host_model/masks.h"
#include "host_model/old_names.h"
#include "host_model/pipe.h"
#include "host_model/reduce.h"
#include "host_model/squeeze.h"
#include "host_model/unaligned.h"
