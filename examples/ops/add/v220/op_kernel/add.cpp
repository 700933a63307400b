#include "tiling.h"

extern "C" void add(const float* x, const float* y, float* out, std::size_t count) {
    for_each_tile(count, TILE, [&](std::size_t begin, std::size_t end) {
        for (std::size_t i = begin; i < end; ++i) out[i] = x[i] + y[i];
    });
}
