// Moving lanes within and between registers. Sources are taken by value, as one may be the destination.
#pragma once

#include "registers.h"

namespace AscendC::Reg {
template <typename Wide, typename Narrow, HighLowPart part = HighLowPart::LOWEST>
void UnPack(RegTensor<Wide>& result, const RegTensor<Narrow> source) {
  using namespace host_model;
  static_assert(sizeof(Wide) == 2 * sizeof(Narrow) &&
                    ((kSigned<Wide> && kSigned<Narrow>) || (kUnsigned<Wide> && kUnsigned<Narrow>)),
                "UnPack doubles the width of an integer and keeps its signedness");
  const uint32_t start = part == HighLowPart::HIGHEST ? kLanes<Wide> : 0;
  for (uint32_t i = 0; i < kLanes<Wide>; ++i) result.lanes[i] = source.lanes[start + i];
}

template <typename Narrow, typename Wide, HighLowPart part = HighLowPart::LOWEST>
void Pack(RegTensor<Narrow>& result, const RegTensor<Wide> source) {
  using namespace host_model;
  static_assert(sizeof(Wide) == 2 * sizeof(Narrow) && kInteger<Wide> && kUnsigned<Narrow>,
                "Pack halves the width of an integer and gives an unsigned one");
  const uint32_t start = part == HighLowPart::HIGHEST ? kLanes<Wide> : 0;
  std::memset(result.bytes, 0, kVectorBytes);
  for (uint32_t i = 0; i < kLanes<Wide>; ++i) result.lanes[start + i] = static_cast<Narrow>(source.lanes[i]);
}

template <HighLowPart part = HighLowPart::LOWEST>
void UnPack(MaskReg& result, const MaskReg source) {
  const uint32_t start = part == HighLowPart::HIGHEST ? host_model::kVectorBytes / 2 : 0;
  result = host_model::MaskWhere<uint16_t>([&](uint32_t i) { return source.bits[start + i]; });
}

template <HighLowPart part = HighLowPart::LOWEST>
void Pack(MaskReg& result, const MaskReg source) {
  constexpr uint32_t count = host_model::kVectorBytes / 2;
  const uint32_t start = part == HighLowPart::HIGHEST ? count : 0;
  std::memset(result.bits, 0, sizeof result.bits);
  for (uint32_t i = 0; i < count; ++i) result.bits[start + i] = source.bits[2 * i];
}

template <HighLowPart part = HighLowPart::LOWEST>
void MaskUnPack(MaskReg& result, const MaskReg& source) {
  UnPack<part>(result, source);
}

template <HighLowPart part = HighLowPart::LOWEST>
void MaskPack(MaskReg& result, const MaskReg& source) {
  Pack<part>(result, source);
}

template <typename T>
void Interleave(RegTensor<T>& low, RegTensor<T>& high, const RegTensor<T> a, const RegTensor<T> b) {
  static_assert(sizeof(T) <= 4, "Interleave takes elements of up to 4 bytes");
  constexpr uint32_t lanes = host_model::kLanes<T>;
  for (uint32_t i = 0; i < 2 * lanes; ++i) (i < lanes ? low : high).lanes[i % lanes] = (i % 2 ? b : a).lanes[i / 2];
}
}  // namespace AscendC::Reg
