#pragma once
#include <algorithm>
#include <cstddef>

// Calls body(begin, end) for each tile of `count` elements, as a kernel walks its input.
template <typename Body>
void for_each_tile(std::size_t count, std::size_t tile, Body body) {
    for (std::size_t begin = 0; begin < count; begin += tile) body(begin, std::min(count, begin + tile));
}
