#include "kernel_operator.h"
#include "../norm_common/reduce.h"

void group_norm(DTYPE_X* x, DTYPE_X* y, int length) { *y = ReduceSum(x, length); }
