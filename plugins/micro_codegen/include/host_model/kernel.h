// As much of the kernel's side as it takes to call a vector function.
#pragma once

#include "numbers.h"

namespace AscendC {
// A view of host memory, which stands for the unified buffer.
template <typename T>
class LocalTensor {
 public:
  explicit LocalTensor(T* address) : address_(address) {}
  LocalTensor operator[](uint64_t offset) const { return LocalTensor(address_ + offset); }
  T* GetPhyAddr() const { return address_; }

 private:
  T* address_;
};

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
