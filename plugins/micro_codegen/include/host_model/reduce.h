// Reductions across the lanes of one register.
#pragma once

#include "arithmetic.h"
#include "registers.h"

namespace AscendC {
enum class ReduceType { SUM, MAX, MIN };

namespace Reg {
using AscendC::ReduceType;
enum class PairReduce { SUM };
enum class HistogramsBinType { BIN0, BIN1 };
enum class HistogramsType { FREQUENCY, ACCUMULATE };
}  // namespace Reg
}  // namespace AscendC

namespace host_model {
using AscendC::ReduceType;

// What an inactive lane counts as.
template <ReduceType type, typename T>
T Identity() {
  if constexpr (type == ReduceType::SUM) return T(0);
  else if constexpr (kFloat<T>) return T(type == ReduceType::MAX ? -INFINITY : INFINITY);
  else return type == ReduceType::MAX ? std::numeric_limits<T>::min() : std::numeric_limits<T>::max();
}

// Neighbours are joined first, as a binary tree. That decides how a sum rounds.
template <ReduceType type, typename T, typename Source>
T Reduced(const Source& source, const MaskReg& mask, uint32_t first, uint32_t count) {
  if (count == 1) return Active<Source>(mask, first) ? T(source[first]) : Identity<type, T>();
  const T a = Reduced<type, T>(source, mask, first, count / 2);
  const T b = Reduced<type, T>(source, mask, first + count / 2, count / 2);
  return type == ReduceType::SUM ? Plus(a, b) : type == ReduceType::MAX ? Larger(a, b) : Smaller(a, b);
}

// Lane i of the result is made from the i-th run of `count` lanes. The other lanes are filled with `rest`.
template <ReduceType type, MaskMergeMode merge, typename Register, typename Source>
void ReduceRuns(Register& result, const Source& source, const MaskReg& mask, uint32_t count, uint8_t rest) {
  using T = DtypeOf<Register>;
  using S = DtypeOf<Source>;
  constexpr bool widens = type == ReduceType::SUM && kInteger<S> && sizeof(S) == 2;
  static_assert(kOneOf<S, half, float> || (kInteger<S> && sizeof(S) > 1), "a reduction does not take this dtype");
  static_assert(kOneOf<T, std::conditional_t<widens, std::conditional_t<kSigned<S>, int32_t, uint32_t>, S>>,
                "a reduction gives the dtype of its source, except that 16-bit integers sum to 32 bits");
  static_assert(merge == MaskMergeMode::ZEROING, "a reduction takes ZEROING only");
  result.Fill(rest);
  for (uint32_t i = 0; i < Source::kLanes / count; ++i) result.Set(i, Reduced<type, T>(source, mask, i * count, count));
}
}  // namespace host_model

namespace AscendC::Reg {
// The result is in lane 0. MAX and MIN put the index of the first lane that holds it in lane 1, as unsigned bits.
template <ReduceType type = ReduceType::SUM, typename Named = DefaultType, typename NamedSource = DefaultType,
          MaskMergeMode merge = MaskMergeMode::ZEROING, typename Register, typename Source>
void Reduce(Register& result, Source source, MaskReg mask) {
  using namespace host_model;
  CheckNamed<Named, Register>(), CheckNamed<NamedSource, Source>();
  ReduceRuns<type, merge>(result, source, mask, Source::kLanes, kJunk);
  if constexpr (type != ReduceType::SUM) {
    using T = DtypeOf<Register>;
    const auto wins = [best = result[0]](T x) {
      return std::isnan(double(best)) ? std::isnan(double(x)) : !Below(x, best) && !Below(best, x);
    };
    uint64_t index = 0;
    while (index < Source::kLanes && !(Active<Source>(mask, index) && wins(source[index]))) ++index;
    index %= Source::kLanes;
    T bits;
    CopyElement(&bits, &index);
    result.Set(1, bits);
  }
}

// Lane i is the result for the i-th block of 32 bytes.
template <ReduceType type = ReduceType::SUM, typename Named = DefaultType, typename NamedSource = DefaultType,
          MaskMergeMode merge = MaskMergeMode::ZEROING, typename Register, typename Source>
void ReduceDataBlock(Register& result, Source source, MaskReg mask) {
  using namespace host_model;
  CheckNamed<Named, Register>(), CheckNamed<NamedSource, Source>();
  static_assert(sizeof(DtypeOf<Source>) < 8, "ReduceDataBlock does not take this dtype");
  ReduceRuns<type, merge>(result, source, mask, kBlockBytes / sizeof(DtypeOf<Source>), kJunk);
}

template <ReduceType type, typename Named, MaskMergeMode merge, typename Register>
void ReduceDataBlock(Register& result, Register source, MaskReg mask) {
  ReduceDataBlock<type, Named, Named, merge>(result, source, mask);
}

template <PairReduce = PairReduce::SUM, typename Named = DefaultType, MaskMergeMode merge = MaskMergeMode::ZEROING,
          typename Register>
void PairReduceElem(Register& result, Register source, MaskReg mask) {
  using namespace host_model;
  CheckNamed<Named, Register>();
  static_assert(kFloat<DtypeOf<Register>>, "PairReduceElem does not take this dtype");
  ReduceRuns<ReduceType::SUM, merge>(result, source, mask, 2, 0);
}

// Lane i stands for the byte i, or 128 + i for BIN1. It grows by how many active bytes equal that, or are at most that.
template <typename NamedSource = DefaultType, typename Named = DefaultType, HistogramsBinType bin, HistogramsType type,
          typename Source, typename Register>
void Histograms(Register& counts, Source& source, MaskReg& mask) {
  using namespace host_model;
  CheckNamed<Named, Register>(), CheckNamed<NamedSource, Source>();
  static_assert(kOneOf<DtypeOf<Source>, uint8_t> && kOneOf<DtypeOf<Register>, uint16_t>,
                "Histograms counts uint8_t in uint16_t");
  SetLanes(counts, [&](uint32_t i) {
    const uint32_t most = static_cast<uint32_t>(bin) * Register::kLanes + i;
    const uint32_t least = type == HistogramsType::FREQUENCY ? most : 0;
    uint16_t count = counts[i];
    for (uint32_t j = 0; j < Source::kLanes; ++j) count += mask.bits[j] && least <= source[j] && source[j] <= most;
    return count;
  });
}
}  // namespace AscendC::Reg
