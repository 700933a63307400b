// A core, its unified buffer (UB), and the queues that hand out parts of it. Every call is finished when it returns.
#pragma once

#include "kernel.h"

namespace host_model {
// Whoever runs a kernel sets these before each block.
struct Core {
  int64_t block = 0;
  int64_t blocks = 1;
  uint64_t ub_bytes = 248 << 10;
};
inline thread_local Core core;

// A queue's buffer holds a synchronisation event, and each position has this many.
constexpr uint32_t kEvents = 8;

// A part of UB. It is an allocation of its own, so that AddressSanitizer sees an access that leaves it.
struct Buffer {
  enum class State { kFree, kHeld, kQueued };

  uint8_t* bytes;
  uint32_t size;
  // A load has no mask, so it may read this far past the end. Nothing may write there.
  uint32_t overrun;
  State state;

  void RequireIntact() const {
    for (uint32_t i = size; i < size + overrun; ++i) {
      if (bytes[i] != kJunk) Fail("TQue", "a store went past the end of a buffer; give InitBuffer more bytes");
    }
  }
};
}  // namespace host_model

namespace AscendC {
enum class TPosition { VECIN, VECOUT };
using QuePosition = TPosition;

inline int64_t GetBlockIdx() { return host_model::core.block; }
inline int64_t GetBlockNum() { return host_model::core.blocks; }

template <TPosition position, int32_t depth>
class TQue {
  using State = host_model::Buffer::State;

 public:
  // It holds junk, so that a kernel cannot count on what the last tile left there.
  template <typename T>
  LocalTensor<T> AllocTensor() {
    for (uint32_t tried = 0; tried < count_; ++tried) {
      host_model::Buffer& buffer = buffers_[next_++ % count_];
      if (buffer.state != State::kFree) continue;
      std::memset(buffer.bytes, host_model::kJunk, buffer.size);
      return Hold<T>(buffer);
    }
    host_model::Fail("AllocTensor", "the queue has no free buffer; call InitBuffer first, and FreeTensor after use");
  }

  template <typename T>
  bool EnQue(const LocalTensor<T>& tensor) {
    if (entered_ - left_ == depth) host_model::Fail("EnQue", "the queue is full; call DeQue, or give it more depth");
    waiting_[entered_++ % depth] = &Release("EnQue", tensor.GetPhyAddr(), State::kQueued);
    return true;
  }

  template <typename T>
  LocalTensor<T> DeQue() {
    if (entered_ == left_) host_model::Fail("DeQue", "the queue is empty; call EnQue first");
    return Hold<T>(*waiting_[left_++ % depth]);
  }

  template <typename T>
  void FreeTensor(LocalTensor<T>& tensor) {
    Release("FreeTensor", tensor.GetPhyAddr(), State::kFree);
  }

 private:
  friend class TPipe;

  template <typename T>
  static LocalTensor<T> Hold(host_model::Buffer& buffer) {
    buffer.state = State::kHeld;
    return LocalTensor<T>(reinterpret_cast<T*>(buffer.bytes), buffer.size / sizeof(T));
  }

  host_model::Buffer& Release(const char* call, const void* address, State state) {
    for (uint32_t i = 0; i < count_; ++i) {
      host_model::Buffer& buffer = buffers_[i];
      if (buffer.bytes != address || buffer.state != State::kHeld) continue;
      buffer.RequireIntact();
      buffer.state = state;
      return buffer;
    }
    host_model::Fail(call, "the tensor did not come from this queue's AllocTensor or DeQue, or it was given back");
  }

  host_model::Buffer* buffers_ = nullptr;
  host_model::Buffer* waiting_[depth] = {};
  uint32_t count_ = 0, next_ = 0, entered_ = 0, left_ = 0;
};

class TPipe {
 public:
  TPipe() = default;
  TPipe(const TPipe&) = delete;
  ~TPipe() {
    for (const auto& position : buffers_) {
      for (const host_model::Buffer& buffer : position) std::free(buffer.bytes);
    }
  }

  template <TPosition position, int32_t depth>
  bool InitBuffer(TQue<position, depth>& queue, uint8_t count, uint32_t bytes) {
    using namespace host_model;
    const uint64_t size = (uint64_t{bytes} + kBlockBytes - 1) / kBlockBytes * kBlockBytes;
    uint32_t& taken = taken_[static_cast<int>(position)];
    if (!count || !bytes) Fail("InitBuffer", "it needs at least one buffer, of at least one byte");
    if (taken + count > kEvents) Fail("InitBuffer", "the queues of one position may have 8 buffers in all");
    if (used_ + count * size > core.ub_bytes) Fail("InitBuffer", "the buffers need more bytes than UB has");

    queue.buffers_ = &buffers_[static_cast<int>(position)][taken];
    queue.count_ = count;
    taken += count;
    for (uint32_t i = 0; i < count; ++i) {
      used_ += size;
      const uint64_t left = (core.ub_bytes - used_) / kBlockBytes * kBlockBytes;
      const uint32_t overrun = left < kVectorBytes ? left : kVectorBytes;
      void* memory = std::memset(std::aligned_alloc(kBlockBytes, size + overrun), kJunk, size + overrun);
      queue.buffers_[i] = {static_cast<uint8_t*>(memory), static_cast<uint32_t>(size), overrun, Buffer::State::kFree};
    }
    return true;
  }

 private:
  host_model::Buffer buffers_[2][host_model::kEvents] = {};
  uint32_t taken_[2] = {};
  uint64_t used_ = 0;
};
}  // namespace AscendC
