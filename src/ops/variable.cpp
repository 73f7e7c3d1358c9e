#include "ops/variable.h"

#include "ops/environment.h"

namespace edgewise {
namespace {

void copy_values(const Tensor& from, Tensor& to) { std::copy_n(from.data(), to.byte_size(), to.data()); }

void fill_with_real_zeros(Tensor& tensor) {
  std::fill_n(tensor.data(), tensor.byte_size(), std::byte{0});
  const int32_t zero_point = tensor.quantization().zero_point();
  for (int64_t i = 0; zero_point != 0 && i < tensor.size(); ++i) store_number(tensor, i, zero_point);
}

}  // namespace

void ReadVariable::infer(Inference& inference) const {
  if (type) {
    inference.add_output(type->shape, *type);
  } else {
    inference.add_dynamic_outputs(1);
  }
}

void ReadVariable::run(const Operands& operands) const {
  const Tensor& value = operands.environment->variable(variable);
  Tensor& output = operands.output();
  if (type && value.element() == output.element() && value.shape() == output.shape()) return copy_values(value, output);
  static const TensorType unassigned = Tensor().type();
  const bool assigned = value.type() != unassigned;
  if (!type) {
    if (!assigned) fail(ErrorKind::Runtime, "a variable is read before it is assigned");
    output.reset(value.type());
    return copy_values(value, output);
  }
  if (assigned && on_mismatch == Mismatch::Fail) {
    fail(ErrorKind::Runtime, "a variable holds {}, but is read as {}", value.type(), output.type());
  }
  fill_with_real_zeros(output);
}

void WriteVariable::infer(Inference& inference) const { inference.input(0); }

void WriteVariable::run(const Operands& operands) const {
  Tensor& value = operands.environment->variable(variable);
  if (value.type() != operands.input(0).type()) value.reset(operands.input(0).type());
  copy_values(operands.input(0), value);
}

}  // namespace edgewise
