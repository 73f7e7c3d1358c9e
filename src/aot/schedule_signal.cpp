// Fourier transforms, and TFLite Micro's Signal operators.
#include "aot/schedulers.h"
#include "micro/kernels/fourier.h"
#include "ops/fourier.h"
#include "ops/signal.h"

namespace edgewise::aot {

void schedule_fourier(ScheduleBuilder& builder, const Node& node) {
  const Fourier& op = *node.op.as<Fourier>();
  const Shape& shape = builder.type(node.input(0)).shape;
  const auto length = static_cast<int32_t>(shape[op.axis]);
  require_supported(length <= 1 << 15, "a transform of length {}", length);
  const ew_fourier sizes{.length = length, .input_parts = static_cast<int32_t>(shape.back())};
  std::vector<float> roots(2 * static_cast<size_t>(length));
  ew_fill_roots(length, roots.data());
  const Record fourier{"ew_fourier",
                       {{"outer", product(shape, 0, op.axis)},
                        {"inner", product(shape, op.axis + 1, static_cast<int>(shape.size()) - 1)},
                        {"length", length},
                        {"input_length", length},
                        {"input_parts", sizes.input_parts},
                        {"output_length", builder.type(node.output()).shape[op.axis]},
                        {"output_parts", 2},
                        {"inverse", op.inverse}}};
  builder.call("fourier.h", "ew_fourier_f32",
               {fourier, builder.constant("roots", roots), builder.read(node.input(0)), builder.write(node.output()),
                builder.scratch(ew_fourier_scratch_bytes(&sizes))});
}

void schedule_signal(ScheduleBuilder& builder, const Node& node) {
  const Signal& op = *node.op.as<Signal>();
  std::vector<TensorType> types;
  Record inputs;
  for (size_t i = 0; i < op.operand_count(); ++i) {
    types.push_back(builder.type(node.input(i)));
    inputs.fields.push_back({"", builder.read(node.input(i))});
  }
  Record outputs;
  for (const TensorId id : node.outputs) outputs.fields.push_back({"", builder.write(id)});
  const auto [signal, needs] = op.plan(types);
  Record operands{"ew_signal_operands", {{"inputs", inputs}, {"outputs", outputs}}};
  if (needs.state > 0)
    operands.fields.push_back({"state", builder.state(op.variable, Signal::memory_type(needs.state))});
  if (needs.table > 0) operands.fields.push_back({"table", builder.read(node.inputs.back())});
  if (needs.scratch > 0) operands.fields.push_back({"scratch", builder.scratch(needs.scratch)});

  const auto sizes = [](const ew_signal_tensor& tensor) {
    return list_of(std::array<int64_t, 3>{tensor.type, tensor.count, tensor.length});
  };
  const Record parameters{"ew_signal",
                          {{"input", sizes(signal.input)},
                           {"output", sizes(signal.output)},
                           {"table_count", signal.table_count},
                           {"options", list_of(std::vector<int64_t>(signal.options, std::end(signal.options)))}}};
  builder.add({Statement::Kind::CheckedCall,
               fmt::format("signal/{}", op.form->header),
               op.form->kernel,
               {parameters, operands}});
}

}  // namespace edgewise::aot
