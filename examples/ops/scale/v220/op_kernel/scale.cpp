#include "tiling.h"

extern "C" void scale(float* x, float factor, std::size_t count) {
    for_each_tile(count, TILE, [&](std::size_t begin, std::size_t end) {
        for (std::size_t i = begin; i < end; ++i) x[i] *= factor;
    });
}
