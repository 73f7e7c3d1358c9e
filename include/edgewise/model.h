#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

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
  std::vector<Signature> signatures() const;
  /// The file's metadata entries. A value may be binary.
  std::map<std::string, std::string> metadata() const;

 private:
  friend class Session;
  explicit Model(std::shared_ptr<const LoadedModel> loaded) : loaded_(std::move(loaded)) {}

  std::shared_ptr<const LoadedModel> loaded_;
};

}  // namespace edgewise
