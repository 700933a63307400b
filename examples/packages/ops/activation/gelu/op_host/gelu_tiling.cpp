#include "gelu_tiling.h"

constexpr int kBlockDim = 8;
