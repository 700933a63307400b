// The modes of Div, Exp, Sqrt and the logarithms. The model rounds correctly in all; they differ only on subnormals.
#pragma once

#include "registers.h"

namespace AscendC {
enum class DivAlgo {
  INTRINSIC, DIFF_COMPENSATION, PRECISION_1ULP_FTZ_TRUE, PRECISION_0ULP_FTZ_TRUE, PRECISION_0ULP_FTZ_FALSE,
  PRECISION_1ULP_FTZ_FALSE,
};
enum class SqrtAlgo {
  INTRINSIC, FAST_INVERSE, PRECISION_1ULP_FTZ_TRUE, PRECISION_0ULP_FTZ_FALSE, PRECISION_1ULP_FTZ_FALSE,
};

namespace Reg {
struct DivSpecificMode {
  MaskMergeMode mrgMode = MaskMergeMode::ZEROING;
  bool precisionMode = false;
  DivAlgo algo = DivAlgo::INTRINSIC;

  constexpr bool KeepsSubnormals() const { return algo >= DivAlgo::PRECISION_0ULP_FTZ_FALSE; }
  constexpr bool FloatOnly() const {
    return precisionMode || algo == DivAlgo::PRECISION_0ULP_FTZ_TRUE || algo == DivAlgo::PRECISION_0ULP_FTZ_FALSE;
  }
};

struct SqrtSpecificMode {
  MaskMergeMode mrgMode = MaskMergeMode::ZEROING;
  bool precisionMode = false;
  SqrtAlgo algo = SqrtAlgo::INTRINSIC;

  constexpr bool KeepsSubnormals() const { return precisionMode || algo >= SqrtAlgo::PRECISION_0ULP_FTZ_FALSE; }
  constexpr bool FloatOnly() const { return precisionMode || algo == SqrtAlgo::PRECISION_0ULP_FTZ_FALSE; }
};
}  // namespace Reg

#define HOST_MODEL_MODE(Name)                                                                       \
  enum class Name##Algo { INTRINSIC, PRECISION_1ULP_FTZ_TRUE, PRECISION_1ULP_FTZ_FALSE };           \
  namespace Reg {                                                                                   \
  struct Name##SpecificMode {                                                                       \
    MaskMergeMode mrgMode = MaskMergeMode::ZEROING;                                                 \
    Name##Algo algo = Name##Algo::INTRINSIC;                                                        \
    constexpr bool KeepsSubnormals() const { return algo == Name##Algo::PRECISION_1ULP_FTZ_FALSE; } \
    constexpr bool FloatOnly() const { return false; }                                              \
  };                                                                                                \
  }
HOST_MODEL_MODE(Exp)
HOST_MODEL_MODE(Ln)
HOST_MODEL_MODE(Log)
HOST_MODEL_MODE(Log2)
HOST_MODEL_MODE(Log10)
#undef HOST_MODEL_MODE
}  // namespace AscendC

namespace host_model {
// Checks `mode`, which is a MaskMergeMode or points to one of `Modes`.
template <auto mode, typename T, typename... Modes>
constexpr bool KeepsSubnormals() {
  static_assert(kOneOf<decltype(mode), MaskMergeMode, const Modes*...>, "this mode is for another call");
  if constexpr (std::is_pointer_v<decltype(mode)>) {
    static_assert(!mode->FloatOnly() || std::is_same_v<T, float>, "this precision is for float only");
    return KeepsSubnormals<mode->mrgMode, T>() || mode->KeepsSubnormals();
  } else {
    static_assert(mode == MaskMergeMode::ZEROING, "this call takes ZEROING only");
    return false;
  }
}
}  // namespace host_model
