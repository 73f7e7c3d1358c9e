// The sequence operators, on the operands that formats/onnx/sequences.h gives them.
#include "base/checked.h"
#include "formats/onnx/lower/lowerings.h"

namespace edgewise::onnx {
namespace {

Value item_input(const NodeLowering& node, size_t index) { return node.raw(index).with_quantization({}); }

/// The sequence that a node reads, from input `first` on. An item is sliced only when it is asked for.
class Sequence {
 public:
  Sequence(NodeLowering& node, size_t first) : node_(node), first_(first) {
    if (node.has(kSplitSequence)) {
      form_ = Form::Split;
      find_parts();
    } else if (node.has(kPackedSequence)) {
      form_ = Form::Packed;
      find_packed_items();
    } else {
      for (size_t i = first; i < node.own_inputs; ++i) shapes_.push_back(node.raw(i).shape());
    }
  }

  int64_t size() const { return std::ssize(shapes_); }

  /// From a position that may count from the end, and may be as large as `last`.
  int64_t index_of(int64_t position, int64_t last) const {
    require(position >= -size() && position <= last, "a sequence of {} has no position {}", size(), position);
    return position < 0 ? position + size() : position;
  }

  Value at(int64_t position) const {
    const int64_t index = index_of(position, size() - 1);
    if (form_ == Form::Listed) return item_input(node_, first_ + index);
    const Value part = item_input(node_, first_).slice(axis_, starts_[index], starts_[index + 1] - starts_[index]);
    return part.reshape(shapes_[index]);
  }

  std::vector<Value> items() const {
    std::vector<Value> all;
    for (int64_t i = 0; i < size(); ++i) all.push_back(at(i));
    return all;
  }

 private:
  enum class Form : uint8_t { Listed, Split, Packed };

  void add_item(Shape shape, int64_t length) {
    shapes_.push_back(std::move(shape));
    starts_.push_back(checked_add(starts_.back(), length));
  }

  void find_parts() {
    const Value whole = node_.raw(first_);
    const size_t split = first_ + 1;
    axis_ = whole.axis(node_.integer("split_axis", 0));
    const bool keeps_axis = node_.flag("split_keepdims", true) || node_.has_input(split);
    const int64_t total = whole.dimension(axis_);
    Integers lengths = node_.input_integers(split);
    if (!node_.has_input(split) || node_.raw(split).rank() == 0) {
      const int64_t length = node_.input_integer(split, 1);
      require(length > 0, "a tensor cannot be split into parts of length {}", length);
      lengths.assign(divide_up(total, length), length);
      if (total % length != 0) lengths.back() = total % length;
    }
    for (const int64_t length : lengths) {
      Shape shape = whole.shape();
      shape[axis_] = length;
      if (!keeps_axis) shape.erase(shape.begin() + axis_);
      add_item(std::move(shape), length);
    }
    require(starts_.back() == total, "the parts do not add up to an axis of length {}", total);
  }

  void find_packed_items() {
    node_.ignore_input(first_);  // The values, of which the sequence's length needs none.
    const Integers table = node_.input_integers(first_ + 1);
    for (auto entry = table.begin(); entry != table.end();) {
      const int64_t rank = *entry++;
      require(rank >= 0 && rank <= table.end() - entry, "the shapes of a sequence's items are damaged");
      const Shape shape(entry, entry + rank);
      add_item(shape, product(shape));
      entry += rank;
    }
  }

  NodeLowering& node_;
  size_t first_;
  Form form_ = Form::Listed;
  int axis_ = 0;  ///< Of the tensor that holds the items.
  Integers starts_{0};
  std::vector<Shape> shapes_;
};

/// Sets a packed sequence as the outputs: the items of an earlier one, if it is given, and then these.
void set_packed_outputs(NodeLowering& node, const std::vector<Value>& items, Value earlier_values = {},
                        Value earlier_shapes = {}) {
  Integers table;
  std::vector<Value> values;
  for (const Value& item : items) {
    const Shape shape = item.shape();
    table.push_back(item.rank());
    table.insert(table.end(), shape.begin(), shape.end());
    values.push_back(item.flatten());
  }
  Value shapes = node.int64_vector(table);
  // An empty sequence is left out, since its tensors may have any element type.
  if (earlier_shapes && earlier_shapes.size() > 0) {
    values.insert(values.begin(), earlier_values);
    shapes = concat({earlier_shapes, shapes}, 0);
  }
  node.set_raw_output(0, values.empty() ? node.float_vector({}) : concat(values, 0));
  node.set_raw_output(1, shapes);
}

}  // namespace

void lower_sequence_at(NodeLowering& node) { node.set_raw_output(0, Sequence(node, 1).at(node.input_integer(0))); }

void lower_sequence_length(NodeLowering& node) {
  node.set_output(node.int64_vector({Sequence(node, 0).size()}).reshape({}));
}

void lower_concat_from_sequence(NodeLowering& node) {
  const std::vector<Value> items = Sequence(node, 0).items();
  const int64_t axis = node.integer("axis");
  node.set_raw_output(0, node.flag("new_axis") ? stack(items, axis) : concat(items, axis));
}

void lower_new_sequence(NodeLowering& node) {
  node.ignore({"dtype"});  // SequenceEmpty's. The first item that is inserted says it again.
  set_packed_outputs(node, Sequence(node, 0).items());
}

void lower_sequence_insert(NodeLowering& node) {
  const Value item = item_input(node, 0);
  if (!node.has_input(1) && node.has(kPackedSequence)) {
    // Appending needs no shape of an earlier item, and so does not split the plan.
    return set_packed_outputs(node, {item}, node.raw(2), node.raw(3));
  }
  const Sequence sequence(node, 2);
  std::vector<Value> items = sequence.items();
  items.insert(items.begin() + sequence.index_of(node.input_integer(1, sequence.size()), sequence.size()), item);
  set_packed_outputs(node, items);
}

void lower_sequence_erase(NodeLowering& node) {
  const Sequence sequence(node, 1);
  std::vector<Value> items = sequence.items();
  items.erase(items.begin() + sequence.index_of(node.input_integer(0, -1), sequence.size() - 1));
  set_packed_outputs(node, items);
}

void refuse_sequence(NodeLowering&) {
  fail(ErrorKind::Unsupported,
       "a sequence can only be read by sequence operators, and passed through Identity, If and Loop: it cannot enter "
       "or leave a function");
}

}  // namespace edgewise::onnx
