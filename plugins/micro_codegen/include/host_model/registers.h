// Data registers, mask registers, and the making of masks.
#pragma once

#include "numbers.h"

namespace host_model {
constexpr uint32_t kVectorBytes = 256;
template <typename T>
constexpr uint32_t kLanes = kVectorBytes / sizeof(T);

// Stands for a leading template argument that the caller left out.
struct Deduced {};
template <typename Named, typename T>
constexpr bool kAgrees = kOneOf<Named, Deduced, T>;

// A bool lane may hold junk, which only a byte can be trusted to carry.
template <typename T>
using Lane = std::conditional_t<std::is_same_v<T, bool>, uint8_t, T>;
}  // namespace host_model

namespace AscendC {
constexpr uint32_t GetVecLen() { return host_model::kVectorBytes; }

namespace Reg {
enum class MaskMergeMode { UNKNOWN, MERGING, ZEROING };
enum class MaskPattern { ALL, VL1, VL2, VL3, VL4, VL8, VL16, VL32, VL64, VL128, M3, M4, H, Q, ALLF };
enum class HighLowPart { LOWEST, HIGHEST };

// Fresh registers hold junk, so that reading an unwritten one shows.
template <typename T>
struct RegTensor {
  static_assert(host_model::kNumber<T> || std::is_same_v<T, bool>, "a register cannot hold this dtype");

  RegTensor() { std::memset(bytes, 0xa5, sizeof bytes); }

  union {
    uint8_t bytes[host_model::kVectorBytes];
    host_model::Lane<T> lanes[host_model::kLanes<T>];
  };
};

// One bit for each byte of a register. A lane is active if the bit of its first byte is set.
struct MaskReg {
  MaskReg() {
    for (uint32_t i = 0; i < host_model::kVectorBytes; ++i) bits[i] = i % 7 < 3;
  }

  bool bits[host_model::kVectorBytes];
};
}  // namespace Reg
namespace MicroAPI = Reg;
}  // namespace AscendC

namespace host_model {
using AscendC::Reg::MaskMergeMode;
using AscendC::Reg::MaskPattern;
using AscendC::Reg::MaskReg;
using AscendC::Reg::RegTensor;

template <typename T, typename Predicate>
MaskReg MaskWhere(Predicate active) {
  MaskReg mask;
  std::memset(mask.bits, 0, sizeof mask.bits);
  for (uint32_t i = 0; i < kLanes<T>; ++i) mask.bits[i * sizeof(T)] = active(i);
  return mask;
}

inline bool InPattern(MaskPattern pattern, uint32_t lane, uint32_t lanes) {
  switch (pattern) {
    case MaskPattern::ALL: return true;
    case MaskPattern::VL1: return lane < 1;
    case MaskPattern::VL2: return lane < 2;
    case MaskPattern::VL3: return lane < 3;
    case MaskPattern::VL4: return lane < 4;
    case MaskPattern::VL8: return lane < 8;
    case MaskPattern::VL16: return lane < 16;
    case MaskPattern::VL32: return lane < 32;
    case MaskPattern::VL64: return lane < 64;
    case MaskPattern::VL128: return lane < 128;
    case MaskPattern::M3: return lane % 3 == 0;
    case MaskPattern::M4: return lane % 4 == 0;
    case MaskPattern::H: return lane < lanes / 2;
    case MaskPattern::Q: return lane < lanes / 4;
    default: return false;
  }
}
}  // namespace host_model

namespace AscendC::Reg {
template <typename T, MaskPattern pattern = MaskPattern::ALL>
MaskReg CreateMask() {
  return host_model::MaskWhere<T>([](uint32_t i) { return host_model::InPattern(pattern, i, host_model::kLanes<T>); });
}

template <typename T>
MaskReg UpdateMask(uint32_t& remaining) {
  const uint32_t count = remaining < host_model::kLanes<T> ? remaining : host_model::kLanes<T>;
  remaining -= count;
  return host_model::MaskWhere<T>([=](uint32_t i) { return i < count; });
}
}  // namespace AscendC::Reg
