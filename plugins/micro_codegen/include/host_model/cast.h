// Cast. The real header takes any pair of dtypes and then writes nothing; this one takes the 37 that exist.
#pragma once

#include "registers.h"

namespace AscendC::Reg {
enum class RegLayout { UNKNOWN = -1, ZERO, ONE, TWO, THREE };
enum class SatMode { UNKNOWN = -1, NO_SAT, SAT };

struct CastTrait {
  RegLayout layout = RegLayout::UNKNOWN;
  SatMode saturation = SatMode::UNKNOWN;
  MaskMergeMode merge = MaskMergeMode::UNKNOWN;
  RoundMode rounding = RoundMode::UNKNOWN;
};
}  // namespace AscendC::Reg

namespace host_model {
// The fields of a trait that a pair uses. A pair that uses none does not exist.
enum CastFields { kLayout = 1, kSaturation = 2, kRounding = 4 };

template <typename To, typename From>
constexpr int FieldsOfCast() {
  if (kOneOf<From, int8_t> && kOneOf<To, int16_t, int32_t, half>) return kLayout;
  if (kOneOf<From, uint8_t> && kOneOf<To, uint16_t, uint32_t, half>) return kLayout;
  if (kOneOf<From, int16_t> && kOneOf<To, int32_t, uint32_t, float>) return kLayout;
  if (kOneOf<From, uint16_t> && kOneOf<To, uint32_t>) return kLayout;
  if (kOneOf<From, int32_t> && kOneOf<To, int64_t>) return kLayout;
  if (kOneOf<From, half, bfloat16_t> && kOneOf<To, float>) return kLayout;

  if (kOneOf<From, int16_t, uint16_t> && kOneOf<To, uint8_t>) return kLayout | kSaturation;
  if (kOneOf<From, int32_t, uint32_t> && kOneOf<To, uint8_t, int16_t, uint16_t>) return kLayout | kSaturation;
  if (kOneOf<From, int64_t> && kOneOf<To, int32_t>) return kLayout | kSaturation;

  if (kOneOf<From, float> && kOneOf<To, half, bfloat16_t, int16_t, int64_t>) return kLayout | kSaturation | kRounding;
  if (kOneOf<From, half> && kOneOf<To, int8_t, uint8_t>) return kLayout | kSaturation | kRounding;
  if (kOneOf<From, bfloat16_t> && kOneOf<To, int32_t>) return kLayout | kSaturation | kRounding;

  if (kOneOf<From, half> && kOneOf<To, int32_t>) return kLayout | kRounding;
  if (kOneOf<From, int64_t> && kOneOf<To, float>) return kLayout | kRounding;

  if (kOneOf<From, float> && kOneOf<To, int32_t>) return kSaturation | kRounding;
  if (kOneOf<From, half> && kOneOf<To, int16_t>) return kSaturation | kRounding;
  if (kOneOf<From, bfloat16_t> && kOneOf<To, half>) return kSaturation | kRounding;

  if (kOneOf<From, int16_t> && kOneOf<To, half>) return kRounding;
  if (kOneOf<From, int32_t> && kOneOf<To, float>) return kRounding;
  if (kOneOf<From, half> && kOneOf<To, bfloat16_t>) return kRounding;
  return 0;
}

template <typename To>
To Converted(Exact x, RoundMode rounding, bool saturate) {
  if constexpr (kFloat<To>) {
    const Exact rounded = FormatOf<To>().Round(x, rounding);
    return static_cast<To>(saturate ? FormatOf<To>().Saturate(rounded) : rounded);
  } else {
    if (std::isnan(x)) return 0;
    x = RoundToWhole(x, rounding);
    if (saturate || std::isinf(x)) {
      constexpr To least = std::numeric_limits<To>::min(), most = std::numeric_limits<To>::max();
      return x < least ? least : x > most ? most : static_cast<To>(x);
    }
    const uint64_t low_bits = static_cast<uint64_t>(std::fmod(std::fabs(x), Exact(0x1p64)));
    return static_cast<To>(x < 0 ? -low_bits : low_bits);
  }
}
}  // namespace host_model

namespace AscendC::Reg {
template <typename To, typename From, const CastTrait& trait>
void Cast(RegTensor<To>& result, const RegTensor<From> source, const MaskReg& mask) {
  using namespace host_model;
  constexpr int fields = FieldsOfCast<To, From>();
  constexpr uint32_t group = sizeof(To) > sizeof(From) ? sizeof(To) : sizeof(From);
  constexpr uint32_t ratio = group * group / (sizeof(To) * sizeof(From));
  constexpr uint32_t narrow = trait.layout == RegLayout::UNKNOWN ? 0 : static_cast<uint32_t>(trait.layout);
  constexpr bool rounds = trait.rounding != RoundMode::UNKNOWN && trait.rounding != RoundMode::CAST_NONE;
  static_assert(fields, "there is no Cast between these dtypes; chain two that exist");
  static_assert(!fields || (bool(fields & kLayout) == (trait.layout != RegLayout::UNKNOWN) && narrow < ratio),
                "the trait's layout does not suit this pair");
  static_assert(!fields || bool(fields & kSaturation) == (trait.saturation != SatMode::UNKNOWN),
                "the trait's saturation does not suit this pair");
  static_assert(!fields || bool(fields & kRounding) == rounds, "the trait's rounding does not suit this pair");
  static_assert(trait.rounding != RoundMode::CAST_ODD || (kOneOf<From, float> && kOneOf<To, half>),
                "CAST_ODD is only for float to half");
  static_assert(trait.merge == MaskMergeMode::ZEROING, "the model casts with ZEROING only");

  constexpr bool drops_negatives = kOneOf<From, int16_t> && kOneOf<To, uint32_t>;
  const bool saturate = global_saturation || trait.saturation == SatMode::SAT || drops_negatives;
  std::memset(result.bytes, 0, kVectorBytes);
  for (uint32_t i = 0; i < kVectorBytes / group; ++i) {
    const uint32_t from = sizeof(From) < group ? i * ratio + narrow : i;
    const uint32_t to = sizeof(To) < group ? i * ratio + narrow : i;
    if (mask.bits[from * sizeof(From)]) result.lanes[to] = Converted<To>(source.lanes[from], trait.rounding, saturate);
  }
}
}  // namespace AscendC::Reg
