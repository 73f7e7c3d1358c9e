#include <numeric>

#include "base/checked.h"
#include "formats/onnx/lower/lowerings.h"

namespace edgewise::onnx {
namespace {

/// The sequence that a rewritten node reads. A part of a split is sliced only when it is asked for.
class Sequence {
 public:
  explicit Sequence(NodeLowering& node) : node_(node), is_split_(node.has("split")) {
    if (!is_split_) return;
    const int64_t total = node.raw(1).dimension(axis());
    lengths_ = node.input_integers(2);
    if (!node.has_input(2) || node.raw(2).rank() == 0) {
      const int64_t length = node.input_integer(2, 1);
      require(length > 0, "a tensor cannot be split into parts of length {}", length);
      lengths_.assign(divide_up(total, length), length);
      if (total % length != 0) lengths_.back() = total % length;
    }
    require(start_of(size()) == total, "the parts do not add up to an axis of length {}", total);
  }

  int64_t size() const { return is_split_ ? std::ssize(lengths_) : static_cast<int64_t>(node_.own_inputs) - 1; }

  Value at(int64_t position) const {
    require(position >= -size() && position < size(), "a sequence of {} has no position {}", size(), position);
    if (position < 0) position += size();
    if (!is_split_) return node_.input(1 + position);
    const Value part = node_.input(1).slice(axis(), start_of(position), lengths_[position]);
    return node_.has_input(2) || node_.flag("split_keepdims", true) ? part : part.squeeze({axis()});
  }

 private:
  int64_t axis() const { return node_.integer("split_axis", 0); }
  int64_t start_of(int64_t position) const {
    return std::accumulate(lengths_.begin(), lengths_.begin() + position, int64_t{0}, checked_add);
  }

  NodeLowering& node_;
  bool is_split_;
  Integers lengths_;
};

}  // namespace

void lower_sequence_at(NodeLowering& node) { node.set_output(Sequence(node).at(node.input_integer(0))); }

void lower_sequence_length(NodeLowering& node) {
  node.set_output(node.int64_vector({Sequence(node).size()}).reshape({}));
}

void lower_concat_from_sequence(NodeLowering& node) {
  const Sequence sequence(node);
  std::vector<Value> parts;
  for (int64_t i = 0; i < sequence.size(); ++i) parts.push_back(sequence.at(i));
  node.set_output(node.flag("new_axis") ? stack(parts, node.integer("axis")) : concat(parts, node.integer("axis")));
}

void refuse_sequence(NodeLowering&) {
  fail(ErrorKind::Unsupported,
       "a sequence can only be split from a tensor or built by appending, and then indexed, counted or joined");
}

}  // namespace edgewise::onnx
