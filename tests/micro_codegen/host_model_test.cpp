// The host model against values worked out from the API's documentation.
#include <cassert>
#include <initializer_list>
#include <numeric>

#include "kernel_operator.h"

using namespace AscendC;
using namespace AscendC::MicroAPI;

template <typename T>
RegTensor<T> Of(std::initializer_list<double> values) {
  RegTensor<T> reg;
  Duplicate(reg, 0);
  int i = 0;
  for (double value : values) reg.lanes[i++] = static_cast<T>(value);
  return reg;
}

template <typename Lanes>
bool Starts(const Lanes& lanes, std::initializer_list<double> values) {
  int i = 0;
  for (double value : values) {
    if (static_cast<double>(lanes[i++]) != value) return false;
  }
  return true;
}

template <LoadDist dist, typename T = uint16_t>
RegTensor<T> Loaded(int skip = 0) {
  alignas(32) T memory[1024];
  std::iota(memory, memory + 1024, T(1));
  RegTensor<T> reg;
  LoadAlign<T, dist>(reg, memory + skip);
  return reg;
}

void Loads() {
  assert(Loaded<LoadDist::DIST_NORM>(16).lanes[127] == 144);
  assert(Loaded<LoadDist::DIST_BRC_B16>(3).lanes[127] == 4);
  assert(Starts(Loaded<LoadDist::DIST_UNPACK_B16>().lanes, {1, 0, 2, 0}));
  assert(Starts(Loaded<LoadDist::DIST_UNPACK4_B8, uint8_t>().lanes, {1, 0, 0, 0, 2}));
  assert(Starts(Loaded<LoadDist::DIST_US_B16>().lanes, {1, 1, 2, 2}));
  assert(Starts(Loaded<LoadDist::DIST_DS_B16>().lanes, {1, 3, 5}));
  assert(Loaded<LoadDist::DIST_BLK>().lanes[17] == 2);
  assert(Loaded<LoadDist::DIST_E2B_B16>(8).lanes[17] == 10);
}

void Stores() {
  alignas(32) uint16_t memory[256] = {9, 9, 9, 9};
  RegTensor<uint16_t> a = Of<uint16_t>({1, 2, 3, 4, 5}), b = Of<uint16_t>({6, 7});
  const MaskReg two = CreateMask<uint32_t, MaskPattern::VL2>(), none = CreateMask<uint8_t, MaskPattern::ALLF>();
  StoreAlign(memory, a, two);
  assert(Starts(memory, {1, 9, 3, 9}));
  StoreAlign<uint16_t, StoreDist::DIST_PACK_B32>(memory, a, two);
  assert(Starts(memory, {1, 3, 3, 9}));
  StoreAlign<uint16_t, StoreDist::DIST_FIRST_ELEMENT_B16>(memory + 1, b, none);
  assert(Starts(memory, {1, 6, 3, 9}));
  DataCopy<uint16_t, StoreDist::DIST_INTLV_B16>(memory, a, b, none);
  assert(Starts(memory, {1, 6, 2, 7}));
  DataCopy<uint16_t, LoadDist::DIST_DINTLV_B16>(b, a, memory);
  assert(Starts(a.lanes, {6, 7}) && Starts(b.lanes, {1, 2}));
  Store(memory + 1, a, 1);
  DataCopy(a, memory);
  assert(Starts(a.lanes, {1, 6, 2}));
}

void MasksAndLanes() {
  uint32_t remaining = 66;
  assert(UpdateMask<float>(remaining).bits[252] && remaining == 2);
  MaskReg mask = UpdateMask<float>(remaining);
  assert(Starts(mask.bits, {1, 0, 0, 0, 1, 0, 0, 0, 0}) && remaining == 0);
  MaskPack(mask, mask);
  assert(Starts(mask.bits, {1, 0, 1, 0, 0}));
  MaskUnPack(mask, mask);
  assert(Starts(mask.bits, {1, 0, 0, 0, 1}));
  assert(Starts(CreateMask<int8_t, MaskPattern::M3>().bits, {1, 0, 0, 1}));

  RegTensor<int16_t> wide, high;
  UnPack<int16_t, int8_t>(wide, Of<int8_t>({-1, 2}));
  assert(Starts(wide.lanes, {-1, 2}));
  RegTensor<uint8_t> narrow;
  Pack<uint8_t, int16_t, HighLowPart::HIGHEST>(narrow, wide);
  assert(narrow.lanes[0] == 0 && Starts(narrow.lanes + 128, {255, 2}));
  Interleave(wide, high, wide, Of<int16_t>({8, 9}));
  assert(Starts(wide.lanes, {-1, 8, 2, 9}));
}

void Arithmetic() {
  const MaskReg all = CreateMask<uint8_t>(), first = CreateMask<float, MaskPattern::VL1>();
  RegTensor<float> x = Of<float>({1, 2});
  Add<float, MaskMergeMode::MERGING>(x, x, x, first);
  assert(Starts(x.lanes, {2, 2}));
  Adds(x, x, 1, first);
  assert(Starts(x.lanes, {3, 0}));
  Div(x, Of<float>({1}), Of<float>({-5e-39}), all);
  assert(x.lanes[0] == -INFINITY);
  Min(x, Of<float>({0.0}), Of<float>({-0.0}), all);
  assert(std::signbit(x.lanes[0]));
  RegTensor<int8_t> small = Of<int8_t>({-128});
  Abs(small, small, all);
  assert(small.lanes[0] == -128);

  RegTensor<half> sum, big = Of<half>({60000});
  Add(sum, big, big, all);
  assert(sum.lanes[0] == 65504);
  SetCtrlSpr<60, 60>(0);
  Add(sum, big, big, all);
  assert(sum.lanes[0].bits == 0x7c00);
}

template <RegLayout layout, SatMode saturation, RoundMode rounding>
constexpr CastTrait kTrait = {layout, saturation, MaskMergeMode::ZEROING, rounding};

template <typename To, typename From, RegLayout layout, SatMode saturation, RoundMode rounding>
bool Casts(std::initializer_list<double> from, std::initializer_list<double> to) {
  RegTensor<To> result;
  Cast<To, From, kTrait<layout, saturation, rounding>>(result, Of<From>(from), CreateMask<From>());
  return Starts(result.lanes, to);
}

template <RoundMode mode>
bool Rounds(std::initializer_list<double> to) {
  return Casts<int32_t, float, RegLayout::UNKNOWN, SatMode::NO_SAT, mode>({2.5, -2.5, 3.5, -0.7}, to);
}

void Conversions() {
  using L = RegLayout;
  using S = SatMode;
  using R = RoundMode;
  assert(Rounds<R::CAST_RINT>({2, -2, 4, -1}) && Rounds<R::CAST_ROUND>({3, -3, 4, -1}));
  assert(Rounds<R::CAST_FLOOR>({2, -3, 3, -1}) && Rounds<R::CAST_CEIL>({3, -2, 4, 0}));
  assert(Rounds<R::CAST_TRUNC>({2, -2, 3, 0}));
  assert((Casts<uint8_t, half, L::ZERO, S::NO_SAT, R::CAST_TRUNC>({257, INFINITY, NAN}, {1, 0, 255, 0, 0})));
  assert((Casts<uint8_t, half, L::ONE, S::SAT, R::CAST_TRUNC>({257, -1}, {0, 255, 0, 0})));
  assert((Casts<half, float, L::ZERO, S::NO_SAT, R::CAST_ODD>({2048.5, 2051}, {2050, 0, 2050})));
  assert((Casts<half, float, L::ZERO, S::SAT, R::CAST_RINT>({1e9, NAN}, {65504, 0, 0})));
  assert((Casts<int32_t, int8_t, L::THREE, S::UNKNOWN, R::UNKNOWN>({1, 2, 3, -4}, {-4})));
  assert((Casts<uint32_t, int16_t, L::ZERO, S::UNKNOWN, R::UNKNOWN>({-5, 0, 6}, {0, 6})));
  assert(half(1).bits == 0x3c00 && half(6e-8).bits == 1 && bfloat16_t(-2.5).bits == 0xc020);
}

template <typename From, typename... To>
constexpr int kCastsFrom = (... + (host_model::FieldsOfCast<To, From>() != 0));
template <typename... T>
constexpr int kCasts = (... + kCastsFrom<T, T...>);
static_assert(kCasts<bool, int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t, int64_t, uint64_t, half, bfloat16_t,
                     float> == 37);

int main() {
  Loads();
  Stores();
  MasksAndLanes();
  Arithmetic();
  Conversions();
}
