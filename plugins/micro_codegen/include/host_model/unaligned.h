// Loads and stores at any address. The hardware moves whole blocks of 32 bytes, and keeps a partial one in a register.
#pragma once

#include "aligned.h"

namespace AscendC::Reg {
struct UnalignReg {
  uintptr_t loaded_block = 0;
  // The bytes that a store has yet to write, and where they go.
  uint8_t pending[host_model::kBlockBytes];
  uint32_t pending_count = 0;
  uint8_t* pending_at = nullptr;
};
using UnalignRegForLoad = UnalignReg;
using UnalignRegForStore = UnalignReg;
}  // namespace AscendC::Reg

namespace host_model {
using AscendC::Reg::UnalignReg;

inline uintptr_t BlockOf(const void* address) { return reinterpret_cast<uintptr_t>(address) / kBlockBytes; }
inline uint32_t PastBlock(const void* address) { return reinterpret_cast<uintptr_t>(address) % kBlockBytes; }

// Leaves `state` ready for a load `step` elements on, if that is within what this one reads.
template <typename T, typename Register>
void LoadAnywhere(Register& reg, UnalignReg& state, T* source, uint32_t step) {
  CheckNamed<T, Register>();
  RequireAligned("LoadUnAlign", source, sizeof(T));
  if (HOST_MODEL_CHECK_ADDRESSES && PastBlock(source) && state.loaded_block != BlockOf(source)) {
    Fail("LoadUnAlign", "the address does not follow the last load; call LoadUnAlignPre for it");
  }
  LoadElements(reg, source);
  state.loaded_block = BlockOf(source + (step < Register::kLanes ? step : Register::kLanes));
}

inline void RequireContinued(const char* call, const UnalignReg& state, const void* target) {
  if (HOST_MODEL_CHECK_ADDRESSES && state.pending_count && state.pending_at + state.pending_count != target) {
    Fail(call, "the address does not follow the last store; call StoreUnAlignPost before moving on");
  }
}

inline void Flush(UnalignReg& state) {
  if (state.pending_count) std::memcpy(state.pending_at, state.pending, state.pending_count);
  state.pending_count = 0;
}

inline void StoreAnywhere(uint8_t* target, const void* source, uint32_t bytes, UnalignReg& state) {
  RequireContinued("StoreUnAlign", state, target);
  if (state.pending_at + state.pending_count != target) Flush(state);
  for (uint32_t i = 0; i < bytes; ++i) {
    if (!state.pending_count) state.pending_at = target + i;
    state.pending[state.pending_count++] = static_cast<const uint8_t*>(source)[i];
    if (!PastBlock(target + i + 1)) Flush(state);
  }
}
}  // namespace host_model

namespace AscendC::Reg {
template <typename T>
void LoadUnAlignPre(UnalignReg& state, T* source) {
  state.loaded_block = host_model::BlockOf(source);
}

template <typename T>
void LoadUnAlignPre(UnalignReg& state, T* source, AddrReg& offset) {
  LoadUnAlignPre(state, offset.From(source));
}

template <typename T = DefaultType, typename Register>
void LoadUnAlign(Register& reg, UnalignReg& state, T* source) {
  host_model::CheckSingle<Register>();
  host_model::LoadAnywhere(reg, state, source, Register::kLanes);
}

template <typename T = DefaultType, PostLiteral post = PostLiteral::POST_MODE_UPDATE, typename Register>
void LoadUnAlign(Register& reg, UnalignReg& state, T*& source, uint32_t step) {
  static_assert(post == PostLiteral::POST_MODE_UPDATE, "LoadUnAlign takes POST_MODE_UPDATE only");
  host_model::LoadAnywhere(reg, state, source, step);
  source += step;
}

template <typename T = DefaultType, typename Register>
void LoadUnAlign(Register& reg, UnalignReg& state, T*& source, AddrReg& offset, uint32_t /* unused */) {
  LoadUnAlign(reg, state, offset.From(source));
}

// The last partial block is written by the next store, or by StoreUnAlignPost.
template <typename T = DefaultType, PostLiteral post = PostLiteral::POST_MODE_UPDATE, typename Register>
void StoreUnAlign(T*& target, Register& reg, UnalignReg& state, uint32_t count) {
  using namespace host_model;
  CheckNamed<T, Register>();
  static_assert(post == PostLiteral::POST_MODE_UPDATE, "StoreUnAlign takes POST_MODE_UPDATE only");
  RequireAligned("StoreUnAlign", target, sizeof(T));
  if (count > Register::kLanes) Fail("StoreUnAlign", "the count is more than a register holds");
  Lane<T> elements[Register::kLanes];
  for (uint32_t i = 0; i < count; ++i) elements[i] = reg[i];
  StoreAnywhere(reinterpret_cast<uint8_t*>(target), elements, count * sizeof(T), state);
  target += count;
}

template <typename T, PostLiteral post = PostLiteral::POST_MODE_UPDATE>
void StoreUnAlignPost(T*& target, UnalignReg& state, int32_t step) {
  host_model::RequireContinued("StoreUnAlignPost", state, host_model::Advance<post>(target, step));
  host_model::Flush(state);
}

template <typename T = DefaultType, typename Register>
void Load(Register& reg, T* source) {
  UnalignReg state;
  LoadUnAlignPre(state, source);
  LoadUnAlign(reg, state, source);
}

template <typename T = DefaultType, typename Register>
void Store(T* target, Register& reg, uint32_t count = host_model::kVectorBytes / sizeof(T)) {
  UnalignReg state;
  StoreUnAlign(target, reg, state, count);
  StoreUnAlignPost(target, state, 0);
}
}  // namespace AscendC::Reg
