// Lane-wise calls.
#pragma once

#include "arithmetic.h"
#include "precision.h"
#include "registers.h"

// Each macro defines a call from the dtypes T that it takes and the value of one lane.
// That value is in terms of the operands x and y, and of what the lane held before: old.
// It has a loop of its own, as a lambda for each call and dtype would take much longer to compile.
#define HOST_MODEL_BODY(Name, dtypes, merge, may_merge, y_value, value) \
  {                                                                     \
    using namespace host_model;                                         \
    using T = DtypeOf<Register>;                                        \
    CheckNamed<Named, Register>(), CheckMerge<merge, may_merge>();      \
    static_assert(dtypes, #Name " does not take this dtype");           \
    for (uint32_t i = 0; i < Register::kLanes; ++i) {                   \
      if (Active<Register>(mask, i)) {                                  \
        [[maybe_unused]] const Lane<T> old = result[i], x = a[i];       \
        [[maybe_unused]] const auto y = y_value;                        \
        result.Set(i, value);                                           \
      } else if constexpr (merge == MaskMergeMode::ZEROING) {           \
        result.Set(i, {});                                              \
      }                                                                 \
    }                                                                   \
  }
#define HOST_MODEL_UNARY(Name, dtypes, value)                                                              \
  template <typename Named = DefaultType, MaskMergeMode merge = MaskMergeMode::ZEROING, typename Register> \
  void Name(Register& result, Register& a, MaskReg& mask) HOST_MODEL_BODY(Name, dtypes, merge, false, x, value)
#define HOST_MODEL_BINARY(Name, dtypes, may_merge, value)                                                  \
  template <typename Named = DefaultType, MaskMergeMode merge = MaskMergeMode::ZEROING, typename Register> \
  void Name(Register& result, Register& a, Register& b, MaskReg& mask)                                     \
      HOST_MODEL_BODY(Name, dtypes, merge, may_merge, b[i], value)
// The scalar's dtype is S.
#define HOST_MODEL_WITH_SCALAR(Name, dtypes, value)                                                                    \
  template <typename Named = DefaultType, typename S, MaskMergeMode merge = MaskMergeMode::ZEROING, typename Register> \
  void Name(Register& result, Register& a, S scalar, MaskReg& mask)                                                    \
      HOST_MODEL_BODY(Name, dtypes, merge, false, static_cast<T>(scalar), value)
#define HOST_MODEL_SHIFT(Name, shifted)                                                                           \
  HOST_MODEL_WITH_SCALAR(Name##s, (kInteger<T> && kOneOf<S, int16_t>), shifted(x, scalar))                        \
  template <typename Named = DefaultType, typename = DefaultType, MaskMergeMode merge = MaskMergeMode::ZEROING,   \
            typename Register, typename Counts>                                                                   \
  void Name(Register& result, Register& a, Counts& counts, MaskReg& mask) HOST_MODEL_BODY(                        \
      Name, (kInteger<T> && kSigned<DtypeOf<Counts>> && Counts::kLanes == Register::kLanes), merge, false, counts[i], \
      shifted(x, y))
#define HOST_MODEL_FUNCTION(Name, function, ...)                                                        \
  template <typename Named = DefaultType, auto mode = MaskMergeMode::ZEROING, typename Register>        \
  void Name(Register& result, Register& a, MaskReg& mask) HOST_MODEL_BODY(                              \
      Name, kReal<T>, MaskMergeMode::ZEROING, false, x, Approximated(function, x, KeepsSubnormals<mode, T, __VA_ARGS__>()))

namespace host_model {
template <typename T>
constexpr bool kReal = kOneOf<T, half, float>;
template <typename T>
constexpr bool kDivisible = kReal<T> || (kInteger<T> && sizeof(T) > 1);
template <typename T>
constexpr bool kBits = kInteger<T> || kOneOf<T, bool>;
template <typename T>
constexpr bool kRealOrLong = kReal<T> || kOneOf<T, int64_t, uint64_t>;

template <typename Register>
MaskReg Compared(const Register& a, AscendC::CMPMODE mode, const Register& b, const MaskReg& mask) {
  return MaskWhere<Register::kLanes>([&](uint32_t i) { return Active<Register>(mask, i) && Holds(a[i], mode, b[i]); });
}
}  // namespace host_model

namespace AscendC::Reg {
HOST_MODEL_UNARY(Abs, (kSigned<T> || kReal<T>), Magnitude(x))
HOST_MODEL_UNARY(Neg, (kSigned<T> || kReal<T>), Negative(x))
HOST_MODEL_UNARY(Relu, (kReal<T> || kOneOf<T, int32_t, int64_t>), Larger(x, T(0)))
HOST_MODEL_UNARY(Not, (kInteger<T> || kReal<T>), Inverted(x))

HOST_MODEL_FUNCTION(Exp, std::exp, ExpSpecificMode)
HOST_MODEL_FUNCTION(Sqrt, std::sqrt, SqrtSpecificMode)
HOST_MODEL_FUNCTION(Ln, std::log, LnSpecificMode, LogSpecificMode)
HOST_MODEL_FUNCTION(Log, std::log, LnSpecificMode, LogSpecificMode)
HOST_MODEL_FUNCTION(Log2, std::log2, Log2SpecificMode)
HOST_MODEL_FUNCTION(Log10, std::log10, Log10SpecificMode)

HOST_MODEL_BINARY(Add, kNumber<T>, true, Plus(x, y))
HOST_MODEL_BINARY(Sub, kNumber<T>, false, Minus(x, y))
HOST_MODEL_BINARY(Max, kNumber<T>, true, Larger(x, y))
HOST_MODEL_BINARY(Min, kNumber<T>, true, Smaller(x, y))
HOST_MODEL_BINARY(Mul, (kNumber<T> && sizeof(T) > 1), false, Times(x, y))
HOST_MODEL_BINARY(And, kBits<T>, false, x & y)
HOST_MODEL_BINARY(Or, kBits<T>, false, x | y)
HOST_MODEL_BINARY(Xor, kBits<T>, false, x ^ y)
HOST_MODEL_BINARY(Prelu, kReal<T>, false, x > 0 ? x : Times(x, y))
HOST_MODEL_BINARY(AbsSub, (kReal<T> || kOneOf<T, int64_t>), false, Magnitude(Minus(x, y)))
HOST_MODEL_BINARY(MulAddDst, (kNumber<T> && sizeof(T) > 1), false, Fused(x, y, old))
HOST_MODEL_BINARY(MulDstAdd, kFloat<T>, false, Fused(old, x, y))

HOST_MODEL_WITH_SCALAR(Adds, (kNumber<T> && kNumber<S>), Plus(x, y))
HOST_MODEL_WITH_SCALAR(Maxs, (kNumber<T> && kNumber<S>), Larger(x, y))
HOST_MODEL_WITH_SCALAR(Mins, (kNumber<T> && kNumber<S>), Smaller(x, y))
HOST_MODEL_WITH_SCALAR(Muls, (kDivisible<T> && kDivisible<S>), Times(x, y))
HOST_MODEL_WITH_SCALAR(LeakyRelu, (kReal<T> && kReal<S>), x > 0 ? x : Times(x, y))
HOST_MODEL_WITH_SCALAR(Axpy, (kRealOrLong<T> && kRealOrLong<S>), Fused(x, y, old))

HOST_MODEL_SHIFT(ShiftLeft, ShiftedLeft)
HOST_MODEL_SHIFT(ShiftRight, ShiftedRight)

template <typename Named = DefaultType, auto mode = MaskMergeMode::ZEROING, typename Register>
void Div(Register& result, Register& a, Register& b, MaskReg& mask)
    HOST_MODEL_BODY(Div, kDivisible<T>, MaskMergeMode::ZEROING, false, b[i],
                    Quotient(x, y, KeepsSubnormals<mode, T, DivSpecificMode>()))

// Rounds to a whole number of the same dtype.
template <typename Named = DefaultType, RoundMode rounding = RoundMode::CAST_NONE,
          MaskMergeMode merge = MaskMergeMode::ZEROING, typename Register>
void Truncate(Register& result, Register& a, MaskReg& mask)
    HOST_MODEL_BODY(Truncate, kFloat<T>, merge, false, x, static_cast<T>(RoundToWhole(x, rounding)))

// Exp(a - b) in float. Of half operands it takes the even lanes, or the odd ones.
template <typename Named = DefaultType, typename NamedSource = DefaultType, RegLayout layout = RegLayout::ZERO,
          MaskMergeMode merge = MaskMergeMode::ZEROING, typename Register, typename Source>
void ExpSub(Register& result, Source& a, Source& b, MaskReg& mask) {
  using namespace host_model;
  CheckNamed<Named, Register>(), CheckNamed<NamedSource, Source>();
  static_assert(kOneOf<DtypeOf<Register>, float> && kReal<DtypeOf<Source>>, "ExpSub does not take this dtype");
  static_assert(layout == RegLayout::ZERO || layout == RegLayout::ONE, "ExpSub takes the layouts ZERO and ONE");
  SetActiveLanes<merge>(result, mask, [&](uint32_t i) {
    const uint32_t from = Source::kLanes == Register::kLanes ? i : 2 * i + static_cast<uint32_t>(layout);
    return Approximated(std::exp, Minus<float>(a[from], b[from]), false);
  });
}

// The low and the high word of each product.
template <typename Named = DefaultType, typename Register>
void Mull(Register& low, Register& high, Register& a, Register& b, MaskReg& mask) {
  using namespace host_model;
  CheckNamed<Named, Register>();
  static_assert(kOneOf<DtypeOf<Register>, int32_t, uint32_t>, "Mull does not take this dtype");
  const Register x = a, y = b;
  SetActiveLanes(low, mask, [&](uint32_t i) { return uint64_t(x[i]) * uint64_t(y[i]); });
  SetActiveLanes(high, mask, [&](uint32_t i) { return uint64_t(x[i]) * uint64_t(y[i]) >> 32; });
}

template <typename Named = DefaultType, CMPMODE mode = CMPMODE::EQ, typename Register>
void Compare(MaskReg& result, Register& a, Register& b, MaskReg& mask) {
  using namespace host_model;
  CheckNamed<Named, Register>();
  static_assert(kNumber<DtypeOf<Register>>, "Compare does not take this dtype; view a bool register as uint8_t");
  result = Compared(a, mode, b, mask);
}

template <typename Named = DefaultType, CMPMODE mode = CMPMODE::EQ, typename Register, typename S>
void Compares(MaskReg& result, Register& a, S scalar, MaskReg& mask) {
  Register b;
  for (uint32_t i = 0; i < Register::kLanes; ++i) b.Set(i, static_cast<host_model::DtypeOf<Register>>(scalar));
  Compare<Named, mode>(result, a, b, mask);
}

template <typename Named = DefaultType, typename Register>
void Select(Register& result, Register& a, Register& b, MaskReg& choice) {
  using namespace host_model;
  CheckNamed<Named, Register>();
  SetLanes(result, [&](uint32_t i) { return (Active<Register>(choice, i) ? a : b)[i]; });
}
}  // namespace AscendC::Reg

#undef HOST_MODEL_BINARY
#undef HOST_MODEL_BODY
#undef HOST_MODEL_FUNCTION
#undef HOST_MODEL_SHIFT
#undef HOST_MODEL_UNARY
#undef HOST_MODEL_WITH_SCALAR
