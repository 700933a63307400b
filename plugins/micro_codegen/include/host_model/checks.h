// The checks that the vendor's headers do not make. Turn one off with -DNAME=0, or all with -DHOST_MODEL_STRICT=0.
#pragma once

#include <cstdint>
#include <cstdio>
#include <cstdlib>

#ifndef HOST_MODEL_STRICT
#define HOST_MODEL_STRICT 1
#endif

// A load or store mode must be the one for the register's element size.
#ifndef HOST_MODEL_CHECK_MODE_SIZE
#define HOST_MODEL_CHECK_MODE_SIZE HOST_MODEL_STRICT
#endif

// A Cast must be between dtypes that have one, and its trait must give the rounding and saturation that it needs.
#ifndef HOST_MODEL_CHECK_CASTS
#define HOST_MODEL_CHECK_CASTS HOST_MODEL_STRICT
#endif

// An address must be aligned, and unaligned accesses must have their Pre, Post or Squeeze calls.
#ifndef HOST_MODEL_CHECK_ADDRESSES
#define HOST_MODEL_CHECK_ADDRESSES HOST_MODEL_STRICT
#endif

// Lanes with no documented value hold junk, so that reading one shows. Otherwise they hold 0.
#ifndef HOST_MODEL_JUNK
#define HOST_MODEL_JUNK HOST_MODEL_STRICT
#endif

// A trait's field that a Cast does not use must be UNKNOWN, as the API's documentation asks.
// Off unless asked for: the vendor ignores such a field, and real kernels often set one.
#ifndef HOST_MODEL_CHECK_UNUSED_FIELDS
#define HOST_MODEL_CHECK_UNUSED_FIELDS 0
#endif

namespace host_model {
// Repeated, it is a large number in every dtype, so no tolerance hides it.
constexpr uint8_t kJunk = HOST_MODEL_JUNK ? 0xee : 0;

[[noreturn]] inline void Fail(const char* call, const char* problem) {
  std::fprintf(stderr, "host model: %s: %s\n", call, problem);
  std::abort();
}

inline void RequireAligned(const char* call, const void* address, uint32_t alignment) {
  const unsigned past = reinterpret_cast<uintptr_t>(address) % alignment;
  if (HOST_MODEL_CHECK_ADDRESSES && past) {
    char problem[80];
    std::snprintf(problem, sizeof problem, "misaligned address, %u bytes past a multiple of %u", past, alignment);
    Fail(call, problem);
  }
}
}  // namespace host_model
