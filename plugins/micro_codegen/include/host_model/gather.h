// Reading and writing by a register of indexes, which count elements.
#pragma once

#include "registers.h"

namespace host_model {
template <typename Element, typename Register, typename Indexes>
constexpr void CheckIndexes() {
  using I = DtypeOf<Indexes>;
  static_assert(sizeof(Element) <= 2 ? kOneOf<I, uint16_t> : kOneOf<I, uint32_t> || (sizeof(Element) == 8 && kOneOf<I, uint64_t>),
                "indexes are uint16_t for elements of 1 or 2 bytes, uint32_t for 4, and uint32_t or uint64_t for 8");
  static_assert(Register::REG_NUM == 1 || Indexes::kLanes == Register::kLanes, "there are too few indexes");
}
}  // namespace host_model

namespace AscendC::Reg {
// Bytes are zero-extended to 16 bits.
template <typename Named = DefaultType, typename T, typename NamedIndex = DefaultType, typename Register,
          typename Indexes>
void Gather(Register& result, T* base, Indexes& indexes, MaskReg& mask) {
  using namespace host_model;
  using Value = DtypeOf<Register>;
  CheckNamed<Named, Register>(), CheckNamed<NamedIndex, Indexes>(), CheckIndexes<T, Register, Indexes>();
  static_assert(sizeof(Value) == (sizeof(T) == 1 ? 2 : sizeof(T)), "Gather keeps the size, but reads bytes into 16 bits");
  RequireAligned("Gather", base, kBlockBytes);
  SetActiveLanes(result, mask, [&](uint32_t i) {
    Value value{};
    std::memcpy(static_cast<void*>(&value), base + indexes[i], sizeof(T));
    return value;
  });
}

// An index beyond the register wraps around.
template <typename Named = DefaultType, typename NamedIndex = DefaultType, typename Register, typename Indexes>
void Gather(Register& result, Register& source, Indexes& indexes) {
  using namespace host_model;
  CheckNamed<Named, Register>(), CheckNamed<NamedIndex, Indexes>();
  static_assert(kUnsigned<DtypeOf<Indexes>> && sizeof(DtypeOf<Indexes>) < 8 && Indexes::kLanes == Register::kLanes,
                "indexes are unsigned, and of the elements' size, which is at most 4 bytes");
  SetLanes(result, [&](uint32_t i) { return source[indexes[i] % Register::kLanes]; });
}

// Of bytes, it writes those in even lanes.
template <typename T = DefaultType, typename NamedIndex = DefaultType, typename Register, typename Indexes>
void Scatter(T* base, Register& source, Indexes& indexes, MaskReg& mask) {
  using namespace host_model;
  CheckNamed<T, Register>(), CheckNamed<NamedIndex, Indexes>(), CheckIndexes<T, Register, Indexes>();
  RequireAligned("Scatter", base, kBlockBytes);
  constexpr uint32_t step = sizeof(T) == 1 ? 2 : 1;
  for (uint32_t i = 0; i < Register::kLanes; i += step) {
    const auto value = source[i];
    if (Active<Register>(mask, i)) CopyElement(base + indexes[i / step], &value);
  }
}
}  // namespace AscendC::Reg
