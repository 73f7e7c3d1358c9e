#pragma once

#include <cstdint>
#include <optional>

#include "formats/tflite/tflite_model.h"
#include "graph/lowering.h"
#include "ops/requantization.h"

namespace edgewise::tflite {

/// The number under which a session keeps the state of a variable tensor.
constexpr int64_t variable_number(size_t graph, TensorId tensor) { return static_cast<int64_t>(graph) << 32 | tensor; }

/// What the file says about the operator that is being lowered. The indices of its tensors have been checked.
class OperatorView {
 public:
  OperatorView(const TfliteModel& model, size_t graph, size_t index)
      : options(model.graphs[graph].operators[index].options),
        model_(model),
        graph_(graph),
        op_(model.graphs[graph].operators[index]) {}

  const Options& options;
  const std::string& custom_code() const { return op_.custom_code; }
  const Bytes& custom_options() const { return op_.custom_options; }

  const TfliteTensor& declared_input(size_t index) const { return tensor(op_.inputs, index, "input"); }
  /// The declared element type and quantisation of an output.
  ElementType output(size_t index = 0) const;
  /// What to compute the first output as: the same, but float32 for float16, and plain for wide integers.
  ElementType result() const;
  /// The declared shape of an output, unless some of it is left to the run.
  std::optional<Shape> fixed_output_shape(size_t index = 0) const;
  size_t intermediate_count() const { return op_.intermediates.size(); }
  Quantization intermediate(size_t index) const;
  /// `Options::mode`, which must be at most `last`. `name` is the schema's for the field.
  uint8_t mode(std::string_view name, uint8_t last) const;
  /// An output's element type, which `Options::mode` may state as well.
  DataType index_type(std::string_view name, size_t index = 0) const;
  /// Throws if `Options::count` is stated and is not this.
  void check_count(std::string_view name, size_t actual) const;
  /// The fused activation, for the operators that can only clamp.
  Clamp clamp() const;

  /// A recurrent operator's input, which may be a variable tensor that the session keeps between runs.
  TensorId read_state(Lowering& graph, size_t input, Shape shape) const;
  /// Does nothing if that input is an ordinary tensor.
  void write_state(Lowering& graph, size_t input, TensorId value) const;
  /// A variable's number that belongs to this operator alone.
  int64_t own_variable() const;

  /// Checks the index of a nested graph.
  const TfliteGraph& nested(int32_t index) const;

 private:
  const TfliteTensor& tensor(const std::vector<TensorId>& ids, size_t index, std::string_view role) const;

  const TfliteModel& model_;
  size_t graph_;
  const TfliteOperator& op_;
};

/// With the shape of the call being planned, so it suits messages. Unlike `type`, it pins no extent.
const TensorType& current_type(const GraphBuilder& graph, TensorId x);
/// An input in the form that goes with `OperatorView::result`.
TensorId operand(Lowering& graph, size_t index);
/// The same bytes as another element type or quantisation.
TensorId reinterpret(GraphBuilder& graph, TensorId x, const ElementType& element);
/// The stored values, without their quantisation.
TensorId unquantized(GraphBuilder& graph, TensorId x);
/// As float32, from float16 or a quantised type. Passes kNoTensor through.
TensorId as_float(GraphBuilder& graph, TensorId x);
/// Stored values less their zero point, as plain int32.
TensorId steps_of(GraphBuilder& graph, TensorId x);
/// Quantises sums of the steps of `x`.
TensorId quantize_steps(GraphBuilder& graph, TensorId sums, TensorId x, const ElementType& output);
/// The real (0) or imaginary (1) part of a complex64 tensor.
TensorId complex_part(GraphBuilder& graph, TensorId x, int part);
/// A constant that holds one stored value throughout.
TensorId filled_with(GraphBuilder& graph, double value, const TensorType& type);
/// 0, 1, ..., count - 1 along one axis of a tensor whose other `rank - 1` axes have length 1.
TensorId iota_along(GraphBuilder& graph, int axis, int rank, Extent count, DataType element);
/// Throws, naming the first that is present. For inputs that this form of an operator does not read.
void refuse_inputs(const Lowering& graph, size_t first, size_t count, std::string_view circumstance);
/// Throws unless the tensor has this rank.
Extents shape_of_rank(const GraphBuilder& graph, TensorId x, int rank);

}  // namespace edgewise::tflite
