// Aligned loads and stores. A load has no mask and always reads its whole footprint.
#pragma once

#include <utility>

#include "modes.h"

namespace AscendC::Reg {
enum class MemType { VEC_STORE, VEC_LOAD, SCALAR_STORE, SCALAR_LOAD, VEC_ALL, SCALAR_ALL };

struct AddrReg {
  uint64_t bytes = 0;

  template <typename T>
  T* From(T* base) const {
    return reinterpret_cast<T*>(reinterpret_cast<uintptr_t>(base) + bytes);
  }
};

template <typename T>
AddrReg CreateAddrReg(uint16_t i0, uint32_t stride0, uint16_t i1 = 0, uint32_t stride1 = 0, uint16_t i2 = 0,
                      uint32_t stride2 = 0, uint16_t i3 = 0, uint32_t stride3 = 0) {
  return {sizeof(T) * (i0 * stride0 + i1 * stride1 + i2 * stride2 + i3 * stride3)};
}
}  // namespace AscendC::Reg

namespace host_model {
// Checks an access, and gives the mode with its element size filled in. The mode decides what moves, not T.
template <auto dist, int registers, typename Register, typename T>
Mode CheckedMode(const char* call, T* address) {
  constexpr Mode mode = ModeOf(dist);
  CheckNamed<T, Register>();
  static_assert(!HOST_MODEL_CHECK_MODE_SIZE || mode.Suits(sizeof(T)), "this mode is for elements of another size");
  static_assert((mode.pattern == Pattern::kTwoRegisters) == (registers == 2),
                "this mode takes another number of registers");
  static_assert(Register::REG_NUM == 1 || mode.pattern == Pattern::kCopy, "RegTraitNumTwo takes DIST_NORM only");
  RequireAligned(call, address, mode.Alignment());
  return {mode.pattern, mode.unit ? mode.unit : uint32_t{sizeof(T)}};
}

// The address to use now. POST_MODE_UPDATE moves the pointer afterwards; POST_MODE_NORMAL takes `step` as an offset.
template <AscendC::Reg::PostLiteral post, typename T>
T* Advance(T*& pointer, int64_t step) {
  T* const next = pointer + step;
  return post == AscendC::Reg::PostLiteral::POST_MODE_UPDATE ? std::exchange(pointer, next) : next;
}

template <typename Register, typename T>
void LoadElements(Register& reg, T* source) {
  SetLanes(reg, [&](uint32_t i) {
    Lane<T> value;
    CopyElement(&value, source + i);
    return value;
  });
}

inline void CopyUnit(void* to, uint32_t to_index, const void* from, uint32_t from_index, uint32_t unit) {
  std::memcpy(static_cast<uint8_t*>(to) + to_index * unit, static_cast<const uint8_t*>(from) + from_index * unit, unit);
}

inline bool AnyInBlock(const MaskReg& mask, uint32_t block, uint32_t size) {
  for (uint32_t i = 0; i < kBlockBytes; i += size) {
    if (mask.bits[block * kBlockBytes + i]) return true;
  }
  return false;
}
}  // namespace host_model

namespace AscendC::Reg {
template <typename T = DefaultType, LoadDist dist = LoadDist::DIST_NORM, typename Register>
void LoadAlign(Register& reg, T* source) {
  using namespace host_model;
  const Mode mode = CheckedMode<dist, 1, Register>("LoadAlign", source);
  if constexpr (Register::REG_NUM == 2) return LoadElements(reg, source);
  reg.Fill(0);
  for (uint32_t i = 0; i < kVectorBytes / mode.unit; ++i) {
    const int from = SourceOf(mode, i, kBlockBytes / mode.unit);
    if (from >= 0) CopyUnit(reg.bytes, i, source, from, mode.unit);
  }
}

template <typename T = DefaultType, LoadDist dist, typename Register>
void LoadAlign(Register& even, Register& odd, T* source) {
  using namespace host_model;
  const uint32_t unit = CheckedMode<dist, 2, Register>("LoadAlign", source).unit;
  for (uint32_t i = 0; i < 2 * kVectorBytes / unit; ++i) CopyUnit((i % 2 ? odd : even).bytes, i / 2, source, i, unit);
}

template <typename T = DefaultType, StoreDist dist = StoreDist::DIST_NORM, typename Register>
void StoreAlign(T* target, Register& reg, MaskReg& mask) {
  using namespace host_model;
  const Mode mode = CheckedMode<dist, 1, Register>("StoreAlign", target);
  if (mode.pattern == Pattern::kFirst) return CopyUnit(target, 0, reg.bytes, 0, mode.unit);
  if constexpr (Register::REG_NUM == 2) {
    for (uint32_t i = 0; i < Register::kLanes; ++i) {
      if (Active<Register>(mask, i)) target[i] = reg[i];
    }
  } else {
    for (uint32_t i = 0; i < kVectorBytes / mode.unit; i += mode.Spread()) {
      if (mask.bits[i * mode.unit]) CopyUnit(target, i / mode.Spread(), reg.bytes, i, mode.unit);
    }
  }
}

template <typename T = DefaultType, StoreDist dist, typename Register>
void StoreAlign(T* target, Register& even, Register& odd, MaskReg&) {
  using namespace host_model;
  const uint32_t unit = CheckedMode<dist, 2, Register>("StoreAlign", target).unit;
  for (uint32_t i = 0; i < 2 * kVectorBytes / unit; ++i) CopyUnit(target, i, (i % 2 ? odd : even).bytes, i / 2, unit);
}

// Blocks of 32 bytes that lie `stride` blocks apart. One with no active lane is not read, and gives zeros.
template <typename T = DefaultType, DataCopyMode, typename Register>
void LoadAlign(Register& reg, T* source, uint32_t stride, MaskReg& mask) {
  using namespace host_model;
  static_assert(sizeof(T) < 8, "DATA_BLOCK_COPY takes elements of up to 4 bytes");
  CheckedMode<LoadDist::DIST_NORM, 1, Register>("LoadAlign", source);
  reg.Fill(0);
  for (uint32_t block = 0; block < kVectorBytes / kBlockBytes; ++block) {
    if (AnyInBlock(mask, block, sizeof(T))) CopyUnit(reg.bytes, block, source, block * stride, kBlockBytes);
  }
}

template <typename T = DefaultType, DataCopyMode, typename Register>
void StoreAlign(T* target, Register& reg, uint32_t stride, MaskReg& mask) {
  using namespace host_model;
  static_assert(sizeof(T) < 8, "DATA_BLOCK_COPY takes elements of up to 4 bytes");
  CheckedMode<StoreDist::DIST_NORM, 1, Register>("StoreAlign", target);
  constexpr uint32_t lanes = kBlockBytes / sizeof(T);
  for (uint32_t i = 0; i < Register::kLanes; ++i) {
    if (Active<Register>(mask, i)) CopyUnit(target, i / lanes * stride * lanes + i % lanes, reg.bytes, i, sizeof(T));
  }
}

// In memory a mask is packed, eight bits a byte.
template <typename T, MaskDist dist = MaskDist::DIST_NORM>
void LoadAlign(MaskReg& mask, T* source) {
  host_model::RequireAligned("LoadAlign", source, dist == MaskDist::DIST_US ? 16 : 32);
  for (uint32_t i = 0; i < host_model::kVectorBytes; ++i) {
    const uint32_t bit = dist == MaskDist::DIST_US ? i / 2 : dist == MaskDist::DIST_DS ? 2 * i : i;
    mask.bits[i] = reinterpret_cast<const uint8_t*>(source)[bit / 8] >> bit % 8 & 1;
  }
}

template <typename T, MaskDist dist = MaskDist::DIST_NORM>
void StoreAlign(T* target, MaskReg& mask) {
  static_assert(dist != MaskDist::DIST_DS, "a mask is stored with DIST_NORM or DIST_PACK");
  constexpr uint32_t step = dist == MaskDist::DIST_PACK ? 2 : 1, count = host_model::kVectorBytes / step;
  host_model::RequireAligned("StoreAlign", target, count / 8);
  uint8_t packed[count / 8] = {};
  for (uint32_t i = 0; i < count; ++i) packed[i / 8] |= mask.bits[i * step] << i % 8;
  std::memcpy(static_cast<void*>(target), packed, sizeof packed);
}

// The same, at an offset held in an address register.

template <typename T = DefaultType, LoadDist dist = LoadDist::DIST_NORM, typename Register>
void LoadAlign(Register& reg, T* source, AddrReg offset) {
  host_model::CheckSingle<Register>();
  LoadAlign<T, dist>(reg, offset.From(source));
}

template <typename T = DefaultType, LoadDist dist, typename Register>
void LoadAlign(Register& even, Register& odd, T* source, AddrReg offset) {
  LoadAlign<T, dist>(even, odd, offset.From(source));
}

template <typename T, MaskDist dist = MaskDist::DIST_NORM>
void LoadAlign(MaskReg& mask, T* source, AddrReg offset) {
  LoadAlign<T, dist>(mask, offset.From(source));
}

template <typename T = DefaultType, StoreDist dist = StoreDist::DIST_NORM, typename Register>
void StoreAlign(T* target, Register& reg, AddrReg offset, MaskReg& mask) {
  host_model::CheckSingle<Register>();
  StoreAlign<T, dist>(offset.From(target), reg, mask);
}

template <typename T = DefaultType, StoreDist dist, typename Register>
void StoreAlign(T* target, Register& even, Register& odd, AddrReg offset, MaskReg& mask) {
  StoreAlign<T, dist>(offset.From(target), even, odd, mask);
}

template <typename T, MaskDist dist = MaskDist::DIST_NORM>
void StoreAlign(T* target, MaskReg& mask, AddrReg offset) {
  StoreAlign<T, dist>(offset.From(target), mask);
}

// The same, moving the pointer on: by elements, by blocks for DATA_BLOCK_COPY, and by bytes for a mask.

template <typename T = DefaultType, PostLiteral post, LoadDist dist = LoadDist::DIST_NORM, typename Register>
void LoadAlign(Register& reg, T*& source, int32_t step) {
  LoadAlign<T, dist>(reg, host_model::Advance<post>(source, step));
}

template <typename T = DefaultType, PostLiteral post, LoadDist dist, typename Register>
void LoadAlign(Register& even, Register& odd, T*& source, int32_t step) {
  LoadAlign<T, dist>(even, odd, host_model::Advance<post>(source, step));
}

template <typename T = DefaultType, DataCopyMode mode, PostLiteral post, typename Register>
void LoadAlign(Register& reg, T*& source, uint32_t stride, uint32_t blocks, MaskReg& mask) {
  LoadAlign<T, mode>(reg, host_model::Advance<post>(source, blocks * host_model::kBlockBytes / sizeof(T)), stride, mask);
}

template <typename T, PostLiteral post, MaskDist dist = MaskDist::DIST_NORM>
void LoadAlign(MaskReg& mask, T*& source, int32_t bytes) {
  LoadAlign<T, dist>(mask, host_model::Advance<post>(source, bytes / int32_t{sizeof(T)}));
}

template <typename T = DefaultType, PostLiteral post, StoreDist dist = StoreDist::DIST_NORM, typename Register>
void StoreAlign(T*& target, Register& reg, int32_t step, MaskReg& mask) {
  StoreAlign<T, dist>(host_model::Advance<post>(target, step), reg, mask);
}

template <typename T = DefaultType, DataCopyMode mode, PostLiteral post, typename Register>
void StoreAlign(T*& target, Register& reg, uint32_t stride, uint32_t blocks, MaskReg& mask) {
  StoreAlign<T, mode>(host_model::Advance<post>(target, blocks * host_model::kBlockBytes / sizeof(T)), reg, stride, mask);
}

template <typename T, PostLiteral post, MaskDist dist = MaskDist::DIST_NORM>
void StoreAlign(T*& target, MaskReg& mask, int32_t bytes) {
  StoreAlign<T, dist>(host_model::Advance<post>(target, bytes / int32_t{sizeof(T)}), mask);
}

// The host runs statements in order, so the model cannot see a missing barrier.
template <MemType before, MemType after>
void LocalMemBar() {
  constexpr auto is_all = [](MemType type) { return type >= MemType::VEC_ALL; };
  constexpr auto is_vector = [](MemType type) { return type <= MemType::VEC_LOAD || type == MemType::VEC_ALL; };
  constexpr auto is_load = [](MemType type) { return type == MemType::VEC_LOAD || type == MemType::SCALAR_LOAD; };
  static_assert(is_all(before) == is_all(after) && (is_vector(before) || is_vector(after)) &&
                    !(is_load(before) && is_load(after)),
                "there is no barrier between these accesses");
}
}  // namespace AscendC::Reg
