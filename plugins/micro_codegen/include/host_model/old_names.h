// Earlier names of calls, which kernels still use.
#pragma once

#include "compute.h"
#include "gather.h"
#include "lanes.h"
#include "masks.h"
#include "reduce.h"
#include "squeeze.h"
#include "unaligned.h"

// One overload for each shape that a list of template arguments has: dtypes, then modes.
// The return type drops an overload whose call does not fit, so a kernel's own function of that name still works.
#define HOST_MODEL_FORWARD(Old, ...)                                          \
  auto Old(Arguments&&... arguments)->decltype(__VA_ARGS__(std::forward<Arguments>(arguments)...)) { \
    return __VA_ARGS__(std::forward<Arguments>(arguments)...);                \
  }
#define HOST_MODEL_ALIAS_WITH(Old, ...)                                           \
  template <typename... Dtypes, typename... Arguments>                            \
  HOST_MODEL_FORWARD(Old, __VA_ARGS__ Dtypes...>)                                 \
  template <typename T, auto mode, auto... modes, typename... Arguments>          \
  HOST_MODEL_FORWARD(Old, __VA_ARGS__ T, mode, modes...>)                         \
  template <typename T, typename U, auto mode, auto... modes, typename... Arguments> \
  HOST_MODEL_FORWARD(Old, __VA_ARGS__ T, U, mode, modes...>)
#define HOST_MODEL_ALIAS(Old, New) HOST_MODEL_ALIAS_WITH(Old, Reg::New<)

namespace AscendC::Reg {
HOST_MODEL_ALIAS(CompareScalar, Compares)
HOST_MODEL_ALIAS(Copy, Move)
HOST_MODEL_ALIAS(DataCopy, LoadAlign)
HOST_MODEL_ALIAS(DataCopy, StoreAlign)
HOST_MODEL_ALIAS(DataCopyGather, Gather)
HOST_MODEL_ALIAS(DataCopyScatter, Scatter)
HOST_MODEL_ALIAS(DataCopyUnAlign, LoadUnAlign)
HOST_MODEL_ALIAS(DataCopyUnAlign, StoreUnAlign)
HOST_MODEL_ALIAS(DataCopyUnAlignPost, StoreUnAlignPost)
HOST_MODEL_ALIAS(DataCopyUnAlignPre, LoadUnAlignPre)
HOST_MODEL_ALIAS(FusedAbsSub, AbsSub)
HOST_MODEL_ALIAS(FusedExpSub, ExpSub)
HOST_MODEL_ALIAS(FusedMulDstAdd, MulDstAdd)
HOST_MODEL_ALIAS(GatherMask, Squeeze)
HOST_MODEL_ALIAS(Mula, MulAddDst)
HOST_MODEL_ALIAS_WITH(PairReduceSum, PairReduceElem<PairReduce::SUM,)
HOST_MODEL_ALIAS_WITH(ReduceMaxWithDataBlock, ReduceDataBlock<ReduceType::MAX,)
HOST_MODEL_ALIAS_WITH(ReduceMinWithDataBlock, ReduceDataBlock<ReduceType::MIN,)
HOST_MODEL_ALIAS_WITH(ReduceSum, Reduce<ReduceType::SUM,)
HOST_MODEL_ALIAS_WITH(ReduceSumWithDataBlock, ReduceDataBlock<ReduceType::SUM,)

template <typename Named = DefaultType, MaskMergeMode merge = MaskMergeMode::ZEROING, typename Register>
void ReduceMax(Register& result, Register source, MaskReg mask) {
  Reduce<ReduceType::MAX, Named, Named, merge>(result, source, mask);
}

template <typename Named = DefaultType, MaskMergeMode merge = MaskMergeMode::ZEROING, typename Register>
void ReduceMin(Register& result, Register source, MaskReg mask) {
  Reduce<ReduceType::MIN, Named, Named, merge>(result, source, mask);
}

inline void MaskAnd(MaskReg& result, MaskReg& a, MaskReg& b, MaskReg& mask) { And(result, a, b, mask); }
inline void MaskOr(MaskReg& result, MaskReg& a, MaskReg& b, MaskReg& mask) { Or(result, a, b, mask); }
inline void MaskXor(MaskReg& result, MaskReg& a, MaskReg& b, MaskReg& mask) { Xor(result, a, b, mask); }
inline void MaskNot(MaskReg& result, MaskReg& a, MaskReg& mask) { Not(result, a, mask); }
inline void MaskMov(MaskReg& result, MaskReg& a, MaskReg& mask) { Move(result, a, mask); }
inline void MaskMov(MaskReg& result, MaskReg& a) { Move(result, a); }
inline void MaskSel(MaskReg& result, MaskReg& a, MaskReg& b, MaskReg& choice) { Select(result, a, b, choice); }

template <HighLowPart part = HighLowPart::LOWEST>
void MaskPack(MaskReg& result, MaskReg& source) {
  Pack<part>(result, source);
}

template <HighLowPart part = HighLowPart::LOWEST>
void MaskUnPack(MaskReg& result, MaskReg& source) {
  UnPack<part>(result, source);
}
}  // namespace AscendC::Reg

#undef HOST_MODEL_ALIAS
#undef HOST_MODEL_ALIAS_WITH
#undef HOST_MODEL_FORWARD
