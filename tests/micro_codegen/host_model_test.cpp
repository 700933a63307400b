// The host model against values worked out from the API's documentation.
#include <cassert>
#include <initializer_list>
#include <list>
#include <numeric>

#include "kernel_operator.h"

using namespace AscendC;
using namespace AscendC::MicroAPI;

// Calls take no temporaries, so these live until the program ends.
template <typename T>
RegTensor<T>& Of(std::initializer_list<double> values) {
  static std::list<RegTensor<T>> kept;
  RegTensor<T>& reg = kept.emplace_back();
  Duplicate(reg, 0);
  int i = 0;
  for (double value : values) reg.lanes[i++] = static_cast<T>(value);
  return reg;
}

MaskReg all = CreateMask<uint8_t>();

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
  MaskReg two = CreateMask<uint32_t, MaskPattern::VL2>(), none = CreateMask<uint8_t, MaskPattern::ALLF>();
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
  MaskReg first = CreateMask<float, MaskPattern::VL1>();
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
  assert((GetCtrlSpr<60, 60>() == 1));
  SetCtrlSpr<60, 60>(0);
  assert((GetCtrlSpr<60, 60>() == 0));
  Add(sum, big, big, all);
  assert(sum.lanes[0].bits == 0x7c00);
}

void Precision() {
  static constexpr DivSpecificMode subnormals = {MaskMergeMode::ZEROING, false, DivAlgo::PRECISION_1ULP_FTZ_FALSE};
  RegTensor<float> x;
  Div<float, &subnormals>(x, Of<float>({1}), Of<float>({-5e-39}), all);
  assert(x.lanes[0] == 1 / -5e-39f);
  Truncate<float, RoundMode::CAST_FLOOR>(x, Of<float>({-0.5, 2.5}), all);
  assert(Starts(x.lanes, {-1, 2}));

  x = Of<float>({-1});
  MulAddDst(x, Of<float>({1 + 0x1p-13}), Of<float>({1 - 0x1p-13}), all);
  assert(x.lanes[0] == -0x1p-26);
  // 1.5 * 1.0078125 lies halfway between two bfloat16 values, and only the tiny addend says which is nearer.
  RegTensor<bfloat16_t> y = Of<bfloat16_t>({1.5});
  MulDstAdd(y, Of<bfloat16_t>({1.0078125}), Of<bfloat16_t>({-1e-30}), all);
  assert(y.lanes[0] == 1.5078125);
  x = Of<float>({1});
  Axpy(x, Of<float>({2}), 3.f, all);
  assert(x.lanes[0] == 7);
  FusedExpSub<float, half, RegLayout::ONE>(x, Of<half>({9, 2}), Of<half>({0, 2}), all);
  assert(x.lanes[0] == 1);
}

void Integers() {
  RegTensor<int16_t> x;
  ShiftLefts(x, Of<int16_t>({-0x5556, 0x4001}), int16_t{1}, all);
  assert(Starts(x.lanes, {-0x2aac, 2}));
  ShiftRight(x, Of<int16_t>({-8, -8, 8}), Of<int16_t>({1, 17, 17}), all);
  assert(Starts(x.lanes, {-4, -1, 0}));
  RegTensor<int8_t> bytes;
  Arange(bytes, 126);
  assert(Starts(bytes.lanes, {126, 127, -128}));
  Arange<int16_t, IndexOrder::DECREASE_ORDER>(x, 5);
  assert(x.lanes[0] == 132 && x.lanes[127] == 5);
  MaskReg first = CreateMask<int16_t, MaskPattern::VL1>();
  Copy(x, Of<int16_t>({7, 8}), first);
  assert(Starts(x.lanes, {7, 131}));
  RegTensor<int32_t> low, high;
  Mull(low, high, Of<int32_t>({-0x10001}), Of<int32_t>({0x10000}), all);
  assert(low.lanes[0] == -0x10000 && high.lanes[0] == -2);
  DeInterleave(low, high, Of<int32_t>({1, 2, 3}), Of<int32_t>({4, 5}));
  assert(Starts(low.lanes, {1, 3}) && low.lanes[32] == 4 && high.lanes[32] == 5);
}

void Reductions() {
  MaskReg three = CreateMask<float, MaskPattern::VL3>(), none = CreateMask<float, MaskPattern::ALLF>();
  RegTensor<float> x;
  ReduceSum(x, Of<float>({0x1p24, 0, 1, 1}), all);  // From left to right, each 1 would be lost.
  assert(x.lanes[0] == 0x1p24 + 2 && x.lanes[1] != 0);
  ReduceMax(x, Of<float>({-5, -2, -2, 9}), three);
  assert(x.lanes[0] == -2 && x.reg[0].words[1] == 1);
  Reduce<ReduceType::MIN>(x, Of<float>({1, -2, NAN, NAN}), all);
  assert(std::isnan(x.lanes[0]) && x.reg[0].words[1] == 2);
  ReduceMax(x, x, none);
  assert(x.lanes[0] == -INFINITY);
  RegTensor<int32_t> sum;
  ReduceSum(sum, Of<int16_t>({30000, 30000}), all);
  assert(sum.lanes[0] == 60000);
  ReduceMaxWithDataBlock(x, Of<float>({1, 2, 0, 0, 0, 0, 0, 0, 5}), all);
  assert(Starts(x.lanes, {2, 5, 0}));
  PairReduceSum(x, Of<float>({1, 2, 3, 4}), three);
  assert(Starts(x.lanes, {3, 3, 0}));
}

void Addressing() {
  alignas(32) int32_t memory[256], copy[256] = {};
  std::iota(memory, memory + 256, 0);
  RegTensor<int32_t> x;
  LoadAlign(x, memory, CreateAddrReg<int32_t>(2, 16, 1, 8));
  assert(x.lanes[0] == 40);
  int32_t *from = memory + 1, *to = copy;
  DataCopy<int32_t, PostLiteral::POST_MODE_UPDATE, LoadDist::DIST_BRC_B32>(x, from, 3);
  DataCopy<int32_t, PostLiteral::POST_MODE_UPDATE>(to, x, 8, all);
  assert(from == memory + 4 && to == copy + 8 && copy[0] == 1 && copy[63] == 1);
  LoadAlign<int32_t, DataCopyMode::DATA_BLOCK_COPY>(x, memory, 3, all);
  assert(x.lanes[9] == 25);
  StoreAlign<int32_t, DataCopyMode::DATA_BLOCK_COPY>(copy, x, 2, all);
  assert(copy[17] == 25 && copy[9] == 1);

  MaskReg two = CreateMask<int32_t, MaskPattern::VL2>(), mask;
  DataCopyGather(x, memory, Of<uint32_t>({200, 3, 1e9}), two);
  assert(Starts(x.lanes, {200, 3, 0}));
  Scatter(copy, x, Of<uint32_t>({250, 251, 1e9}), two);
  assert(Starts(copy + 250, {200, 3, 0}));
  Gather(x, x, Of<uint32_t>({1, 64}));
  assert(Starts(x.lanes, {3, 200}));
  StoreAlign(copy, two);
  LoadAlign<int32_t, MaskDist::DIST_US>(mask, copy);
  assert(copy[0] == 0x11 && Starts(mask.bits, {1, 1, 0, 0, 0, 0, 0, 0, 1, 1, 0}));
}

void Unaligned() {
  alignas(32) int32_t memory[256], copy[32] = {};
  std::iota(memory, memory + 256, 0);
  int32_t *from = memory + 3, *to = copy + 1;
  RegTensor<int32_t> x;
  UnalignRegForLoad load;
  UnalignRegForStore store;
  DataCopyUnAlignPre(load, from);
  for (int row = 0; row < 2; ++row) {
    DataCopyUnAlign(x, load, from, 10);
    DataCopyUnAlign(to, x, store, 5);
  }
  assert(Starts(copy, {0, 3, 4, 5, 6, 7, 13, 14, 0}));
  DataCopyUnAlignPost(to, store, 0);
  assert(Starts(copy + 8, {15, 16, 17, 0}) && to == copy + 11);
}

void Squeezing() {
  alignas(32) int32_t kept[16] = {};
  RegTensor<int32_t> x;
  MaskReg positive;
  UnalignReg store;
  ClearSpr<SpecialPurposeReg::AR>();
  for (auto& row : {&Of<int32_t>({1, -2, 3}), &Of<int32_t>({-4}), &Of<int32_t>({-5, 6, 7})}) {
    Compares<int32_t, CMPMODE::GT>(positive, *row, 0, all);
    GatherMask<int32_t, GatherMaskMode::STORE_REG>(x, *row, positive);
    DataCopyUnAlign(kept + 6, x, store);
  }
  assert(Starts(x.lanes, {6, 7, 0}) && Starts(kept + 5, {0, 1, 3, 0}));
  StoreUnAlignPost(kept + 6, store);
  assert(Starts(kept + 5, {0, 1, 3, 6, 7, 0}) && GetSpr<SpecialPurposeReg::AR>() == 16);
  Unsqueeze(x, positive);
  assert(Starts(x.lanes, {0, 0, 1, 2, 2}));
}

void Counting() {
  MaskReg four = CreateMask<uint8_t, MaskPattern::VL4>();
  RegTensor<uint8_t> bytes = Of<uint8_t>({1, 129, 1, 130, 1});
  RegTensor<uint16_t> low = Of<uint16_t>({10}), high = Of<uint16_t>({});
  Histograms<uint8_t, uint16_t, HistogramsBinType::BIN0, HistogramsType::FREQUENCY>(low, bytes, four);
  Histograms<uint8_t, uint16_t, HistogramsBinType::BIN1, HistogramsType::ACCUMULATE>(high, bytes, four);
  assert(Starts(low.lanes, {10, 2, 0}) && Starts(high.lanes, {2, 3, 4, 4}));
}

void TwoRegisters() {
  alignas(32) int64_t memory[64] = {-1, 0xffffffff};
  memory[63] = 5;
  RegTensor<int64_t, RegTraitNumTwo> x;
  uint32_t count = 100;
  MaskReg mask = UpdateMask<int64_t, RegTraitNumTwo>(count);
  LoadAlign(x, memory);
  Adds(x, x, 1, mask);
  StoreAlign(memory, x, mask);
  assert(count == 36 && memory[1] == 0x100000000 && memory[63] == 6);
  assert(Starts(((RegTensor<uint32_t>&)x.reg[1]).lanes, {0, 1}));
}

template <RegLayout layout, SatMode saturation, RoundMode rounding>
constexpr CastTrait kTrait = {layout, saturation, MaskMergeMode::ZEROING, rounding};

template <typename To, typename From, RegLayout layout, SatMode saturation, RoundMode rounding>
bool Casts(std::initializer_list<double> from, std::initializer_list<double> to) {
  RegTensor<To> result;
  Cast<To, From, kTrait<layout, saturation, rounding>>(result, Of<From>(from), all);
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
  assert((Casts<half, float, L::ZERO, S::NO_SAT, R::CAST_NONE>({2051}, {2052})));
  assert((Casts<float, int32_t, L::ONE, S::SAT, R::CAST_RINT>({1, 2}, {1, 2})));  // It uses only the rounding.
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
  Precision();
  Integers();
  Reductions();
  Addressing();
  Unaligned();
  Squeezing();
  Counting();
  TwoRegisters();
  Conversions();
}
