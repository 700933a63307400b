// The checks and the error log that an op's host code uses. Errors go to stderr.
#pragma once

#include <cstdio>

#define OP_LOGD(name, ...)
#define OP_LOGI(name, ...)
#define OP_LOGW(name, ...)
#define OP_LOGE(name, ...) (std::fprintf(stderr, __VA_ARGS__), std::fputc('\n', stderr))

#define OP_CHECK_IF(failed, report, leave) \
  do {                                     \
    if (failed) {                          \
      report;                              \
      leave;                               \
    }                                      \
  } while (false)

#define OP_CHECK_NULL_WITH_CONTEXT(context, pointer) \
  OP_CHECK_IF(!(pointer), OP_LOGE("", "%s is null", #pointer), return ge::GRAPH_FAILED)
