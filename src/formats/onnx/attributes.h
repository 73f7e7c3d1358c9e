#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "formats/onnx/tensor_proto.h"

namespace edgewise::onnx {

struct GraphProto;

/// A single number or string is a list of one.
struct Attribute {
  std::string name;
  std::string reference;  ///< Inside a function: the caller's attribute that this stands for.
  std::vector<int64_t> integers;
  std::vector<float> numbers;
  std::vector<std::string> texts;
  std::optional<StoredTensor> tensor;
  std::shared_ptr<GraphProto> graph;
  mutable bool was_read = false;
};

/// A node's attributes. A getter throws if its attribute holds something else, or is absent and has no fallback.
///
/// Asking for an attribute in any way marks it as read, so that `require_all_read` can refuse the others. An object is
/// therefore for one thread at a time, and each lowering works on a copy.
class Attributes {
 public:
  std::vector<Attribute> attributes;

  const Attribute* find(std::string_view name) const;
  bool has(std::string_view name) const { return find(name) != nullptr; }
  /// Accepts attributes that cannot change the result. The caller says why.
  void ignore(std::initializer_list<std::string_view> names) const;
  /// Throws, naming an attribute that nothing has asked for: to go on without it could give a wrong answer.
  void require_all_read() const;
  /// Whether every attribute has one of these names. Marks none as read.
  bool has_only(std::initializer_list<std::string_view> names) const;

  int64_t integer(std::string_view name, std::optional<int64_t> fallback = {}) const;
  bool flag(std::string_view name, bool fallback = false) const { return integer(name, fallback ? 1 : 0) != 0; }
  /// An integer from 1 to kMaxElements.
  int64_t count(std::string_view name, std::optional<int64_t> fallback = {}) const;
  float number(std::string_view name, float fallback) const;
  std::string_view text(std::string_view name, std::string_view fallback) const;
  /// The index of a string among the options, of which the first is the default.
  size_t choice(std::string_view name, std::initializer_list<std::string_view> options) const;

  // These give an empty list for an absent attribute.
  std::vector<int64_t> integers(std::string_view name) const;
  std::vector<float> numbers(std::string_view name) const;
  std::vector<std::string> texts(std::string_view name) const;
  /// Exactly `length` integers from `least` to kMaxElements. They default to `least`.
  std::vector<int64_t> lengths(std::string_view name, size_t length, int64_t least) const;
};

}  // namespace edgewise::onnx
