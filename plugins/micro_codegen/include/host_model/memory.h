// Loads and stores. A load has no mask and always reads its whole footprint.
#pragma once

#include <cstdio>
#include <cstdlib>

#include "registers.h"

namespace AscendC::Reg {
enum class LoadDist {
  DIST_NORM,
  DIST_BRC_B8, DIST_BRC_B16, DIST_BRC_B32,
  DIST_UNPACK_B8, DIST_UNPACK_B16, DIST_UNPACK_B32, DIST_UNPACK4_B8,
  DIST_US_B8, DIST_US_B16,
  DIST_DS_B8, DIST_DS_B16,
  DIST_BLK,
  DIST_E2B_B16, DIST_E2B_B32,
  DIST_DINTLV_B8, DIST_DINTLV_B16, DIST_DINTLV_B32,
};

enum class StoreDist {
  DIST_NORM,
  DIST_NORM_B8, DIST_NORM_B16, DIST_NORM_B32,
  DIST_FIRST_ELEMENT_B8, DIST_FIRST_ELEMENT_B16, DIST_FIRST_ELEMENT_B32,
  DIST_PACK_B16, DIST_PACK_B32, DIST_PACK_B64, DIST_PACK4_B32,
  DIST_INTLV_B8, DIST_INTLV_B16, DIST_INTLV_B32,
};

enum class MemType { VEC_STORE, VEC_LOAD };
}  // namespace AscendC::Reg

namespace host_model {
using AscendC::Reg::LoadDist;
using AscendC::Reg::StoreDist;

constexpr uint32_t kBlockBytes = 32;

enum class Move { kCopy, kFirst, kSpread2, kSpread4, kDouble, kHalve, kBlock, kToBlocks, kTwoRegisters };

// What a mode does, and the bytes of one element in memory; 0 stands for any.
struct Mode {
  Move move;
  uint32_t unit;

  constexpr bool Suits(uint32_t size) const { return unit ? unit == size : move == Move::kCopy || size < 8; }
  constexpr uint32_t Alignment() const {
    return move == Move::kFirst ? unit : move == Move::kToBlocks ? 8 * unit : kBlockBytes;
  }
  constexpr uint32_t Spread() const { return move == Move::kSpread4 ? 4 : move == Move::kSpread2 ? 2 : 1; }
};

constexpr Mode ModeOf(LoadDist dist) {
  switch (dist) {
    case LoadDist::DIST_BRC_B8: return {Move::kFirst, 1};
    case LoadDist::DIST_BRC_B16: return {Move::kFirst, 2};
    case LoadDist::DIST_BRC_B32: return {Move::kFirst, 4};
    case LoadDist::DIST_UNPACK_B8: return {Move::kSpread2, 1};
    case LoadDist::DIST_UNPACK_B16: return {Move::kSpread2, 2};
    case LoadDist::DIST_UNPACK_B32: return {Move::kSpread2, 4};
    case LoadDist::DIST_UNPACK4_B8: return {Move::kSpread4, 1};
    case LoadDist::DIST_US_B8: return {Move::kDouble, 1};
    case LoadDist::DIST_US_B16: return {Move::kDouble, 2};
    case LoadDist::DIST_DS_B8: return {Move::kHalve, 1};
    case LoadDist::DIST_DS_B16: return {Move::kHalve, 2};
    case LoadDist::DIST_BLK: return {Move::kBlock, 0};
    case LoadDist::DIST_E2B_B16: return {Move::kToBlocks, 2};
    case LoadDist::DIST_E2B_B32: return {Move::kToBlocks, 4};
    case LoadDist::DIST_DINTLV_B8: return {Move::kTwoRegisters, 1};
    case LoadDist::DIST_DINTLV_B16: return {Move::kTwoRegisters, 2};
    case LoadDist::DIST_DINTLV_B32: return {Move::kTwoRegisters, 4};
    default: return {Move::kCopy, 0};
  }
}

constexpr Mode ModeOf(StoreDist dist) {
  switch (dist) {
    case StoreDist::DIST_NORM_B8: return {Move::kCopy, 1};
    case StoreDist::DIST_NORM_B16: return {Move::kCopy, 2};
    case StoreDist::DIST_NORM_B32: return {Move::kCopy, 4};
    case StoreDist::DIST_FIRST_ELEMENT_B8: return {Move::kFirst, 1};
    case StoreDist::DIST_FIRST_ELEMENT_B16: return {Move::kFirst, 2};
    case StoreDist::DIST_FIRST_ELEMENT_B32: return {Move::kFirst, 4};
    case StoreDist::DIST_PACK_B16: return {Move::kSpread2, 1};
    case StoreDist::DIST_PACK_B32: return {Move::kSpread2, 2};
    case StoreDist::DIST_PACK_B64: return {Move::kSpread2, 4};
    case StoreDist::DIST_PACK4_B32: return {Move::kSpread4, 1};
    case StoreDist::DIST_INTLV_B8: return {Move::kTwoRegisters, 1};
    case StoreDist::DIST_INTLV_B16: return {Move::kTwoRegisters, 2};
    case StoreDist::DIST_INTLV_B32: return {Move::kTwoRegisters, 4};
    default: return {Move::kCopy, 0};
  }
}

[[noreturn]] inline void Fail(const char* call, const char* problem) {
  std::fprintf(stderr, "host model: %s: %s\n", call, problem);
  std::abort();
}

inline void RequireAligned(const char* call, const void* address, uint32_t alignment) {
  if (const unsigned past = reinterpret_cast<uintptr_t>(address) % alignment) {
    char problem[80];
    std::snprintf(problem, sizeof problem, "misaligned address, %u bytes past a multiple of %u", past, alignment);
    Fail(call, problem);
  }
}

template <typename Named, auto dist, int registers, typename T>
void CheckAccess(const char* call, const T* address) {
  constexpr Mode mode = ModeOf(dist);
  static_assert(kAgrees<Named, T>, "the dtype named is not the register's");
  static_assert(mode.Suits(sizeof(T)), "this mode is for elements of another size");
  static_assert((mode.move == Move::kTwoRegisters) == (registers == 2), "this mode takes another number of registers");
  RequireAligned(call, address, mode.Alignment());
}

// The element that a load puts in a lane, or -1 for a zero.
inline int SourceOf(Mode mode, uint32_t lane, uint32_t lanes_per_block) {
  switch (mode.move) {
    case Move::kFirst: return 0;
    case Move::kDouble: return lane / 2;
    case Move::kHalve: return lane * 2;
    case Move::kBlock: return lane % lanes_per_block;
    case Move::kToBlocks: return lane / lanes_per_block;
    default: return lane % mode.Spread() ? -1 : static_cast<int>(lane / mode.Spread());
  }
}

template <typename T>
void CopyElement(T* to, const void* from) {
  std::memcpy(static_cast<void*>(to), from, sizeof(T));
}
}  // namespace host_model

namespace AscendC::Reg {
template <typename Named = host_model::Deduced, LoadDist dist = LoadDist::DIST_NORM, typename T>
void LoadAlign(RegTensor<T>& reg, const T* source) {
  using namespace host_model;
  CheckAccess<Named, dist, 1>("LoadAlign", source);
  std::memset(reg.bytes, 0, kVectorBytes);
  for (uint32_t i = 0; i < kLanes<T>; ++i) {
    if (const int from = SourceOf(ModeOf(dist), i, kBlockBytes / sizeof(T)); from >= 0) {
      CopyElement(&reg.lanes[i], source + from);
    }
  }
}

template <typename Named, LoadDist dist, typename T>
void LoadAlign(RegTensor<T>& even, RegTensor<T>& odd, const T* source) {
  using namespace host_model;
  CheckAccess<Named, dist, 2>("LoadAlign", source);
  for (uint32_t i = 0; i < kLanes<T>; ++i) {
    CopyElement(&even.lanes[i], source + 2 * i);
    CopyElement(&odd.lanes[i], source + 2 * i + 1);
  }
}

template <typename Named = host_model::Deduced, StoreDist dist = StoreDist::DIST_NORM, typename T>
void StoreAlign(T* target, const RegTensor<T>& reg, const MaskReg& mask) {
  using namespace host_model;
  CheckAccess<Named, dist, 1>("StoreAlign", target);
  constexpr Mode mode = ModeOf(dist);
  if (mode.move == Move::kFirst) return CopyElement(target, reg.lanes);
  for (uint32_t i = 0; i < kLanes<T>; i += mode.Spread()) {
    if (mask.bits[i * sizeof(T)]) CopyElement(target + i / mode.Spread(), &reg.lanes[i]);
  }
}

template <typename Named, StoreDist dist, typename T>
void StoreAlign(T* target, const RegTensor<T>& even, const RegTensor<T>& odd, const MaskReg&) {
  using namespace host_model;
  CheckAccess<Named, dist, 2>("StoreAlign", target);
  for (uint32_t i = 0; i < kLanes<T>; ++i) {
    CopyElement(target + 2 * i, &even.lanes[i]);
    CopyElement(target + 2 * i + 1, &odd.lanes[i]);
  }
}

template <typename Named = host_model::Deduced, typename T>
void Load(RegTensor<T>& reg, const T* source) {
  static_assert(host_model::kAgrees<Named, T>, "the dtype named is not the register's");
  host_model::RequireAligned("Load", source, sizeof(T));
  std::memcpy(reg.bytes, source, host_model::kVectorBytes);
}

template <typename Named = host_model::Deduced, typename T>
void Store(T* target, const RegTensor<T>& reg, uint32_t count = host_model::kLanes<T>) {
  static_assert(host_model::kAgrees<Named, T>, "the dtype named is not the register's");
  host_model::RequireAligned("Store", target, sizeof(T));
  if (count > host_model::kLanes<T>) host_model::Fail("Store", "the count is more than a register holds");
  std::memcpy(static_cast<void*>(target), reg.bytes, count * sizeof(T));
}

// The older name of LoadAlign and of StoreAlign.
template <typename Named = host_model::Deduced, LoadDist dist = LoadDist::DIST_NORM, typename T, typename... Rest>
void DataCopy(RegTensor<T>& reg, Rest&&... rest) {
  LoadAlign<Named, dist>(reg, rest...);
}

template <typename Named = host_model::Deduced, StoreDist dist = StoreDist::DIST_NORM, typename T, typename... Rest>
void DataCopy(T* target, Rest&&... rest) {
  StoreAlign<Named, dist>(target, rest...);
}

// The host runs statements in order, so the model cannot see a missing barrier.
template <MemType, MemType>
void LocalMemBar() {}
}  // namespace AscendC::Reg
