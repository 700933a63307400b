// Element types. The 8-bit and 16-bit floats are done in software, so that any C++17 compiler will do.
#pragma once

#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>
#include <type_traits>

namespace AscendC {
enum class RoundMode { CAST_NONE, CAST_RINT, CAST_FLOOR, CAST_CEIL, CAST_ROUND, CAST_TRUNC, CAST_ODD, UNKNOWN };
}

namespace host_model {
using AscendC::RoundMode;

// Holds every value of every element type.
using Exact = long double;
static_assert(std::numeric_limits<Exact>::digits >= 64, "the host model needs a long double of 64 bits or more");

inline Exact RoundToWhole(Exact x, RoundMode mode) {
  switch (mode) {
    case RoundMode::CAST_FLOOR: return std::floor(x);
    case RoundMode::CAST_CEIL: return std::ceil(x);
    case RoundMode::CAST_ROUND: return std::round(x);
    case RoundMode::CAST_TRUNC: return std::trunc(x);
    case RoundMode::CAST_ODD: return std::fmod(std::floor(x), 2) != 0 ? std::floor(x) : std::ceil(x);
    default: return std::rint(x);
  }
}

// A binary floating-point format, described as std::numeric_limits does.
struct Format {
  int digits, min_exponent, max_exponent;
  // Without it, the last exponent holds numbers too, and only its last pattern is NaN.
  bool has_infinity = true;

  Exact SmallestNormal() const { return std::ldexp(Exact(1), min_exponent - 1); }
  Exact Largest() const { return std::ldexp(1 - std::ldexp(Exact(has_infinity ? 1 : 2), -digits), max_exponent); }

  // The exponent of the last digit of x.
  int Quantum(Exact x) const {
    int exponent;
    std::frexp(x, &exponent);
    return (x == 0 || exponent < min_exponent ? min_exponent : exponent) - digits;
  }

  Exact Round(Exact x, RoundMode mode) const {
    if (!std::isfinite(x)) return x;
    const int quantum = Quantum(x);
    const Exact rounded = std::ldexp(RoundToWhole(std::ldexp(x, -quantum), mode), quantum);
    if (std::fabs(rounded) <= Largest()) return rounded;
    const bool inward = mode == RoundMode::CAST_TRUNC || mode == RoundMode::CAST_ODD ||
                        mode == (x > 0 ? RoundMode::CAST_FLOOR : RoundMode::CAST_CEIL);
    return std::copysign(inward ? Largest() : Exact(INFINITY), x);
  }

  Exact Saturate(Exact x) const { return std::isnan(x) ? 0 : std::isinf(x) ? std::copysign(Largest(), x) : x; }
};

template <typename Bits, int Digits, bool HasInfinity = true>
struct ShortFloat {
  static constexpr int kWidth = 8 * sizeof(Bits), kExponents = 1 << (kWidth - 1 - Digits);
  static constexpr Format format{Digits, 3 - kExponents, kExponents + !HasInfinity, HasInfinity};
  Bits bits;

  ShortFloat() = default;

  template <typename Number, typename = std::enable_if_t<std::is_arithmetic_v<Number>>>
  ShortFloat(Number number) {
    const Exact x = std::fabs(format.Round(number, RoundMode::CAST_RINT));
    if (std::isfinite(x)) {
      // The leading digit of a normal number carries into the exponent field.
      const int quantum = format.Quantum(x);
      bits = (quantum - kLeastQuantum) * kOne + static_cast<int>(std::ldexp(x, -quantum));
    } else {
      bits = std::isnan(x) || !HasInfinity ? kNan : kInfinity;
    }
    if (std::signbit(static_cast<Exact>(number))) bits |= kSign;
  }

  operator float() const {
    const int magnitude = bits & ~kSign, field = magnitude / kOne, fraction = magnitude % kOne;
    const bool is_finite = magnitude < (HasInfinity ? kInfinity : kNan);
    const float x = !is_finite   ? (magnitude == kInfinity ? INFINITY : NAN)
                    : field == 0 ? std::ldexp(float(fraction), kLeastQuantum)
                                 : std::ldexp(float(kOne + fraction), kLeastQuantum + field - 1);
    return bits & kSign ? -x : x;
  }

 private:
  static constexpr int kOne = 1 << (Digits - 1), kSign = 1 << (kWidth - 1);
  static constexpr int kInfinity = kSign - kOne, kNan = kSign - 1;
  static constexpr int kLeastQuantum = format.min_exponent - Digits;
};
}  // namespace host_model

using half = host_model::ShortFloat<uint16_t, 11>;
using bfloat16_t = host_model::ShortFloat<uint16_t, 8>;
using fp8_e4m3fn_t = host_model::ShortFloat<uint8_t, 4, false>;
using fp8_e5m2_t = host_model::ShortFloat<uint8_t, 3>;

namespace host_model {
template <typename T, typename... Choices>
constexpr bool kOneOf = (std::is_same_v<T, Choices> || ...);
template <typename T>
constexpr bool kFloat = kOneOf<T, half, bfloat16_t, float>;
// No arithmetic takes these.
template <typename T>
constexpr bool kFloat8 = kOneOf<T, fp8_e4m3fn_t, fp8_e5m2_t>;
template <typename T>
constexpr bool kSigned = kOneOf<T, int8_t, int16_t, int32_t, int64_t>;
template <typename T>
constexpr bool kUnsigned = kOneOf<T, uint8_t, uint16_t, uint32_t, uint64_t>;
template <typename T>
constexpr bool kInteger = kSigned<T> || kUnsigned<T>;
template <typename T>
constexpr bool kNumber = kInteger<T> || kFloat<T>;

template <typename T>
constexpr Format FormatOf() {
  if constexpr (std::is_same_v<T, float>) return {24, -125, 128};
  else return T::format;
}

// Control bit 60. While it is set, half arithmetic and all casts saturate, whatever a trait says.
inline thread_local bool global_saturation = true;
}  // namespace host_model
