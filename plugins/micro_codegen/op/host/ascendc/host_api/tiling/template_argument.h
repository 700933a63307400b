// Tiling keys for a kernel with one template parameter, whose values are 0, 1, 2 and so on.
#pragma once

#define ASCENDC_TPL_ARGS_DECL(...)
#define ASCENDC_TPL_SEL(...)
#define GET_TPL_TILING_KEY(value) (value)
