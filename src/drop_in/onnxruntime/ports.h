#pragma once

#include <optional>
#include <string>
#include <vector>

#include "drop_in/onnxruntime/value.h"
#include "edgewise/session.h"

namespace edgewise::ort {

/// An input or output as the file declares it, and its way to and from a session's tensors.
class Port {
 public:
  /// From a session's inputs or outputs.
  static std::vector<Port> all_of(const std::vector<TensorInfo>& tensors, const std::vector<EncodedValue>& encoded);

  const std::string& name() const { return name_; }
  /// `tensors` are those that the ports were made from, or the same with more of their shapes.
  TypeInfo type(const std::vector<TensorInfo>& tensors) const;
  void write(Session& session, const Value& value) const;
  Value read(const Session& session) const;

 private:
  Value keys() const;

  std::string name_;
  size_t tensor_ = 0;
  std::optional<EncodedValue::Kind> kind_;
  std::shared_ptr<const std::vector<std::string>> texts_;
  std::vector<int64_t> integers_;
};

}  // namespace edgewise::ort
