#include "ops/custom.h"

namespace edgewise {

void Custom::infer(Inference& inference) const {
  std::vector<TensorType> inputs;
  for (size_t i = 0; i < inference.input_count(); ++i) {
    inputs.push_back(inference.has_input(i) ? inference.input(i) : TensorType{.shape = {0}});
  }
  inference.outputs = implementation->infer(inputs, options.span());
}

void Custom::run(const Operands& operands) const {
  implementation->run(operands.inputs, operands.outputs, options.span());
}

}  // namespace edgewise
