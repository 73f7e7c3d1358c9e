#include "ops/signal.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "base/error.h"
#include "base/text.h"
#include "micro/signal/forms.h"
#include "ops/environment.h"
#include "ops/micro_types.h"

namespace edgewise {
namespace {

#define EW_NAMES_OF_FORM(symbol, type, kernel, planner, header, name, options, inputs, outputs) \
  {name, #header ".h", "ew_signal_" #kernel},
#define EW_KERNELS_OF_FORM(symbol, type, kernel, planner, header, name, options, inputs, outputs) \
  EW_SIGNAL_FORM(kernel, planner, options, inputs, outputs),
constexpr SignalForm kSignalForms[] = {EW_SIGNAL_FORMS(EW_NAMES_OF_FORM)};
constexpr ew_signal_form kSignalKernels[] = {EW_SIGNAL_FORMS(EW_KERNELS_OF_FORM)};

const ew_signal_form& kernels_of(const SignalForm& form) { return kSignalKernels[&form - kSignalForms]; }

ew_signal_tensor signal_tensor(DataType element, const Shape& shape) {
  const int64_t count = product(shape, 0, static_cast<int>(shape.size()));
  require_supported(count > 0 && count <= 1 << 25, "a tensor of {} values is not supported", count);
  return {micro_type_of(element).value_or(-1), static_cast<int32_t>(count),
          static_cast<int32_t>(shape.empty() ? 1 : shape.back())};
}

/// `describe` gives the signal_tensor of an operand.
Signal::Plan plan_signal(const Signal& op, const auto& describe) {
  const ew_signal_form& form = kernels_of(*op.form);
  require(op.outputs.size() == std::strlen(form.outputs), "it needs {} outputs", std::strlen(form.outputs));
  std::array<ew_signal_tensor, EW_MOST_SIGNAL_INPUTS> inputs{};
  std::array<ew_signal_tensor, 2> outputs{};
  for (size_t i = 0; i < op.operand_count(); ++i) inputs[i] = describe(i);
  for (size_t i = 0; i < op.outputs.size(); ++i) outputs[i] = signal_tensor(op.outputs[i].element, op.outputs[i].shape);
  Signal::Plan plan{};
  std::ranges::copy(op.options, plan.signal.options);
  require(ew_plan_signal(&form, inputs.data(), outputs.data(), &plan.signal, &plan.needs) != 0,
          "its tensors and options do not fit one another");
  return plan;
}

}  // namespace

const SignalForm& SignalForm::of(std::string_view name, DataType input) {
  const SignalForm* form = std::ranges::find_if(kSignalForms, [&](const SignalForm& candidate) {
    return candidate.name == name && EW_TYPE_OF_LETTER(kernels_of(candidate).inputs[0]) == micro_type_of(input);
  });
  require_supported(form != std::end(kSignalForms), "{} values are not supported", input);
  return *form;
}

std::vector<std::string> SignalForm::option_names() const {
  std::vector<std::string> names = split(kernels_of(*this).options, ' ');
  std::erase(names, "");
  return names;
}

size_t Signal::operand_count() const { return std::strlen(kernels_of(*form).inputs); }

Signal::Plan Signal::plan(std::span<const TensorType> operands) const {
  require(operands.size() == operand_count(), "it needs {} inputs", operand_count());
  return plan_signal(*this, [&](size_t i) { return signal_tensor(operands[i].element, operands[i].shape); });
}

void Signal::infer(Inference& inference) const {
  const auto describe = [&](size_t i) { return signal_tensor(inference.input(i).element, inference.input(i).shape); };
  inference.scratch_bytes = plan_signal(*this, describe).needs.scratch;
  inference.outputs = outputs;
}

void Signal::run(const Operands& operands) const {
  const Plan plan = plan_signal(
      *this, [&](size_t i) { return signal_tensor(operands.input(i).element(), operands.input(i).shape()); });
  ew_signal_operands places{.scratch = operands.scratch};
  for (size_t i = 0; i < operand_count(); ++i) places.inputs[i] = operands.input(i).data();
  for (size_t i = 0; i < outputs.size(); ++i) places.outputs[i] = operands.output(i).data();
  if (plan.needs.table > 0) places.table = operands.input(operand_count()).data();
  if (plan.needs.state > 0) {
    Tensor& state = operands.environment->variable(variable);
    if (state.element() != DataType::Int32 || std::cmp_less(state.byte_size(), plan.needs.state))
      state = Tensor(memory_type(plan.needs.state));
    places.state = state.data();
  }
  if (kernels_of(*form).run(&plan.signal, &places) == 0) fail(ErrorKind::Runtime, "a value is out of range");
}

}  // namespace edgewise
