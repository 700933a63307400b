// Data registers and mask registers.
//
// Calls take them as the vendor's do: by non-const reference, with their type as a last template parameter.
// A leading parameter `Named` is a dtype that the caller may spell out, and that must then be the register's.
#pragma once

#include "checks.h"
#include "numbers.h"

namespace host_model {
constexpr uint32_t kVectorBytes = 256;
constexpr uint32_t kBlockBytes = 32;

// A bool lane may hold junk, which only a byte can be trusted to carry.
template <typename T>
using Lane = std::conditional_t<std::is_same_v<T, bool>, uint8_t, T>;

template <typename T>
void CopyElement(T* to, const void* from) {
  std::memcpy(static_cast<void*>(to), from, sizeof(T));
}
}  // namespace host_model

namespace AscendC::Reg {
enum class MaskMergeMode { UNKNOWN, MERGING, ZEROING };
enum class HighLowPart { LOWEST, HIGHEST };
enum class PostLiteral { POST_MODE_NORMAL, POST_MODE_UPDATE };
enum class RegLayout { UNKNOWN = -1, ZERO, ONE, TWO, THREE };

// Stands for a dtype that the caller left out.
struct DefaultType {};

struct RegTrait {
  int REG_NUM = 1;
};
inline constexpr RegTrait RegTraitNumOne = {1};
// 64 lanes of 8 bytes, with the low words in reg[0] and the high words in reg[1].
inline constexpr RegTrait RegTraitNumTwo = {2};

template <typename T, const RegTrait& trait = RegTraitNumOne>
struct RegTensor {
  static_assert(host_model::kNumber<T> || host_model::kFloat8<T> || std::is_same_v<T, bool>,
                "a register cannot hold this dtype");
  static_assert(trait.REG_NUM == 1 || sizeof(T) == 8, "RegTraitNumTwo is for elements of 8 bytes");

  using ActualT = T;
  static constexpr int REG_NUM = trait.REG_NUM;
  static constexpr uint32_t kLanes = REG_NUM * host_model::kVectorBytes / sizeof(T);

  RegTensor() { Fill(host_model::kJunk); }

  void Fill(uint8_t byte) { std::memset(bytes, byte, sizeof bytes); }

  host_model::Lane<T> operator[](uint32_t i) const {
    if constexpr (REG_NUM == 2) return uint64_t{reg[1].words[i]} << 32 | reg[0].words[i];
    else return lanes[i];
  }

  void Set(uint32_t i, host_model::Lane<T> value) {
    if constexpr (REG_NUM == 2) reg[0].words[i] = value, reg[1].words[i] = uint64_t(value) >> 32;
    else lanes[i] = value;
  }

  struct Words {
    uint32_t words[host_model::kVectorBytes / 4];
  };
  union {
    Words reg[REG_NUM];
    uint8_t bytes[REG_NUM * host_model::kVectorBytes];
    host_model::Lane<T> lanes[kLanes];
  };
};

// One bit for each byte of a register. A lane is active if the bit of its first byte is set.
struct MaskReg {
  MaskReg() {
    for (uint32_t i = 0; i < host_model::kVectorBytes; ++i) bits[i] = HOST_MODEL_JUNK && i % 7 < 3;
  }

  bool bits[host_model::kVectorBytes];
};
}  // namespace AscendC::Reg

namespace AscendC {
namespace MicroAPI = Reg;
}

namespace host_model {
using AscendC::Reg::DefaultType, AscendC::Reg::MaskMergeMode, AscendC::Reg::MaskReg, AscendC::Reg::RegTensor;

template <typename Register>
using DtypeOf = typename Register::ActualT;

template <typename Named, typename Register>
constexpr void CheckNamed() {
  static_assert(kOneOf<Named, DefaultType, DtypeOf<Register>>, "the dtype named is not the register's");
}

template <typename Register>
constexpr void CheckSingle() {
  static_assert(Register::REG_NUM == 1, "this call does not take RegTraitNumTwo");
}

template <typename Register>
bool Active(const MaskReg& mask, uint32_t lane) {
  return mask.bits[lane * (kVectorBytes / Register::kLanes)];
}

template <uint32_t lanes, typename Predicate>
MaskReg MaskWhere(Predicate active) {
  MaskReg mask;
  std::memset(mask.bits, 0, sizeof mask.bits);
  for (uint32_t i = 0; i < lanes; ++i) mask.bits[i * (kVectorBytes / lanes)] = active(i);
  return mask;
}

// Every lane is worked out before any is written, so the result may be an operand.
template <typename Register, typename Function>
void SetLanes(Register& result, Function lane) {
  std::remove_const_t<Register> lanes;
  for (uint32_t i = 0; i < Register::kLanes; ++i) lanes.Set(i, lane(i));
  result = lanes;
}

template <MaskMergeMode merge, bool may_merge>
constexpr void CheckMerge() {
  static_assert(merge == MaskMergeMode::ZEROING || (merge == MaskMergeMode::MERGING && may_merge),
                "MERGING is only for Add, Max, Min, Duplicate, Move and Cast");
}

template <MaskMergeMode merge = MaskMergeMode::ZEROING, bool may_merge = false, typename Register, typename Function>
void SetActiveLanes(Register& result, const MaskReg& mask, Function lane) {
  CheckMerge<merge, may_merge>();
  Register lanes = result;
  if constexpr (merge == MaskMergeMode::ZEROING) lanes.Fill(0);
  for (uint32_t i = 0; i < Register::kLanes; ++i) {
    if (Active<Register>(mask, i)) lanes.Set(i, lane(i));
  }
  result = lanes;
}
}  // namespace host_model
