// Lane-wise operations. Where the API's documentation is silent, they follow IEEE 754 and C.
#pragma once

#include "registers.h"

namespace AscendC {
enum class CMPMODE { LT, GT, EQ, LE, GE, NE };

namespace Reg {
struct DivSpecificMode {
  MaskMergeMode merge = MaskMergeMode::ZEROING;
  bool precise = false;
};
}  // namespace Reg
}  // namespace AscendC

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
T Flushed(T x) {
  return std::fabs(double(x)) < FormatOf<T>().SmallestNormal() ? T(std::copysign(0.0, double(x))) : x;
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

// With -0 below +0.
template <typename T>
bool Below(T a, T b) { return a < b || (a == b && std::signbit(double(a))); }
template <typename T>
T Larger(T a, T b) { return std::isnan(double(b)) || Below(a, b) ? b : a; }
template <typename T>
T Smaller(T a, T b) { return std::isnan(double(b)) || Below(b, a) ? b : a; }

template <typename T>
T Quotient(T a, T b) {
  if constexpr (kFloat<T>) {
    return Flushed(Narrowed<T>(double(Flushed(a)) / double(Flushed(b))));
  } else {
    if (b == 0) return T(-1);  // Undocumented; it must not trap on the host.
    return kSigned<T> && b == T(-1) ? Negative(a) : T(a / b);
  }
}

template <typename T>
T Approximated(double (*function)(double), T a) { return Flushed(Narrowed<T>(function(Flushed(a)))); }

template <typename T>
T Inverted(T a) {
  if constexpr (kInteger<T>) return ~a;
  uint8_t* bytes = reinterpret_cast<uint8_t*>(&a);
  for (uint32_t i = 0; i < sizeof a; ++i) bytes[i] = ~bytes[i];
  return a;
}

template <AscendC::CMPMODE mode, typename T>
bool Holds(T a, T b) {
  switch (mode) {
    case AscendC::CMPMODE::LT: return a < b;
    case AscendC::CMPMODE::GT: return a > b;
    case AscendC::CMPMODE::EQ: return a == b;
    case AscendC::CMPMODE::LE: return a <= b;
    case AscendC::CMPMODE::GE: return a >= b;
    default: return a != b;
  }
}

// Lane i of the result depends on lane i alone, so the result may be an operand.
template <typename Named, MaskMergeMode merge, bool may_merge, typename T, typename Function>
void ForActiveLanes(RegTensor<T>& result, const MaskReg& mask, Function lane) {
  static_assert(kAgrees<Named, T>, "the dtype named is not the register's");
  static_assert(merge == MaskMergeMode::ZEROING || (merge == MaskMergeMode::MERGING && may_merge),
                "MERGING is only for Add, Max, Min and Duplicate");
  for (uint32_t i = 0; i < kLanes<T>; ++i) {
    if (mask.bits[i * sizeof(T)]) result.lanes[i] = lane(i);
    else if (merge == MaskMergeMode::ZEROING) std::memset(result.bytes + i * sizeof(T), 0, sizeof(T));
  }
}
}  // namespace host_model

// Each macro defines one API call from the dtypes that it takes and the value of one lane, in terms of x and y.
#define HOST_MODEL_CALL(Name, dtypes, may_merge, value, second, y_value)                       \
  void Name(RegTensor<T>& result, const RegTensor<T>& a, second const MaskReg& mask) {         \
    using namespace host_model;                                                                \
    static_assert(dtypes, #Name " does not take this dtype");                                  \
    ForActiveLanes<Named, merge, may_merge>(result, mask, [&](uint32_t i) -> Lane<T> {         \
      [[maybe_unused]] const Lane<T> x = a.lanes[i], y = y_value;                              \
      return value;                                                                            \
    });                                                                                        \
  }
#define HOST_MODEL_AND ,
#define HOST_MODEL_UNARY(Name, dtypes, value)                                                             \
  template <typename Named = host_model::Deduced, MaskMergeMode merge = MaskMergeMode::ZEROING, typename T> \
  HOST_MODEL_CALL(Name, dtypes, false, value, , x)
#define HOST_MODEL_BINARY(Name, dtypes, may_merge, value)                                                 \
  template <typename Named = host_model::Deduced, MaskMergeMode merge = MaskMergeMode::ZEROING, typename T> \
  HOST_MODEL_CALL(Name, dtypes, may_merge, value, const RegTensor<T>& b HOST_MODEL_AND, b.lanes[i])
#define HOST_MODEL_WITH_SCALAR(Name, dtypes, value)                                                                  \
  template <typename Named = host_model::Deduced, typename Scalar, MaskMergeMode merge = MaskMergeMode::ZEROING, \
            typename T>                                                                                              \
  HOST_MODEL_CALL(Name, dtypes, false, value, Scalar scalar HOST_MODEL_AND, static_cast<T>(scalar))
#define HOST_MODEL_BITWISE(Name, sign)                                                                      \
  HOST_MODEL_BINARY(Name, (kInteger<T> || kOneOf<T, bool>), false, x sign y)                                \
  inline void Name(MaskReg& result, const MaskReg& a, const MaskReg& b, const MaskReg& mask) {              \
    result = host_model::MaskWhere<uint8_t>([&](uint32_t i) { return mask.bits[i] && (a.bits[i] sign b.bits[i]); }); \
  }

namespace AscendC::Reg {
HOST_MODEL_UNARY(Abs, (kSigned<T> || kOneOf<T, half, float>), Magnitude(x))
HOST_MODEL_UNARY(Neg, (kSigned<T> || kOneOf<T, half, float>), Negative(x))
HOST_MODEL_UNARY(Relu, (kOneOf<T, half, float, int32_t, int64_t>), Larger(x, T(0)))
HOST_MODEL_UNARY(Exp, (kOneOf<T, half, float>), Approximated(std::exp, x))
HOST_MODEL_UNARY(Ln, (kOneOf<T, half, float>), Approximated(std::log, x))
HOST_MODEL_UNARY(Sqrt, (kOneOf<T, half, float>), Approximated(std::sqrt, x))
HOST_MODEL_UNARY(Not, (kInteger<T> || kOneOf<T, half, float>), Inverted(x))

HOST_MODEL_BINARY(Add, kNumber<T>, true, Plus(x, y))
HOST_MODEL_BINARY(Sub, kNumber<T>, false, Minus(x, y))
HOST_MODEL_BINARY(Max, kNumber<T>, true, Larger(x, y))
HOST_MODEL_BINARY(Min, kNumber<T>, true, Smaller(x, y))
HOST_MODEL_BINARY(Mul, (kNumber<T> && sizeof(T) > 1), false, Times(x, y))
HOST_MODEL_BINARY(Div, (kNumber<T> && sizeof(T) > 1 && !kOneOf<T, bfloat16_t>), false, Quotient(x, y))

HOST_MODEL_WITH_SCALAR(Adds, kNumber<T>, Plus(x, y))
HOST_MODEL_WITH_SCALAR(Maxs, kNumber<T>, Larger(x, y))
HOST_MODEL_WITH_SCALAR(Mins, kNumber<T>, Smaller(x, y))
HOST_MODEL_WITH_SCALAR(Muls, (kNumber<T> && sizeof(T) > 1 && !kOneOf<T, bfloat16_t>), Times(x, y))
HOST_MODEL_WITH_SCALAR(LeakyRelu, (kOneOf<T, half, float>), x > 0 ? x : Times(x, y))

HOST_MODEL_BITWISE(And, &)
HOST_MODEL_BITWISE(Or, |)
HOST_MODEL_BITWISE(Xor, ^)

inline void Not(MaskReg& result, const MaskReg& a, const MaskReg& mask) { Xor(result, a, mask, mask); }

// The model divides exactly in either mode.
template <typename Named, const DivSpecificMode* mode, typename T>
void Div(RegTensor<T>& result, const RegTensor<T>& a, const RegTensor<T>& b, const MaskReg& mask) {
  static_assert(!mode->precise || std::is_same_v<T, float>, "precise division is for float only");
  Div<Named, mode->merge>(result, a, b, mask);
}

template <typename Named = host_model::Deduced, MaskMergeMode merge = MaskMergeMode::ZEROING, typename Scalar,
          typename T>
void Duplicate(RegTensor<T>& result, Scalar scalar, const MaskReg& mask = CreateMask<T>()) {
  host_model::Lane<T> value;
  if constexpr (std::is_same_v<Scalar, RegTensor<T>>) value = scalar.lanes[0];
  else value = static_cast<T>(scalar);
  host_model::ForActiveLanes<Named, merge, true>(result, mask, [=](uint32_t) { return value; });
}

template <typename Named = host_model::Deduced, CMPMODE mode = CMPMODE::EQ, typename T>
void Compare(MaskReg& result, const RegTensor<T>& a, const RegTensor<T>& b, const MaskReg& mask) {
  using namespace host_model;
  static_assert(kAgrees<Named, T>, "the dtype named is not the register's");
  static_assert(kNumber<T>, "Compare does not take this dtype; view a bool register as uint8_t");
  result = MaskWhere<T>([&](uint32_t i) { return mask.bits[i * sizeof(T)] && Holds<mode>(a.lanes[i], b.lanes[i]); });
}

template <typename Named = host_model::Deduced, CMPMODE mode = CMPMODE::EQ, typename T, typename Scalar>
void Compares(MaskReg& result, const RegTensor<T>& a, Scalar scalar, const MaskReg& mask) {
  RegTensor<T> b;
  Duplicate(b, static_cast<T>(scalar));
  Compare<Named, mode>(result, a, b, mask);
}

template <typename Named = host_model::Deduced, CMPMODE mode = CMPMODE::EQ, typename T, typename Scalar>
void CompareScalar(MaskReg& result, const RegTensor<T>& a, Scalar scalar, const MaskReg& mask) {
  Compares<Named, mode>(result, a, scalar, mask);
}

template <typename Named = host_model::Deduced, typename T>
void Select(RegTensor<T>& result, const RegTensor<T>& a, const RegTensor<T>& b, const MaskReg& choice) {
  using namespace host_model;
  static_assert(kAgrees<Named, T>, "the dtype named is not the register's");
  for (uint32_t i = 0; i < kLanes<T>; ++i) result.lanes[i] = (choice.bits[i * sizeof(T)] ? a : b).lanes[i];
}
}  // namespace AscendC::Reg

#undef HOST_MODEL_AND
#undef HOST_MODEL_BINARY
#undef HOST_MODEL_BITWISE
#undef HOST_MODEL_CALL
#undef HOST_MODEL_UNARY
#undef HOST_MODEL_WITH_SCALAR
