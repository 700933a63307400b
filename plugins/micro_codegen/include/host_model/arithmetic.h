// The value of one lane. Where the API's documentation is silent, it follows IEEE 754 and C.
#pragma once

#include "numbers.h"

namespace AscendC {
enum class CMPMODE { LT, GT, EQ, LE, GE, NE };
}

namespace host_model {
// Arithmetic is done in this type and rounded once. Unsigned, so that integer overflow wraps.
template <typename T>
using Wider = std::conditional_t<kFloat<T>, double, uint64_t>;

template <typename T>
T Narrowed(Wider<T> x) {
  if constexpr (std::is_same_v<T, half>) {
    if (global_saturation) return half::format.Saturate(half::format.Round(x, RoundMode::CAST_RINT));
  }
  return static_cast<T>(x);
}

template <typename T>
T Flushed(T x, bool keep_subnormals) {
  const bool flush = !keep_subnormals && std::fabs(double(x)) < FormatOf<T>().SmallestNormal();
  return flush ? T(std::copysign(0.0, double(x))) : x;
}

template <typename T>
T Plus(T a, T b) { return Narrowed<T>(Wider<T>(a) + Wider<T>(b)); }
template <typename T>
T Minus(T a, T b) { return Narrowed<T>(Wider<T>(a) - Wider<T>(b)); }
template <typename T>
T Times(T a, T b) { return Narrowed<T>(Wider<T>(a) * Wider<T>(b)); }
template <typename T>
T Negative(T a) { return Narrowed<T>(-Wider<T>(a)); }
template <typename T>
T Magnitude(T a) { return std::signbit(double(a)) ? Negative(a) : a; }

// a * b + c, rounded once.
template <typename T>
T Fused(T a, T b, T c) {
  const Wider<T> product = Wider<T>(a) * Wider<T>(b), addend = c;
  Wider<T> sum = product + addend;
  if constexpr (kFloat<T>) {
    // The product is exact. An inexact sum goes to its odd neighbour, so that rounding it again meets no false tie.
    const double lost = std::fabs(product) > std::fabs(addend) ? addend - (sum - product) : product - (sum - addend);
    uint64_t bits;
    std::memcpy(&bits, &sum, sizeof bits);
    if (std::isfinite(sum) && lost != 0 && bits % 2 == 0) sum = std::nextafter(sum, lost * INFINITY);
  }
  return Narrowed<T>(sum);
}

// With -0 below +0.
template <typename T>
bool Below(T a, T b) { return a < b || (a == b && std::signbit(double(a)) && !std::signbit(double(b))); }
template <typename T>
T Larger(T a, T b) { return std::isnan(double(b)) || Below(a, b) ? b : a; }
template <typename T>
T Smaller(T a, T b) { return std::isnan(double(b)) || Below(b, a) ? b : a; }

template <typename T>
T Quotient(T a, T b, bool keep_subnormals) {
  if constexpr (kFloat<T>) {
    const double x = Flushed(a, keep_subnormals), y = Flushed(b, keep_subnormals);
    return Flushed(Narrowed<T>(x / y), keep_subnormals);
  } else {
    if (b == 0) return T(-1);  // Undocumented; it must not trap on the host.
    return kSigned<T> && b == T(-1) ? Negative(a) : T(a / b);
  }
}

template <typename T>
T Approximated(double (*function)(double), T a, bool keep_subnormals) {
  return Flushed(Narrowed<T>(function(Flushed(a, keep_subnormals))), keep_subnormals);
}

template <typename T>
T Inverted(T a) {
  uint8_t* bytes = reinterpret_cast<uint8_t*>(&a);
  for (uint32_t i = 0; i < sizeof a; ++i) bytes[i] = ~bytes[i];
  return a;
}

// Unlike in C, a signed value keeps its sign bit. A negative count is undefined, and is taken as a large one.
template <typename T>
T ShiftedLeft(T a, uint64_t count) {
  if (count > 8 * sizeof(T)) return 0;
  const uint64_t sign = std::numeric_limits<T>::min(), shifted = count < 64 ? uint64_t(a) << count : 0;
  return (shifted & ~sign) | (a & sign);
}

template <typename T>
T ShiftedRight(T a, uint64_t count) {
  return count < 8 * sizeof(T) ? a >> count : -T(std::signbit(double(a)));
}

template <typename T>
bool Holds(T a, AscendC::CMPMODE mode, T b) {
  switch (mode) {
    case AscendC::CMPMODE::LT: return a < b;
    case AscendC::CMPMODE::GT: return a > b;
    case AscendC::CMPMODE::EQ: return a == b;
    case AscendC::CMPMODE::LE: return a <= b;
    case AscendC::CMPMODE::GE: return a >= b;
    default: return a != b;
  }
}
}  // namespace host_model
