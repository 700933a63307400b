#include "kernel_operator.h"

void gelu(DTYPE_X* x, DTYPE_X* y, int length) { DataCopy(y, x, length); }
