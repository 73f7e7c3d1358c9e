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

Op Op::varying(Variation variation) {
  Op op = variation.make(variation.arguments.current());
  if (variation.arguments.varies()) op.variation_ = std::make_shared<const Variation>(std::move(variation));
  return op;
}

Op Op::at(TermValues values) const {
  Op op = variation_->make(variation_->arguments.at(values));
  op.variation_ = variation_;
  return op;
}

Op Op::changed(std::function<Op(const Op&)> change, Extents output) const {
  const auto make = [change = std::move(change), original = variation_](const Shape& values) {
    return change(original->make(values));
  };
  return varying({variation_->arguments, std::move(output), make});
}

}  // namespace edgewise
