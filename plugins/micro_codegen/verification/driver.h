// Runs one generated function on memory images from stdin, and writes each image back to stdout.
// An image follows 64-bit words: its length, the number of arguments, and the arguments.
#pragma once

#include "kernel_operator.h"

namespace driver {
// The offset of a tensor in the image, or the bytes of a scalar.
struct Argument {
  uint8_t* image;
  uint64_t word;

  template <typename T>
  AscendC::LocalTensor<T> Tensor() const {
    return AscendC::LocalTensor<T>(reinterpret_cast<T*>(image + word));
  }

  template <typename T>
  T Scalar() const {
    T value;
    host_model::CopyElement(&value, &word);
    return value;
  }
};

inline bool Read(void* to, size_t bytes) { return std::fread(to, 1, bytes, stdin) == bytes; }

inline int Serve(void (*call)(const Argument*)) {
  for (uint64_t length, count; Read(&length, 8) && Read(&count, 8);) {
    uint8_t* image = static_cast<uint8_t*>(std::aligned_alloc(host_model::kBlockBytes, length));
    Argument* arguments = new Argument[count];
    for (uint64_t i = 0; i < count; ++i) {
      arguments[i].image = image;
      if (!Read(&arguments[i].word, 8)) return 1;
    }
    if (!image || !Read(image, length)) return 1;
    AscendC::SetCtrlSpr<60, 60>(1);  // As a kernel finds it.
    call(arguments);
    if (AscendC::GetCtrlSpr<60, 60>() != 1) return std::fputs("it does not restore control bit 60", stderr), 1;
    if (std::fwrite(image, 1, length, stdout) != length || std::fflush(stdout)) return 1;
    delete[] arguments;
    std::free(image);
  }
  return 0;
}
}  // namespace driver
