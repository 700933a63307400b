// Calls an op as CANN does: shape inference, tiling, and then the kernel, one block after another.
// It talks to program.py in 64-bit words, on stdin and stdout.
#pragma once

#include <unistd.h>

#include <initializer_list>

#include "kernel_operator.h"
#include "register/op_impl_registry.h"
#include "sanitizer.h"

namespace host_model {
// Takes the addresses of the inputs, the outputs, the workspace and the tiling data.
using Entry = void (*)(uint8_t**);

constexpr unsigned kSecondsForOneCall = 300;

inline void Receive(void* to, size_t bytes) {
  if (std::fread(to, 1, bytes, stdin) != bytes) std::exit(0);
}

inline uint64_t Receive() {
  uint64_t word;
  return Receive(&word, sizeof word), word;
}

// What the op itself prints must not get in between, so Serve moves stdout out of the way.
inline std::FILE* replies;

inline void Send(uint64_t word) { std::fwrite(&word, sizeof word, 1, replies); }

inline void ReceiveNode(Node& node) {
  node.attributes.count = Receive();
  for (size_t i = 0; i < node.attributes.count; ++i) node.attributes.items[i] = Receive();
  node.outputs.count = Receive();
  node.inputs.count = Receive();
  for (size_t i = 0; i < node.inputs.count; ++i) {
    node.inputs.items[i].dtype = static_cast<ge::DataType>(Receive());
    for (uint64_t axes = Receive(); axes; --axes) node.inputs.items[i].shape.AppendDim(Receive());
  }
}

inline void SendOutputs(const Node& node) {
  for (size_t i = 0; i < node.outputs.count; ++i) {
    const TensorDesc& output = node.outputs.items[i];
    Send(output.dtype);
    Send(output.shape.GetDimNum());
    for (size_t axis = 0; axis < output.shape.GetDimNum(); ++axis) Send(output.shape.GetDim(axis));
  }
}

inline void Launch(const gert::TilingContext& tiling, std::initializer_list<Entry> entries) {
  if (tiling.key >= entries.size()) Fail("SetTilingKey", "no kernel has this key");
  if (tiling.blocks < 1 || tiling.blocks > tiling.platform.cores) Fail("SetBlockDim", "the chip cannot run that many");

  const size_t inputs = tiling.node.inputs.count, tensors = inputs + tiling.node.outputs.count;
  GlobalMemory* memory[2 * kMostParameters + 2];
  uint8_t* addresses[2 * kMostParameters + 2];
  for (size_t i = 0; i < tensors + 2; ++i) {
    memory[i] = new GlobalMemory(i < tensors ? Receive() : i == tensors ? tiling.workspace_bytes : tiling.data_bytes);
    addresses[i] = memory[i]->data();
    if (i < inputs) Receive(addresses[i], memory[i]->size());
  }
  std::memcpy(addresses[tensors + 1], tiling.data, tiling.data_bytes);

  for (uint64_t block = 0; block < tiling.blocks; ++block) {
    core = {static_cast<int64_t>(block), static_cast<int64_t>(tiling.blocks), tiling.platform.ub_bytes};
    global_saturation = true;
    entries.begin()[tiling.key](addresses);
    if (!global_saturation) Fail("SetCtrlSpr", "the kernel does not restore control bit 60");
  }
  for (size_t i = 0; i < tensors + 2; ++i) {
    if (i < tensors) std::fwrite(addresses[i], 1, memory[i]->size(), replies);
    delete memory[i];
  }
  Send(0);  // Only now have the guards been checked.
}

// `entries` has one for each tiling key.
inline int Serve(std::initializer_list<Entry> entries) {
  replies = fdopen(dup(STDOUT_FILENO), "wb");
  dup2(STDERR_FILENO, STDOUT_FILENO);
  while (true) {
    Node node;
    gert::InferShapeContext shapes{{node}};
    gert::InferDataTypeContext dtypes{{node}};
    gert::TilingContext tiling{{node}};
    std::memset(tiling.data, kJunk, sizeof tiling.data);
    tiling.platform = {Receive(), Receive()};
    ReceiveNode(node);

    alarm(kSecondsForOneCall);
    const bool accepted = callbacks.infer_shape(&shapes) == ge::GRAPH_SUCCESS &&
                          callbacks.infer_dtype(&dtypes) == ge::GRAPH_SUCCESS &&
                          callbacks.tiling(&tiling) == ge::GRAPH_SUCCESS;
    Send(accepted ? tiling.blocks + 1 : 0);
    SendOutputs(node);
    std::fflush(replies);
    if (Receive()) Launch(tiling, entries);
    std::fflush(replies);
    alarm(0);
  }
}
}  // namespace host_model
