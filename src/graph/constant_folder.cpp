#include "graph/constant_folder.h"

#include <algorithm>
#include <cstring>

namespace edgewise {
namespace {

/// Shapes, axes and scalars: cheaper to compute at once and compare by value than to track.
constexpr size_t kSmallBytes = 256;
/// Recipes call one another, so a longer chain is cut by keeping a result.
constexpr int kMaxDepth = 24;
/// Lowerings make per-channel vectors afresh each time; up to this size they are compared by value.
constexpr size_t kComparedBytes = 64 << 10;

bool is_small(const TensorType& type) { return type.byte_size() <= kSmallBytes; }

bool same_values(const GraphTensor& a, const GraphTensor& b) {
  if (a.type != b.type) return false;
  if (a.constant == b.constant) return true;
  if (!a.constant || !b.constant || a.type.byte_size() > kComparedBytes) return false;
  return std::ranges::equal(a.constant->bytes().span(), b.constant->bytes().span());
}

std::shared_ptr<const Provenance> provenance_of(const Graph& graph, const Node& node) {
  if (node.outputs.size() != 1 || node.input(0) == kNoTensor ||
      graph.type(node.output()).element != DataType::Float32) {
    return nullptr;
  }
  const GraphTensor& input = graph.tensors[node.input(0)];
  if (input.type.element != DataType::Float32) {
    auto provenance = std::make_shared<Provenance>(Provenance{input, {node.op}});
    for (const TensorId id : std::span(node.inputs).subspan(1)) {
      provenance->parameters.push_back(id == kNoTensor ? GraphTensor() : graph.tensors[id]);
    }
    return provenance;
  }
  if (node.inputs.size() != 1) return nullptr;
  const auto& earlier = input.constant->provenance();
  if (!earlier) return is_small(input.type) ? nullptr : std::make_shared<Provenance>(Provenance{input, {node.op}});
  if (std::ssize(earlier->steps) >= kMaxDepth) return nullptr;
  auto provenance = std::make_shared<Provenance>(*earlier);
  provenance->steps.push_back(node.op);
  return provenance;
}

}  // namespace

struct ConstantFolder::Derivation {
  Node node;
  std::vector<GraphTensor> inputs;  ///< An omitted one has no constant.
  std::vector<TensorType> outputs;

  bool matches(const Derivation& other) const {
    return node.op == other.node.op && outputs == other.outputs &&
           std::ranges::equal(inputs, other.inputs, same_values);
  }

  std::vector<Bytes> evaluate() const {
    std::vector<ConstantValues> held;
    held.reserve(inputs.size());
    std::vector<const Tensor*> sources;
    for (const GraphTensor& input : inputs) sources.push_back(input.constant ? &*held.emplace_back(input) : nullptr);

    std::vector<Bytes> results;
    std::vector<Tensor> tensors;
    tensors.reserve(outputs.size());
    std::vector<Tensor*> targets;
    for (const TensorType& type : outputs) {
      const std::shared_ptr<std::byte> block = allocate(type.byte_size());
      results.emplace_back(block, type.byte_size());
      targets.push_back(&tensors.emplace_back(Tensor::borrow(type, block.get())));
    }
    const std::shared_ptr<std::byte> scratch = node.scratch_bytes > 0 ? allocate(node.scratch_bytes) : nullptr;
    run_reference(node, {sources, targets, scratch.get()});
    for (const GraphTensor& input : inputs) {
      if (input.constant) input.constant->release_pages();
    }
    return results;
  }
};

std::vector<ConstantPtr> ConstantFolder::fold(const Graph& graph, const Node& node) {
  auto derivation = std::make_shared<Derivation>(Derivation{node, {}, {}});
  const GraphTensor* largest = nullptr;
  int depth = 1;
  for (const TensorId id : node.inputs) {
    const GraphTensor& input = derivation->inputs.emplace_back(id == kNoTensor ? GraphTensor() : graph.tensors[id]);
    if (!input.constant) continue;
    depth = std::max(depth, input.constant->depth() + 1);
    if (largest == nullptr || input.type.byte_size() > largest->type.byte_size()) largest = &graph.tensors[id];
  }
  for (const TensorId id : node.outputs) derivation->outputs.push_back(graph.type(id));

  const std::shared_ptr<const Provenance> provenance = provenance_of(graph, node);
  std::vector<ConstantPtr> results;
  if (std::ranges::all_of(derivation->outputs, is_small) || depth > kMaxDepth) {
    for (Bytes& bytes : derivation->evaluate()) {
      results.push_back(std::make_shared<Constant>(std::move(bytes), nullptr, 0, provenance));
    }
    return results;
  }

  const Constant* key = largest != nullptr ? largest->constant.get() : nullptr;
  const std::lock_guard lock(mutex_);
  auto [entry, end] = entries_.equal_range(key);
  for (; entry != end; ++entry) {
    const auto earlier = entry->second.derivation.lock();
    if (earlier && earlier->matches(*derivation)) break;
  }
  if (entry == end) {
    forget_unused();
    entry = entries_.emplace(key, Entry{derivation, std::vector<std::weak_ptr<const Constant>>(node.outputs.size())});
  }
  for (size_t i = 0; i < node.outputs.size(); ++i) {
    ConstantPtr result = entry->second.outputs[i].lock();
    if (!result) {
      const auto recipe = [derivation, i] { return derivation->evaluate()[i]; };
      result = std::make_shared<Constant>(Bytes(), recipe, depth, provenance);
    }
    entry->second.outputs[i] = result;
    results.push_back(std::move(result));
  }
  return results;
}

void ConstantFolder::forget_unused() {
  if (entries_.size() < next_sweep_) return;
  std::erase_if(entries_, [](const auto& entry) { return entry.second.derivation.expired(); });
  next_sweep_ = 2 * entries_.size() + 64;
}

}  // namespace edgewise
