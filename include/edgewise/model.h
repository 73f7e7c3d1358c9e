#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "edgewise/encoded_value.h"
#include "edgewise/tensor.h"

namespace edgewise {

class LoadedModel;

/// A named entry point. Its inputs and outputs carry the signature's own names.
struct Signature {
  std::string name;
  std::vector<TensorInfo> inputs;
  std::vector<TensorInfo> outputs;
};

/// A checked model file and its packed weights. Immutable: copies are cheap, and any thread may use one.
class EDGEWISE_API Model {
 public:
  /// Maps a .tflite or .onnx file, which must not change while the model lives. The content decides the format.
  static Model load(const std::string& path);
  /// Copies the bytes.
  static Model from_bytes(std::span<const std::byte> bytes);

  /// Of the main graph.
  std::vector<TensorInfo> inputs() const;
  std::vector<TensorInfo> outputs() const;
  /// The outputs, with those dimensions that the file leaves open but the model fixes. It takes about as long as
  /// planning.
  std::vector<TensorInfo> inferred_outputs() const;
  std::vector<Signature> signatures() const;
  /// The file's metadata entries. A value may be binary.
  std::map<std::string, std::string> metadata() const;
  /// "format", which is "TFLite" or "ONNX", and the facts in the file's header, such as "producer_name".
  std::map<std::string, std::string> properties() const;
  /// The inputs and outputs that are strings, maps or sequences in the file.
  std::vector<EncodedValue> encoded_values() const;

 private:
  friend class Session;
  explicit Model(std::shared_ptr<const LoadedModel> loaded) : loaded_(std::move(loaded)) {}

  std::shared_ptr<const LoadedModel> loaded_;
};

}  // namespace edgewise
