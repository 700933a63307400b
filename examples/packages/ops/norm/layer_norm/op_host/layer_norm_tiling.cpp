#include "layer_norm_tiling.h"

constexpr int kBlockDim = 8;
