#include <cstdio>
#include <vector>

#include "tiling.h"

// Whatever the tile, each element is visited exactly once.
int main() {
    for (std::size_t count : {0, 1, 31, 32, 33, 100}) {
        std::vector<int> visits(count);
        for_each_tile(count, 32, [&](std::size_t begin, std::size_t end) {
            for (std::size_t at = begin; at < end; ++at) ++visits.at(at);
        });
        if (visits != std::vector<int>(count, 1)) {
            std::printf("%zu elements are not each visited once\n", count);
            return 1;
        }
    }
}
