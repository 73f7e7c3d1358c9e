// The custom operators that TFLite Micro registers.
#include "formats/tflite/custom_options.h"
#include "formats/tflite/lower.h"
#include "ops/compose.h"
#include "ops/signal.h"
#include "ops/variable.h"

namespace edgewise::tflite {
namespace {

TensorType declared_output(const OperatorView& op, size_t index) {
  const std::optional<Shape> shape = op.fixed_output_shape(index);
  require_supported(shape.has_value(), "output {} needs a fixed shape", index);
  return op.output(index).with_shape(*shape);
}

}  // namespace

void lower_signal(Lowering& graph, const OperatorView& op) {
  Signal signal{.form = &SignalForm::of(op.custom_code(), graph.element(graph.input(0))),
                .variable = op.own_variable()};
  for (const std::string& name : signal.form->option_names())
    signal.options.push_back(CustomOptions(op.custom_options()).integer(name.c_str()));
  for (size_t i = 0; i < graph.output_count(); ++i) signal.outputs.push_back(declared_output(op, i));
  std::vector<TensorId> inputs = graph.inputs();
  std::vector<TensorType> types;
  for (size_t i = 0; i < inputs.size(); ++i) types.push_back(graph.type(graph.input(i)));
  const Signal::Plan plan = signal.plan(types);
  if (plan.needs.table > 0) {
    Tensor table(Signal::memory_type(plan.needs.table));
    plan.needs.fill_table(&plan.signal, table.data());
    inputs.push_back(graph.add_constant(table));
  }
  graph.set_outputs(graph.add_many(signal, inputs));
}

void lower_circular_buffer(Lowering& graph, const OperatorView& op) {
  require_supported(op.custom_options().size() > 0 && CustomOptions(op.custom_options()).integer("cycles_max", 0) == 1,
                    "a buffer that ends some runs early is not supported: cycles_max must be 1");
  const TensorType type = declared_output(op, 0);
  require(type.rank() == 4 && type.shape[1] > 0, "its output must be [1, frames, width, channels]");
  const TensorId frames = graph.add(ReadVariable{op.own_variable(), type}, {});
  const TensorId latest = reshape(graph, graph.input(0), {1, 1, type.shape[2], type.shape[3]}, type);
  const TensorId result = concat(graph, {slice(graph, frames, 1, 1, type.shape[1] - 1), latest}, 1);
  graph.add_many(WriteVariable{op.own_variable()}, {result});
  graph.set_output(result);
}

}  // namespace edgewise::tflite
