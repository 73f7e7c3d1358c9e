#include "graph/op.h"

#include "graph/graph.h"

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

Op Op::before_transpose(const Permutation& permutation) const {
  if (variation_ == nullptr) return impl_->before_transpose(permutation).value_or(*this);
  return changed([permutation](const Op& fixed) { return fixed.before_transpose(permutation); },
                 reordered(variation_->output, inverse_of(permutation)));
}

size_t Op::permutable_inputs(const Graph& graph, const Node& node) const {
  return impl_->permutable_inputs(graph, node).value_or(family() == OpFamily::Elementwise ? node.inputs.size() : 0);
}

Int8Role Op::int8_role(const Graph& graph, const Node& node) const {
  if (const std::optional<Int8Role> role = impl_->int8_role(graph, node)) return *role;
  if (family() == OpFamily::Movement) return value_inputs(node) > 1 ? Int8Role::Joins : Int8Role::Picks;
  if (family() != OpFamily::Layer) return Int8Role::Float;
  const bool is_constant =
      graph.is_constant(node.input(1)) && (node.input(2) == kNoTensor || graph.is_constant(node.input(2)));
  return is_constant && graph.type(node.input(1)).rank() <= 4 ? Int8Role::Layer : Int8Role::Float;
}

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
