// ONNX's element types and stored tensors.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/bytes.h"
#include "graph/graph.h"

namespace edgewise::onnx {

class ExternalData;

struct NamedTensor {
  std::string name;
  Tensor tensor;
};

/// Reads a file that holds one TensorProto, as ONNX's test data does.
NamedTensor read_tensor(const Bytes& file);
/// The same for a SequenceProto of tensors.
std::vector<Tensor> read_sequence(const Bytes& file);

// Some values of TensorProto.DataType.
inline constexpr int64_t kFloatCode = 1;
inline constexpr int64_t kInt64Code = 7;
inline constexpr int64_t kStringCode = 8;

/// Our type for a TensorProto.DataType, if we have it.
std::optional<DataType> find_data_type(int64_t code);
/// The same, but throws if we do not.
DataType data_type(int64_t code);
/// The width of an integer type that is narrower than a byte, or else 0.
int narrow_bits(int64_t code);
/// The same as `data_type`, but gives the type to which stored bfloat16 and narrow integers are widened.
DataType widened_data_type(int64_t code);

/// A TensorProto or SparseTensorProto that has not been decoded yet.
struct StoredTensor {
  Bytes message;
  bool sparse = false;

  struct Decoded : GraphTensor {
    int64_t code = 0;  ///< The file's TensorProto.DataType.
  };

  struct Strings {
    Shape shape;
    std::vector<std::string> texts;
  };

  std::string name() const;
  /// Nothing unless it is a tensor of strings.
  std::optional<Strings> strings() const;
  /// Refers to the file's bytes wherever they are already laid out as the values.
  Decoded decode(ExternalData& external) const;
};

}  // namespace edgewise::onnx
