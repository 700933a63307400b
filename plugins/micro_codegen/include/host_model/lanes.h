// Filling registers, and moving lanes within and between them.
#pragma once

#include "arithmetic.h"
#include "registers.h"

namespace AscendC::Reg {
enum class IndexOrder { INCREASE_ORDER, DECREASE_ORDER };

template <typename Named = DefaultType, typename S, typename Register>
void Duplicate(Register& result, S scalar) {
  using namespace host_model;
  CheckNamed<Named, Register>();
  static_assert(std::is_convertible_v<S, DtypeOf<Register>>, "this form of Duplicate takes a scalar");
  const auto value = static_cast<DtypeOf<Register>>(scalar);
  SetLanes(result, [=](uint32_t) { return value; });
}

template <typename Named = DefaultType, MaskMergeMode merge = MaskMergeMode::ZEROING, typename S, typename Register>
void Duplicate(Register& result, S scalar, MaskReg& mask) {
  Register all;
  Duplicate<Named>(all, scalar);
  host_model::SetActiveLanes<merge, true>(result, mask, [&](uint32_t i) { return all[i]; });
}

// Repeats the first lane of a register, or its last.
template <typename Named = DefaultType, HighLowPart part = HighLowPart::LOWEST,
          MaskMergeMode merge = MaskMergeMode::ZEROING, typename Register>
void Duplicate(Register& result, Register& source, MaskReg& mask) {
  host_model::CheckNamed<Named, Register>();
  const uint32_t from = part == HighLowPart::HIGHEST ? Register::kLanes - 1 : 0;
  host_model::SetActiveLanes<merge, true>(result, mask, [&](uint32_t) { return source[from]; });
}

// Counts up from `least`, or down to it.
template <typename Named = DefaultType, IndexOrder order = IndexOrder::INCREASE_ORDER, typename S, typename Register>
void Arange(Register& result, S least) {
  using namespace host_model;
  using T = DtypeOf<Register>;
  CheckNamed<Named, Register>();
  static_assert(kSigned<T> || kOneOf<T, half, float>, "Arange does not take this dtype");
  SetLanes(result, [&](uint32_t i) {
    return Plus<T>(least, order == IndexOrder::INCREASE_ORDER ? i : Register::kLanes - 1 - i);
  });
}

template <typename Named = DefaultType, typename Register>
void Move(Register& result, Register& source) {
  host_model::CheckNamed<Named, Register>();
  result = source;
}

template <typename Named = DefaultType, MaskMergeMode merge = MaskMergeMode::MERGING, typename Register>
void Move(Register& result, Register& source, MaskReg mask) {
  host_model::CheckNamed<Named, Register>();
  static_assert(merge == MaskMergeMode::MERGING, "Move takes MERGING only");
  host_model::SetActiveLanes<merge, true>(result, mask, [&](uint32_t i) { return source[i]; });
}

template <typename NamedWide = DefaultType, typename NamedNarrow = DefaultType, HighLowPart part = HighLowPart::LOWEST,
          typename Wide, typename Narrow>
void UnPack(Wide& result, Narrow& source) {
  using namespace host_model;
  using W = DtypeOf<Wide>;
  using N = DtypeOf<Narrow>;
  CheckNamed<NamedWide, Wide>(), CheckNamed<NamedNarrow, Narrow>(), CheckSingle<Wide>();
  static_assert(sizeof(W) == 2 * sizeof(N) && ((kSigned<W> && kSigned<N>) || (kUnsigned<W> && kUnsigned<N>)),
                "UnPack doubles the width of an integer and keeps its signedness");
  SetLanes(result, [&](uint32_t i) { return source[part == HighLowPart::HIGHEST ? Wide::kLanes + i : i]; });
}

template <typename NamedNarrow = DefaultType, typename NamedWide = DefaultType, HighLowPart part = HighLowPart::LOWEST,
          typename Narrow, typename Wide>
void Pack(Narrow& result, Wide& source) {
  using namespace host_model;
  using W = DtypeOf<Wide>;
  using N = DtypeOf<Narrow>;
  CheckNamed<NamedWide, Wide>(), CheckNamed<NamedNarrow, Narrow>();
  static_assert(sizeof(W) == 2 * sizeof(N) && kInteger<W> && kUnsigned<N>,
                "Pack halves the width of an integer and gives an unsigned one");
  SetLanes(result, [&](uint32_t i) {
    const bool filled = Wide::REG_NUM == 2 || (i >= Wide::kLanes) == (part == HighLowPart::HIGHEST);
    return static_cast<N>(filled ? source[i % Wide::kLanes] : 0);
  });
}

template <typename Named = DefaultType, typename Register>
void Interleave(Register& low, Register& high, Register& a, Register& b) {
  host_model::CheckNamed<Named, Register>();
  static_assert(Register::kLanes >= 64, "elements of 8 bytes need RegTraitNumTwo here");
  const Register sources[] = {a, b};
  host_model::SetLanes(low, [&](uint32_t i) { return sources[i % 2][i / 2]; });
  host_model::SetLanes(high, [&](uint32_t i) { return sources[i % 2][(Register::kLanes + i) / 2]; });
}

template <typename Named = DefaultType, typename Register>
void DeInterleave(Register& even, Register& odd, Register& a, Register& b) {
  host_model::CheckNamed<Named, Register>();
  static_assert(Register::kLanes >= 64, "elements of 8 bytes need RegTraitNumTwo here");
  constexpr uint32_t lanes = Register::kLanes;
  const Register sources[] = {a, b};
  host_model::SetLanes(even, [&](uint32_t i) { return sources[2 * i / lanes][2 * i % lanes]; });
  host_model::SetLanes(odd, [&](uint32_t i) { return sources[2 * i / lanes][2 * i % lanes + 1]; });
}
}  // namespace AscendC::Reg
