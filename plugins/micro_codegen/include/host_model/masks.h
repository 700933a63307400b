// Making and combining masks.
#pragma once

#include "registers.h"

namespace AscendC::Reg {
enum class MaskPattern { ALL, VL1, VL2, VL3, VL4, VL8, VL16, VL32, VL64, VL128, M3, M4, H, Q, ALLF };
}

namespace host_model {
using AscendC::Reg::MaskPattern;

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

template <typename T, const AscendC::Reg::RegTrait& trait>
constexpr uint32_t kMaskLanes = (sizeof(T) == 8 ? trait.REG_NUM : 1) * kVectorBytes / sizeof(T);

template <typename Predicate>
void SetBits(MaskReg& result, Predicate bit) {
  result = MaskWhere<kVectorBytes>(bit);
}
}  // namespace host_model

namespace AscendC::Reg {
template <typename T, MaskPattern pattern = MaskPattern::ALL, const RegTrait& trait = RegTraitNumOne>
MaskReg CreateMask() {
  constexpr uint32_t lanes = host_model::kMaskLanes<T, trait>;
  return host_model::MaskWhere<lanes>([](uint32_t i) { return host_model::InPattern(pattern, i, lanes); });
}

template <typename T, const RegTrait& trait = RegTraitNumOne>
MaskReg UpdateMask(uint32_t& remaining) {
  constexpr uint32_t lanes = host_model::kMaskLanes<T, trait>;
  const uint32_t count = remaining < lanes ? remaining : lanes;
  remaining -= count;
  return host_model::MaskWhere<lanes>([=](uint32_t i) { return i < count; });
}

inline void And(MaskReg& result, MaskReg& a, MaskReg& b, MaskReg& mask) {
  host_model::SetBits(result, [&](uint32_t i) { return mask.bits[i] && a.bits[i] && b.bits[i]; });
}

inline void Or(MaskReg& result, MaskReg& a, MaskReg& b, MaskReg& mask) {
  host_model::SetBits(result, [&](uint32_t i) { return mask.bits[i] && (a.bits[i] || b.bits[i]); });
}

inline void Xor(MaskReg& result, MaskReg& a, MaskReg& b, MaskReg& mask) {
  host_model::SetBits(result, [&](uint32_t i) { return mask.bits[i] && a.bits[i] != b.bits[i]; });
}

inline void Not(MaskReg& result, MaskReg& a, MaskReg& mask) { Xor(result, a, mask, mask); }

// Unlike the Move of a data register, it clears what is inactive.
inline void Move(MaskReg& result, MaskReg& a, MaskReg& mask) { And(result, a, a, mask); }
inline void Move(MaskReg& result, MaskReg& a) { result = a; }

inline void Select(MaskReg& result, MaskReg& a, MaskReg& b, MaskReg& choice) {
  host_model::SetBits(result, [&](uint32_t i) { return (choice.bits[i] ? a : b).bits[i]; });
}

template <HighLowPart part = HighLowPart::LOWEST>
void UnPack(MaskReg& result, MaskReg& source) {
  const uint32_t start = part == HighLowPart::HIGHEST ? host_model::kVectorBytes / 2 : 0;
  host_model::SetBits(result, [&](uint32_t i) { return i % 2 == 0 && source.bits[start + i / 2]; });
}

template <HighLowPart part = HighLowPart::LOWEST>
void Pack(MaskReg& result, MaskReg& source) {
  constexpr uint32_t count = host_model::kVectorBytes / 2;
  host_model::SetBits(result, [&](uint32_t i) {
    return (i >= count) == (part == HighLowPart::HIGHEST) && source.bits[i % count * 2];
  });
}
}  // namespace AscendC::Reg
