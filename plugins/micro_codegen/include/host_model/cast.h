// Cast. The vendor's header takes any pair of dtypes and then writes nothing; this one takes only those that exist.
#pragma once

#include "registers.h"

namespace AscendC::Reg {
enum class SatMode { UNKNOWN = -1, NO_SAT, SAT };

struct CastTrait {
  RegLayout layoutMode = RegLayout::UNKNOWN;
  SatMode satMode = SatMode::UNKNOWN;
  MaskMergeMode mrgMode = MaskMergeMode::UNKNOWN;
  RoundMode roundMode = RoundMode::UNKNOWN;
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
  if ((kOneOf<From, half, bfloat16_t> || kFloat8<From>) && kOneOf<To, float>) return kLayout;

  if (kOneOf<From, int16_t, uint16_t> && kOneOf<To, uint8_t>) return kLayout | kSaturation;
  if (kOneOf<From, int32_t, uint32_t> && kOneOf<To, uint8_t, int16_t, uint16_t>) return kLayout | kSaturation;
  if (kOneOf<From, int64_t> && kOneOf<To, int32_t>) return kLayout | kSaturation;

  if (kOneOf<From, float> && kOneOf<To, half, bfloat16_t, int16_t, int64_t>) return kLayout | kSaturation | kRounding;
  if (kOneOf<From, float> && kFloat8<To>) return kLayout | kSaturation | kRounding;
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
  if constexpr (kFloat<To> || kFloat8<To>) {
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

template <typename To, typename From>
To Casted(From x, const AscendC::Reg::CastTrait& trait) {
  using AscendC::Reg::SatMode;
  constexpr bool drops_negatives = kOneOf<From, int16_t> && kOneOf<To, uint32_t>;
  constexpr bool needs_saturation = HOST_MODEL_CHECK_CASTS && FieldsOfCast<To, From>() & kSaturation;
  const bool saturate = global_saturation || trait.satMode == SatMode::SAT || drops_negatives;
  const To value = Converted<To>(x, trait.roundMode, saturate);
  if (needs_saturation && trait.satMode == SatMode::UNKNOWN && value != Converted<To>(x, trait.roundMode, true)) {
    Fail("Cast", "a value is out of range, and the trait's saturation is UNKNOWN; choose SAT or NO_SAT");
  }
  return value;
}

template <typename To, typename From, const AscendC::Reg::CastTrait& trait>
constexpr void CheckCast() {
  using AscendC::Reg::RegLayout, AscendC::Reg::SatMode;
  constexpr int fields = FieldsOfCast<To, From>();
  constexpr bool none_is_rint = (kOneOf<From, float, int16_t> && kOneOf<To, half>) ||
                                (kOneOf<From, half> && sizeof(To) == 1) || (kOneOf<From, int32_t> && kOneOf<To, float>);
  constexpr bool rounds = trait.roundMode != RoundMode::UNKNOWN && trait.roundMode != RoundMode::CAST_NONE;
  constexpr bool rounding_known = rounds || (none_is_rint && trait.roundMode == RoundMode::CAST_NONE);
  constexpr int given = (trait.layoutMode != RegLayout::UNKNOWN ? kLayout : 0) |
                        (trait.satMode != SatMode::UNKNOWN ? kSaturation : 0) | (rounds ? kRounding : 0);
  static_assert(!(kOneOf<From, float> && kOneOf<To, bfloat16_t>) || trait.roundMode != RoundMode::CAST_NONE,
                "float to bfloat16_t needs a rounding other than CAST_NONE");
  if constexpr (HOST_MODEL_CHECK_CASTS) {
    static_assert(fields, "there is no Cast between these dtypes; chain two that exist");
    static_assert(!(fields & kRounding) || rounding_known, "this Cast needs a rounding in its trait");
    static_assert(!(fields & kRounding) || trait.roundMode != RoundMode::CAST_ODD ||
                      (kOneOf<From, float> && kOneOf<To, half>),
                  "CAST_ODD is only for float to half");
    static_assert(!kFloat8<To> || trait.roundMode == RoundMode::CAST_RINT, "a Cast to fp8 takes CAST_RINT only");
  }
  static_assert(!HOST_MODEL_CHECK_UNUSED_FIELDS || !(given & ~fields), "the trait sets a field that this Cast ignores");
}
}  // namespace host_model

namespace AscendC::Reg {
inline constexpr CastTrait castTrait;

// Where the registers differ in lanes, the layout says which of each group of narrow lanes is read or written.
template <typename NamedTo = DefaultType, typename NamedFrom = DefaultType, const CastTrait& trait = castTrait,
          typename Register, typename Source>
void Cast(Register& result, Source& source, MaskReg& mask) {
  using namespace host_model;
  using To = DtypeOf<Register>;
  using From = DtypeOf<Source>;
  CheckNamed<NamedTo, Register>(), CheckNamed<NamedFrom, Source>(), CheckCast<To, From, trait>();
  static_assert(trait.mrgMode != MaskMergeMode::UNKNOWN, "a Cast needs ZEROING or MERGING in its trait");
  if constexpr (FieldsOfCast<To, From>() != 0) {
    constexpr uint32_t groups = Register::kLanes < Source::kLanes ? Register::kLanes : Source::kLanes;
    constexpr uint32_t to_step = Register::kLanes / groups, from_step = Source::kLanes / groups;
    constexpr uint32_t narrow = to_step == from_step ? 0 : static_cast<uint32_t>(trait.layoutMode);
    static_assert(narrow < to_step * from_step, "the trait's layout does not suit this pair");
    Register converted;
    converted.Fill(0);
    for (uint32_t i = 0; i < groups; ++i) {
      const uint32_t from = i * from_step + narrow % from_step, to = i * to_step + narrow % to_step;
      if (Active<Source>(mask, from)) converted.Set(to, Casted<To, From>(source[from], trait));
    }
    if constexpr (trait.mrgMode == MaskMergeMode::ZEROING) result = converted;
    else SetActiveLanes<MaskMergeMode::MERGING, true>(result, mask, [&](uint32_t i) { return converted[i]; });
  }
}
}  // namespace AscendC::Reg
