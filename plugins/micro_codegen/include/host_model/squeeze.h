// Keeping only the active lanes, and storing them end to end.
#pragma once

#include <optional>

#include "unaligned.h"

namespace AscendC {
enum class SpecialPurposeReg { AR };
}

namespace host_model {
// The register AR: the bytes that Squeeze has kept since it was cleared.
inline thread_local int64_t squeezed_bytes = 0;
// Those of the last Squeeze, until they are stored.
inline thread_local std::optional<uint32_t> unstored_bytes;
}  // namespace host_model

namespace AscendC {
template <SpecialPurposeReg>
int64_t GetSpr() {
  return host_model::squeezed_bytes;
}

template <SpecialPurposeReg>
void ClearSpr() {
  host_model::squeezed_bytes = 0;
  host_model::unstored_bytes.reset();
}
}  // namespace AscendC

namespace AscendC::Reg {
using AscendC::ClearSpr, AscendC::GetSpr;

enum class GatherMaskMode { NO_STORE_REG, STORE_REG };

// Moves the active lanes to the front, in order, and clears the rest.
template <typename Named = DefaultType, GatherMaskMode mode = GatherMaskMode::NO_STORE_REG, typename Register>
void Squeeze(Register& result, Register& source, MaskReg& mask) {
  using namespace host_model;
  using T = DtypeOf<Register>;
  CheckNamed<Named, Register>();
  static_assert(kOneOf<T, half, float> || (kInteger<T> && sizeof(T) < 8), "Squeeze does not take this dtype");
  Register kept;
  kept.Fill(0);
  uint32_t count = 0;
  for (uint32_t i = 0; i < Register::kLanes; ++i) {
    if (Active<Register>(mask, i)) kept.Set(count++, source[i]);
  }
  result = kept;
  if (mode == GatherMaskMode::STORE_REG) {
    if (HOST_MODEL_CHECK_ADDRESSES && unstored_bytes) Fail("Squeeze", "with STORE_REG, StoreUnAlign must follow each");
    unstored_bytes = count * sizeof(T);
    squeezed_bytes += *unstored_bytes;
  }
}

// Each lane counts the active lanes before it.
template <typename Named = DefaultType, typename Register>
void Unsqueeze(Register& result, MaskReg& mask) {
  using namespace host_model;
  using T = DtypeOf<Register>;
  CheckNamed<Named, Register>();
  static_assert(kInteger<T> && sizeof(T) < 8, "Unsqueeze does not take this dtype");
  uint32_t count = 0;
  SetLanes(result, [&](uint32_t i) { return std::exchange(count, count + Active<Register>(mask, i)); });
}

// Appends what the last Squeeze kept to what the earlier ones did, from `base` on.
template <typename T = DefaultType, PostLiteral post = PostLiteral::POST_MODE_UPDATE, typename Register>
void StoreUnAlign(T* base, Register& reg, UnalignReg& state) {
  using namespace host_model;
  CheckSingle<Register>();
  if (HOST_MODEL_CHECK_ADDRESSES && !unstored_bytes) Fail("StoreUnAlign", "call Squeeze with STORE_REG first");
  const uint32_t bytes = std::exchange(unstored_bytes, std::nullopt).value_or(0);
  T* target = base + (squeezed_bytes - bytes) / sizeof(T);
  StoreUnAlign<T, post>(target, reg, state, bytes / sizeof(T));
}

template <typename T>
void StoreUnAlignPost(T* base, UnalignReg& state) {
  T* end = base + host_model::squeezed_bytes / sizeof(T);
  StoreUnAlignPost(end, state, 0);
}
}  // namespace AscendC::Reg
