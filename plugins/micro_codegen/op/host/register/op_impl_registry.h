// As much of CANN's host API as a generated op's shape inference and tiling use.
#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>

namespace ge {
using graphStatus = uint32_t;
constexpr graphStatus GRAPH_SUCCESS = 0, GRAPH_FAILED = 0xffffffff;

enum DataType : int32_t {
  DT_FLOAT = 0, DT_FLOAT16 = 1, DT_INT8 = 2, DT_INT32 = 3, DT_UINT8 = 4, DT_INT16 = 6, DT_UINT16 = 7, DT_UINT32 = 8,
  DT_INT64 = 9, DT_UINT64 = 10, DT_BOOL = 12, DT_BF16 = 27, DT_UNDEFINED = 28, DT_FLOAT8_E5M2 = 35,
  DT_FLOAT8_E4M3FN = 36,
};
}  // namespace ge

namespace fe {
struct PlatFormInfos {
  uint64_t cores, ub_bytes;
};
}  // namespace fe

namespace gert {
class Shape {
 public:
  Shape() = default;
  Shape(std::initializer_list<int64_t> lengths) {
    for (int64_t length : lengths) AppendDim(length);
  }

  size_t GetDimNum() const { return count_; }
  void SetDimNum(size_t count) { count_ = count; }
  bool IsScalar() const { return count_ == 0; }
  int64_t GetDim(size_t axis) const { return lengths_[axis]; }
  Shape& AppendDim(int64_t length) { return lengths_[count_++] = length, *this; }

  int64_t GetShapeSize() const {
    int64_t size = 1;
    for (size_t axis = 0; axis < count_; ++axis) size *= lengths_[axis];
    return size;
  }

  bool operator==(const Shape& other) const {
    bool same = count_ == other.count_;
    for (size_t axis = 0; same && axis < count_; ++axis) same = lengths_[axis] == other.lengths_[axis];
    return same;
  }
  bool operator!=(const Shape& other) const { return !(*this == other); }

 private:
  size_t count_ = 0;
  int64_t lengths_[25] = {};
};
}  // namespace gert

namespace host_model {
constexpr size_t kMostParameters = 64;

template <typename T>
struct List {
  T* At(size_t index) { return index < count ? &items[index] : nullptr; }
  const T* At(size_t index) const { return index < count ? &items[index] : nullptr; }

  T items[kMostParameters];
  size_t count = 0;
};

// It serves as CANN's StorageShape and as its CompileTimeTensorDesc.
struct TensorDesc {
  const gert::Shape& GetStorageShape() const { return shape; }
  ge::DataType GetDataType() const { return dtype; }

  gert::Shape shape;
  ge::DataType dtype = ge::DT_UNDEFINED;
};

// The bytes of a float, an int64_t or a bool.
struct Attributes : List<uint64_t> {
  const float* GetFloat(size_t index) const { return reinterpret_cast<const float*>(At(index)); }
  const int64_t* GetInt(size_t index) const { return reinterpret_cast<const int64_t*>(At(index)); }
  const bool* GetBool(size_t index) const { return reinterpret_cast<const bool*>(At(index)); }
};

// One call of the op, which all its callbacks see.
struct Node {
  List<TensorDesc> inputs, outputs;
  Attributes attributes;
};

struct Context {
  const char* GetNodeName() const { return "op"; }
  const Attributes* GetAttrs() const { return &node.attributes; }
  const TensorDesc* GetInputDesc(size_t index) const { return node.inputs.At(index); }

  Node& node;
};
}  // namespace host_model

namespace gert {
using RuntimeAttrs = host_model::Attributes;

struct InferShapeContext : host_model::Context {
  const Shape* GetInputShape(size_t index) const { return ShapeOf(node.inputs.At(index)); }
  Shape* GetOutputShape(size_t index) { return ShapeOf(node.outputs.At(index)); }
  static Shape* ShapeOf(host_model::TensorDesc* tensor) { return tensor ? &tensor->shape : nullptr; }
};

struct InferDataTypeContext : host_model::Context {
  ge::DataType GetInputDataType(size_t index) const { return node.inputs.At(index)->dtype; }
  void SetOutputDataType(size_t index, ge::DataType dtype) { node.outputs.At(index)->dtype = dtype; }
};

struct TilingParseContext;

struct TilingContext : host_model::Context {
  const host_model::TensorDesc* GetInputShape(size_t index) const { return node.inputs.At(index); }
  const host_model::TensorDesc* GetOutputShape(size_t index) const { return node.outputs.At(index); }
  fe::PlatFormInfos* GetPlatformInfo() { return &platform; }
  void SetTilingKey(uint64_t value) { key = value; }
  void SetBlockDim(uint32_t value) { blocks = value; }
  size_t* GetWorkspaceSizes(size_t count) { return count == 1 ? &workspace_bytes : nullptr; }

  template <typename T>
  T* GetTilingData() {
    data_bytes = sizeof(T);
    return sizeof(T) <= sizeof data ? reinterpret_cast<T*>(data) : nullptr;
  }

  fe::PlatFormInfos platform = {};
  uint64_t key = UINT64_MAX, blocks = 0;
  size_t workspace_bytes = 0, data_bytes = 0;
  alignas(8) uint8_t data[2048] = {};
};
}  // namespace gert

namespace host_model {
// The callbacks of the one op in the program.
inline struct Callbacks {
  Callbacks& InferShape(ge::graphStatus (*call)(gert::InferShapeContext*)) { return infer_shape = call, *this; }
  Callbacks& InferDataType(ge::graphStatus (*call)(gert::InferDataTypeContext*)) { return infer_dtype = call, *this; }
  Callbacks& Tiling(ge::graphStatus (*call)(gert::TilingContext*)) { return tiling = call, *this; }

  template <typename CompileInfo>
  Callbacks& TilingParse(ge::graphStatus (*)(gert::TilingParseContext*)) {
    return *this;
  }

  ge::graphStatus (*infer_shape)(gert::InferShapeContext*);
  ge::graphStatus (*infer_dtype)(gert::InferDataTypeContext*);
  ge::graphStatus (*tiling)(gert::TilingContext*);
} callbacks;
}  // namespace host_model

#define IMPL_OP_INFERSHAPE(type) auto& infershape_of_##type = host_model::callbacks
#define IMPL_OP_OPTILING(type) auto& tiling_of_##type = host_model::callbacks
