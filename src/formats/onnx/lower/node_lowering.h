#pragma once

#include <map>
#include <optional>

#include "formats/onnx/lower/value.h"
#include "formats/onnx/proto.h"
#include "graph/lowering.h"

namespace edgewise::onnx {

/// A graph attribute. Its inputs are its own, and then what it captures, which the node gets as further inputs.
struct NestedGraph {
  size_t index = 0;
  size_t own_inputs = 0;
  size_t first_capture = 0;  ///< Among the node's inputs.
  size_t captures = 0;
  std::vector<TensorType> outputs;  ///< As the file claims them to be.
};

struct OperandNames {
  Names inputs;
  Names outputs;
};

/// What is known about a node before any shape is.
struct NodeFacts : Attributes {
  int64_t opset = 0;                  ///< Of the default domain.
  int64_t serial = 0;                 ///< Unique within the model.
  size_t own_inputs = 0;              ///< Not counting captures.
  std::vector<int64_t> stored_codes;  ///< Per own input, the file's element type if it is a stored tensor.
  std::map<std::string, StoredTensor::Decoded, std::less<>> tensors;
  std::map<std::string, NestedGraph, std::less<>> graphs;
  std::shared_ptr<const OperandNames> names;  ///< For messages.
};

/// What a lowering function sees: its node's attributes, inputs and outputs.
///
/// Two conventions are kept here, so that the functions need not know them. Float16 is computed in float32: inputs are
/// widened, results are narrowed, and the next node reads past the narrowing. And the quantisation that QuantizeLinear
/// leaves on its result is hidden, since ONNX's integer tensors have none.
///
/// The node is refused if it has an attribute or an input that its function never asks about, or an output that the
/// function does not set. That is how a newer opset's additions are told from what is known. So a function asks on
/// every path, and names what cannot matter with `ignore` or `ignore_input`.
class NodeLowering : public NodeFacts {
 public:
  static void run(Lower& lower, const NodeFacts& facts, Lowering& lowering);

  Lowering& lowering() const { return lowering_; }

  bool has_input(size_t index) const { return read(index) != kNoTensor; }
  /// Accepts an input that cannot change the result. The caller says why.
  void ignore_input(size_t index) const { read(index); }
  /// Throws if the input is absent.
  Value input(size_t index) { return data(index).with_quantization({}); }
  Value optional_input(size_t index) { return has_input(index) ? input(index) : Value(); }
  std::vector<Value> inputs_from(size_t first);
  /// For an operator that only moves or picks elements: keeps a per-tensor quantisation, which then passes through.
  Value data(size_t index);
  /// 0 unless the input is a stored tensor.
  int64_t stored_code(size_t index) const { return index < own_inputs ? stored_codes[index] : 0; }
  /// Exactly as its writer left it. May be absent.
  Value raw(size_t index) const { return {lowering_, read(index)}; }

  // The values of inputs that are parameters. Reading one that is computed at run time splits the plan.
  Extents input_extents(size_t index) const;
  /// For a tensor with one element.
  Extent input_extent(size_t index) const;
  Integers input_integers(size_t index) const;
  std::vector<double> input_numbers(size_t index) const;
  int64_t input_integer(size_t index, std::optional<int64_t> fallback = {}) const;
  double input_number(size_t index, std::optional<double> fallback = {}) const;
  /// A list that is an attribute in older opsets and an input in newer ones. Empty if it is neither.
  Extents list(std::string_view name, size_t index) const {
    return has(name) ? Extents(integers(name)) : input_extents(index);
  }

  /// Absent unless the attribute is there, and holds a tensor.
  Value tensor_attribute(std::string_view name) const;
  Value int64_vector(const Extents& values) const;
  Value float_vector(const std::vector<double>& values) const;
  Value scalar(double value, DataType element) const { return {lowering_, lowering_.add_scalar(value, element)}; }
  /// 0, 1, ..., count - 1
  Value iota(Extent count, DataType element = DataType::Int64) const;

  bool has_output(size_t index) const { return lowering_.has_output(index); }
  size_t output_count() const { return lowering_.output_count(); }
  void set_output(Value value) { set_output(0, value); }
  /// Narrows a float32 value if the node's first float input is float16.
  void set_output(size_t index, Value value);
  void set_outputs(const std::vector<Value>& values);
  /// For an output whose type does not follow the inputs'.
  void set_raw_output(size_t index, Value value) { lowering_.set_output(index, value.id()); }

 private:
  NodeLowering(const NodeFacts& facts, Lowering& lowering)
      : NodeFacts(facts), lowering_(lowering), inputs_read_(facts.own_inputs) {}

  /// The input, or kNoTensor. Marks it as read.
  TensorId read(size_t index) const;
  void require_all_understood() const;

  Lowering& lowering_;
  mutable std::vector<bool> inputs_read_;
};

}  // namespace edgewise::onnx
