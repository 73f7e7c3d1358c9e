#include "graph/op.h"

namespace edgewise {

const TensorType& Inference::input(size_t index) const {
  require(has_input(index), "input {} is missing", index);
  return *inputs_[index];
}

void Inference::add_dynamic_outputs(size_t count) {
  dynamic = true;
  outputs.resize(outputs.size() + count, TensorType{.shape = {0}});
}

void Op::run(const Operands& operands) const { impl_->run(operands); }

}  // namespace edgewise
