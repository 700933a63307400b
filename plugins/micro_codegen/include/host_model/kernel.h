// As much of the kernel's side as it takes to write and call a vector function.
#pragma once

#include "registers.h"

namespace AscendC {
constexpr uint32_t VECTOR_REG_WIDTH = host_model::kVectorBytes;
constexpr uint32_t VECTOR_REG_WIDTH_2XVL = 2 * host_model::kVectorBytes;
constexpr uint32_t ONE_BLOCK_SIZE = host_model::kBlockBytes;
constexpr uint16_t ONE_BLK_SIZE = host_model::kBlockBytes;
constexpr int32_t BLOCK_CUBE = 16;

constexpr uint32_t GetVecLen() { return host_model::kVectorBytes; }
constexpr int16_t GetDataBlockSizeInBytes() { return host_model::kBlockBytes; }

constexpr int32_t CeilDivision(int32_t a, int32_t b) { return b ? (a + b - 1) / b : 0; }
constexpr uint32_t DivCeil(uint32_t a, uint32_t b) { return (a + b - 1) / b; }
constexpr uint32_t AlignUp(uint32_t a, uint32_t b) { return DivCeil(a, b) * b; }

template <typename A, typename B>
using IsSameType = std::is_same<A, B>;

template <typename T, typename... Choices>
constexpr bool SupportType() {
  return host_model::kOneOf<T, Choices...>;
}

namespace Std {
using std::conditional, std::conditional_t, std::enable_if, std::enable_if_t, std::is_same, std::is_same_v;
}

// A view of host memory, which stands for the unified buffer.
template <typename T>
class LocalTensor {
 public:
  LocalTensor() = default;
  explicit LocalTensor(T* address, uint32_t size = UINT32_MAX) : address_(address), size_(size) {}
  LocalTensor operator[](uint64_t offset) const {
    return LocalTensor(address_ + offset, offset < size_ ? size_ - offset : 0);
  }
  T* GetPhyAddr() const { return address_; }
  uint32_t GetSize() const { return size_; }

 private:
  T* address_ = nullptr;
  uint32_t size_ = 0;
};

template <int first_bit, int last_bit>
int64_t GetCtrlSpr() {
  static_assert(first_bit == 60 && last_bit == 60, "the model has control bit 60 only");
  return host_model::global_saturation;
}

template <int first_bit, int last_bit>
void SetCtrlSpr(int64_t value) {
  static_assert(first_bit == 60 && last_bit == 60, "the model has control bit 60 only");
  host_model::global_saturation = value != 0;
}
}  // namespace AscendC

template <auto function, typename... Arguments>
void asc_vf_call(Arguments... arguments) {
  function(arguments...);
}
