// Global memory (GM), what a kernel's entry reads from it, and copies between it and UB.
#pragma once

#include "kernel.h"

#define GM_ADDR uint8_t*
#define KERNEL_TASK_TYPE_DEFAULT(type)
#define REGISTER_TILING_DEFAULT(Struct)
#define GET_TILING_DATA_WITH_STRUCT(Struct, name, address) const Struct name = host_model::ReadGlobal<Struct>(address)

namespace host_model {
// Memory to give a kernel. It starts as junk, between two guards, and a copy must stay inside it.
class GlobalMemory {
 public:
  explicit GlobalMemory(uint64_t size) : size_(size), block_(new uint8_t[size + 2 * kGuardBytes]), older_(newest_) {
    std::memset(block_, kJunk, size + 2 * kGuardBytes);
    newest_ = this;
  }
  GlobalMemory(const GlobalMemory&) = delete;
  ~GlobalMemory() {
    for (uint64_t i = 0; i < kGuardBytes; ++i) {
      if (block_[i] != kJunk || data()[size_ + i] != kJunk) Fail("GM", "the kernel wrote outside a tensor");
    }
    GlobalMemory** link = &newest_;
    while (*link != this) link = &(*link)->older_;
    *link = older_;
    delete[] block_;
  }

  uint8_t* data() const { return block_ + kGuardBytes; }
  uint64_t size() const { return size_; }

  static void RequireInside(const char* call, const void* address, uint64_t bytes) {
    for (const GlobalMemory* memory = newest_; memory; memory = memory->older_) {
      const uint64_t offset = reinterpret_cast<uintptr_t>(address) - reinterpret_cast<uintptr_t>(memory->data());
      if (offset <= memory->size_ && bytes <= memory->size_ - offset) return;
    }
    Fail(call, "it goes outside its tensor in global memory");
  }

 private:
  static constexpr uint64_t kGuardBytes = kVectorBytes;
  static inline thread_local GlobalMemory* newest_ = nullptr;

  uint64_t size_;
  uint8_t* block_;
  GlobalMemory* older_;
};

template <typename T>
T ReadGlobal(const uint8_t* address) {
  GlobalMemory::RequireInside("GET_TILING_DATA_WITH_STRUCT", address, sizeof(T));
  T value;
  CopyElement(&value, address);
  return value;
}
}  // namespace host_model

namespace AscendC {
template <typename T>
class GlobalTensor {
 public:
  void SetGlobalBuffer(T* address, uint64_t /* size */ = 0) { address_ = address; }
  GlobalTensor operator[](uint64_t offset) const {
    GlobalTensor rest;
    rest.SetGlobalBuffer(address_ + offset);
    return rest;
  }
  const T* GetPhyAddr() const { return address_; }

 private:
  T* address_ = nullptr;
};

// A stride is the gap between two blocks: in bytes in GM, and in units of 32 bytes in UB.
struct DataCopyExtParams {
  uint16_t blockCount = 1;
  uint32_t blockLen = 0;
  int64_t srcStride = 0;
  int64_t dstStride = 0;
  uint32_t rsv = 0;
};

// It has no fields, so that a kernel which pads with a value of its own does not compile.
template <typename T>
struct DataCopyPadExtParams {};
}  // namespace AscendC

namespace host_model {
// Checks a DataCopyPad, and calls `copy(local, global, padded_bytes)` for each of its blocks.
template <typename T, typename Copy>
void ForEachBlock(const AscendC::LocalTensor<T>& local, int64_t local_gap, const AscendC::GlobalTensor<T>& global,
                  int64_t global_gap, const AscendC::DataCopyExtParams& params, Copy copy) {
  const char* call = "DataCopyPad";
  const int64_t length = params.blockLen, padded = (length + kBlockBytes - 1) / kBlockBytes * kBlockBytes;
  if (params.blockCount > 4095) Fail(call, "blockCount is above 4095");
  if (length > 2097151 || length % sizeof(T)) Fail(call, "blockLen is above 2097151, or no whole number of elements");
  if (local_gap < 0 || local_gap > 65535 || global_gap < -length) Fail(call, "a stride is out of range");
  if (!params.blockCount || !length) return;

  const int64_t local_pitch = padded + local_gap * kBlockBytes, global_pitch = length + global_gap;
  const int64_t last = params.blockCount - 1;
  RequireAligned(call, local.GetPhyAddr(), kBlockBytes);
  if (uint64_t(last * local_pitch + padded) > local.GetSize() * sizeof(T)) {
    Fail(call, "it goes past the end of its buffer in UB");
  }
  GlobalMemory::RequireInside(call, global.GetPhyAddr(), last * global_pitch + length);
  auto* local_bytes = reinterpret_cast<uint8_t*>(local.GetPhyAddr());
  auto* global_bytes = reinterpret_cast<uint8_t*>(const_cast<T*>(global.GetPhyAddr()));
  for (int64_t i = 0; i <= last; ++i) copy(local_bytes + i * local_pitch, global_bytes + i * global_pitch, padded);
}
}  // namespace host_model

namespace AscendC {
// Each block is padded to 32 bytes in UB, with junk.
template <typename T>
void DataCopyPad(const LocalTensor<T>& target, const GlobalTensor<T>& source, const DataCopyExtParams& params,
                 const DataCopyPadExtParams<T>&) {
  const auto copy = [&](uint8_t* local, uint8_t* global, int64_t padded) {
    std::memset(local, host_model::kJunk, padded);
    std::memcpy(local, global, params.blockLen);
  };
  host_model::ForEachBlock(target, params.dstStride, source, params.srcStride, params, copy);
}

template <typename T>
void DataCopyPad(const GlobalTensor<T>& target, const LocalTensor<T>& source, const DataCopyExtParams& params) {
  if (params.dstStride < 0) host_model::Fail("DataCopyPad", "a stride is out of range");
  const auto copy = [&](uint8_t* local, uint8_t* global, int64_t) { std::memcpy(global, local, params.blockLen); };
  host_model::ForEachBlock(source, params.srcStride, target, params.dstStride, params, copy);
}
}  // namespace AscendC
