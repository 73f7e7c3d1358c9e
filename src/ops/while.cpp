#include "ops/while.h"

#include "ops/environment.h"

namespace edgewise {

void While::infer(Inference& inference) const {
  require(invariant.size() == inference.input_count(), "a loop has {} inputs, not {}", inference.input_count(),
          invariant.size());
  for (size_t i = 0; i < invariant.size(); ++i) inference.input(i);
  inference.add_dynamic_outputs(invariant.size());
  inference.scratch_bytes = invariant.size() * sizeof(const Tensor*);
}

void While::run(const Operands& operands) const {
  const std::span values(reinterpret_cast<const Tensor**>(operands.scratch), invariant.size());
  std::ranges::copy(operands.inputs, values.begin());
  const auto goes_on = [&] {
    const std::span<const Tensor> verdict = operands.environment->call(condition, values, invariant);
    require(verdict.size() == 1 && verdict[0].size() == 1, "a loop's condition must be one value");
    return number_at(verdict[0], 0) != 0;
  };
  while (goes_on()) {
    const std::span<const Tensor> results = operands.environment->call(body, values, invariant);
    require(results.size() == values.size(), "a loop's body gives {} values for {}", results.size(), values.size());
    for (size_t i = 0; i < values.size(); ++i) {
      if (invariant[i] == 0) values[i] = &results[i];
    }
  }
  for (size_t i = 0; i < values.size(); ++i) {
    if (invariant[i] != 0) continue;
    operands.output(i).reset(values[i]->type());
    std::copy_n(values[i]->data(), values[i]->byte_size(), operands.output(i).data());
  }
}

}  // namespace edgewise
