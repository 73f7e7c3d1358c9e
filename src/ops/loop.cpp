#include "ops/loop.h"

#include "ops/environment.h"

namespace edgewise {
namespace {

class Stack {
 public:
  explicit Stack(const Stacking& stacking) : stacking_(stacking), type_(stacking.if_empty) {}

  void push(const Tensor& value) {
    const bool fits = value.element() == type_.element && (stacking_.joins || value.shape() == type_.shape);
    if (count_ > 0 && !fits) {
      fail(ErrorKind::Runtime, "step {} gives {} where earlier steps gave {}", count_, value.type(), type_);
    }
    if (count_++ == 0) type_ = value.type();
    elements_ += value.size();
    require_supported(std::max(elements_, count_) <= kMaxElements, "a loop's output exceeds {} elements", kMaxElements);
    require_within(Limit::TensorBytes, static_cast<int64_t>(bytes_.size() + value.byte_size()),
                   "a loop's output has too many bytes after {} steps", count_);
    bytes_.insert(bytes_.end(), value.data(), value.data() + value.byte_size());
  }

  void store(Tensor& output) const {
    if (stacking_.joins) {
      output.reset({type_.element, {elements_}});
      std::ranges::copy(bytes_, output.data());
      return;
    }
    TensorType type{type_.element, type_.shape};
    const int axis = resolve_axis(stacking_.axis, type.rank() + 1);
    type.shape.insert(type.shape.begin() + axis, count_);
    validate(type);
    output.reset(type);
    if (bytes_.empty()) return;
    const int64_t outer = product(type.shape, 0, axis);
    const int64_t block = std::ssize(bytes_) / count_ / outer;
    for (int64_t i = 0; i < count_ * outer; ++i) {
      const int64_t step = stacking_.reverse ? count_ - 1 - i / outer : i / outer;
      std::copy_n(bytes_.data() + i * block, block, output.data() + (i % outer * count_ + step) * block);
    }
  }

 private:
  const Stacking& stacking_;
  TensorType type_;
  std::vector<std::byte> bytes_;
  int64_t count_ = 0;
  int64_t elements_ = 0;
};

/// Where a body's operands lie.
struct Layout {
  size_t first_state;   ///< Among the arguments.
  size_t first_result;  ///< The same state's place among the results.
  size_t states;
  size_t varying;  ///< How many of the leading arguments change from step to step.
};

class Steps {
 public:
  Steps(const Operands& operands, size_t body, Layout layout, const std::vector<Stacking>& stacks)
      : arguments(operands.inputs.begin(), operands.inputs.end()),
        operands_(operands),
        body_(body),
        layout_(layout),
        stacks_(stacks.begin(), stacks.end()),
        invariant_(arguments.size(), 1) {
    std::fill_n(invariant_.begin(), layout.varying, 0);
  }

  std::span<const Tensor> step() {
    const std::span<const Tensor> results = operands_.environment->call(body_, arguments, invariant_);
    const size_t first_stacked = layout_.first_result + layout_.states;
    require(results.size() == first_stacked + stacks_.size(), "the body gives {} results, not {}", results.size(),
            first_stacked + stacks_.size());
    for (size_t i = 0; i < layout_.states; ++i) arguments[layout_.first_state + i] = &results[layout_.first_result + i];
    for (size_t i = 0; i < stacks_.size(); ++i) stacks_[i].push(results[first_stacked + i]);
    return results;
  }

  void store_outputs() const {
    for (size_t i = 0; i < layout_.states; ++i) operands_.output(i) = *arguments[layout_.first_state + i];
    for (size_t i = 0; i < stacks_.size(); ++i) stacks_[i].store(operands_.output(layout_.states + i));
  }

  std::vector<const Tensor*> arguments;

 private:
  const Operands& operands_;
  size_t body_;
  Layout layout_;
  std::vector<Stack> stacks_;
  std::vector<uint8_t> invariant_;
};

int64_t only_value(const Tensor& tensor, std::string_view role) {
  require(tensor.size() == 1, "the {} should be one value, not {}", role, tensor.type());
  return integer_at(tensor, 0);
}

}  // namespace

void Loop::infer(Inference& inference) const {
  require(inference.input_count() >= 2, "a loop needs places for a limit and a condition");
  for (size_t i = 0; i < states; ++i) inference.input(2 + i);
  inference.add_dynamic_outputs(states + stacks.size());
}

void Loop::run(const Operands& operands) const {
  Steps steps(operands, body, {.first_state = 2, .first_result = 1, .states = states, .varying = 2 + states}, stacks);
  const int64_t limit = operands.optional_input(0) != nullptr ? only_value(operands.input(0), "limit") : INT64_MAX;
  int64_t count = 0;
  bool always = true;
  const Tensor number = Tensor::borrow({DataType::Int64, {}}, &count);
  const Tensor no_condition = Tensor::borrow({DataType::Bool, {}}, &always);
  steps.arguments[0] = &number;
  if (operands.optional_input(1) == nullptr) steps.arguments[1] = &no_condition;
  for (; count < limit && only_value(*steps.arguments[1], "condition") != 0; ++count) {
    steps.arguments[1] = &steps.step().front();
  }
  steps.store_outputs();
}

void Scan::infer(Inference& inference) const {
  require(sequences > 0, "there is nothing to scan");
  for (size_t i = 0; i < states + sequences; ++i) {
    const TensorType& input = inference.input(i);
    require(i < states || (input.rank() > 0 && input.shape[0] == inference.input(states).shape[0]),
            "{} cannot be scanned in step with the first sequence", input);
  }
  inference.add_dynamic_outputs(states + stacks.size());
}

void Scan::run(const Operands& operands) const {
  Steps steps(operands, body, {.first_state = 0, .first_result = 0, .states = states, .varying = states + sequences},
              stacks);
  std::vector<Tensor> slices(sequences);
  for (size_t i = 0; i < sequences; ++i) {
    const Tensor& sequence = operands.input(states + i);
    slices[i].reset({sequence.element(), Shape(sequence.shape().begin() + 1, sequence.shape().end())});
    steps.arguments[states + i] = &slices[i];
  }
  for (int64_t position = 0; position < operands.input(states).shape()[0]; ++position) {
    for (size_t i = 0; i < sequences; ++i) {
      const size_t size = slices[i].byte_size();
      std::copy_n(operands.input(states + i).data() + position * size, size, slices[i].data());
    }
    steps.step();
  }
  steps.store_outputs();
}

}  // namespace edgewise
