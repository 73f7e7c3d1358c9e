#include "backends/cpu_acc/fusion.h"

#include <algorithm>
#include <map>

#include "backends/cpu_acc/element_nodes.h"
#include "backends/cpu_acc/layers/linear_layer.h"
#include "backends/tabulate.h"
#include "ops/movement.h"
#include "ops/pool.h"

namespace edgewise::cpu_acc {
namespace {

// Measured on Zen 3, with 512 KiB of second-level cache.
/// A smaller tensor stays in that cache anyway.
constexpr int64_t kBytesWorthFusing = 280 << 10;
/// The weights and windows of a whole chain must stay there together.
constexpr int64_t kMostChainBytes = 400 << 10;
/// Narrower rows make short matrices.
constexpr int64_t kNarrowestFusedRow = 14;
constexpr int64_t kNarrowestPlacedPart = 16;

class Fuser {
 public:
  Fuser(const Context& context, std::span<const NodeId> nodes)
      : context_(context), graph_(context.graph), first_(nodes.front()), end_(nodes.back() + 1), taken_(nodes.size()) {
    // Every reader of what these nodes write; `end_` stands for all that come after them.
    for (const NodeId id : nodes) {
      for (const TensorId input : graph_.nodes[id].inputs) {
        if (const auto found = readers_.find(input); found != readers_.end()) found->second.push_back(id);
      }
      if (!graph_.nodes[id].outputs.empty()) readers_[graph_.nodes[id].output()];
    }
    for (auto& [tensor, readers] : readers_) {
      if (context.last_readers[tensor] >= end_) readers.push_back(end_);
    }
  }

  std::vector<Chain> chains() {
    std::map<NodeId, Chain> by_last_node;
    std::map<TensorId, NodeId> open_ends;
    for (NodeId id = first_; id < end_; ++id) {
      if (taken_[id - first_]) continue;
      Unit unit{choose_kernel(context_, graph_.nodes[id]).entry, {id}};
      if (unit.entry->make_step == nullptr) add_epilogue(unit);
      const NodeId last = unit.nodes.back();
      Chain chain;
      if (const auto end = open_ends.find(graph_.nodes[id].input(0));
          end != open_ends.end() && can_pull(by_last_node[end->second], unit)) {
        chain = std::move(by_last_node.extract(end->second).mapped());
      }
      chain.already_placed = place_in_concatenation(graph_.nodes[id], by_last_node, open_ends);
      if (const TensorId output = graph_.nodes[last].output(); readers_[output].size() == 1) open_ends[output] = last;
      chain.units.push_back(std::move(unit));
      by_last_node[last] = std::move(chain);
    }
    std::vector<Chain> result;
    for (auto& [last, chain] : by_last_node) result.push_back(std::move(chain));
    return result;
  }

 private:
  bool is_free(NodeId id) const { return id < end_ && !taken_[id - first_]; }

  void add_epilogue(Unit& unit) {
    const bool whole_pixels = graph_.nodes[unit.nodes.front()].op.as<MatMul>() != nullptr;
    for (std::vector<NodeId> next;
         !(next = successors(graph_.nodes[unit.nodes.back()].output(), whole_pixels)).empty();) {
      for (const NodeId id : next) taken_[id - first_] = true;
      unit.nodes.insert(unit.nodes.end(), next.begin(), next.end());
    }
  }

  /// The nodes that can overwrite `x` in place with their result. `whole_pixels`: no block of it lacks any channel.
  std::vector<NodeId> successors(TensorId x, bool whole_pixels) {
    const std::vector<NodeId>& readers = readers_[x];
    if (readers.empty() || !std::ranges::all_of(readers, [&](NodeId id) { return is_free(id); })) return {};
    const Node& node = graph_.nodes[readers.front()];
    if (readers.size() == 1) {
      const bool fits =
          is_element_op(context_, node, x) && graph_.type(node.output()).byte_size() == graph_.type(x).byte_size();
      return fits || (whole_pixels && is_softmax_of_pixels(context_, node)) ? readers : std::vector<NodeId>();
    }
    // A gate such as x * sigmoid(x), which in 8 bits is still one table.
    std::vector<TensorId> known{x};
    std::vector<NodeId> gate;
    for (NodeId id = readers.front();
         readers.size() == 2 && is_free(id) && is_tabulable(graph_, graph_.nodes[id], known);) {
      gate.push_back(id);
      if (id == readers.back()) return gate;
      known.push_back(graph_.nodes[id].output());
      if (readers_[known.back()].size() != 1) break;
      id = readers_[known.back()].front();
    }
    return {};
  }

  /// If the node joins channels, lets the layers that feed only it write there, and returns their outputs.
  std::vector<TensorId> place_in_concatenation(const Node& node, std::map<NodeId, Chain>& chains,
                                               const std::map<TensorId, NodeId>& open_ends) const {
    const auto* concat = node.op.as<Concat>();
    if (concat == nullptr || concat->axis + 1 != graph_.type(node.output()).rank()) return {};
    std::vector<TensorId> placed;
    int64_t first_channel = 0;
    for (const TensorId input : node.inputs) {
      const int64_t channels = graph_.shape(input).back();
      // Narrow parts are quicker to copy than to write a sliver at a time.
      if (const auto end = open_ends.find(input); end != open_ends.end() && channels >= kNarrowestPlacedPart) {
        Chain& chain = chains[end->second];
        if (chain.units.back().entry->make_layer == make_linear_layer) {
          chain.destination = {node.output(), first_channel};
          placed.push_back(input);
        }
      }
      first_channel += channels;
    }
    return placed;
  }

  /// What a layer keeps in cache while it runs: its weights, and a window of input rows.
  int64_t resident_bytes(const Unit& unit) const {
    const Node& node = graph_.nodes[unit.nodes.front()];
    const Shape& input = graph_.shape(node.inputs[0]);
    const auto* conv = node.op.as<Conv>();
    const int64_t rows = (conv != nullptr ? conv->window : node.op.as<Pool>()->window)[0].extent();
    const int64_t size =
        graph_.type(node.inputs[0]).element == DataType::Float32 || (conv != nullptr && conv->groups > 1) ? 4 : 2;
    return ((conv != nullptr ? graph_.type(node.inputs[1]).size() : 0) + rows * input[2] * input[3]) * size;
  }

  /// Whether this product reads each of many float rows once, so that they need never exist together.
  bool is_attention(const Node& product) const {
    const TensorType& scores = graph_.type(product.inputs[0]);
    const TensorType& output = graph_.type(product.output());
    return scores.element == DataType::Float32 && static_cast<int64_t>(scores.byte_size()) >= kBytesWorthFusing &&
           scores.size() / scores.shape.back() == output.size() / output.shape.back();
  }

  bool can_pull(const Chain& chain, const Unit& unit) const {
    const Node& producer = graph_.nodes[chain.units.back().nodes.front()];
    const Node& consumer = graph_.nodes[unit.nodes.front()];
    if (producer.op.as<MatMul>() != nullptr && consumer.op.as<MatMul>() != nullptr) {
      return chain.units.size() == 1 && is_attention(consumer);
    }
    if (producer.op.as<Conv>() == nullptr || unit.entry->make_layer == nullptr) return false;
    if (consumer.op.as<Conv>() != nullptr) {
      const LinearView linear(graph_, consumer);
      const bool after_depthwise = LinearView(graph_, producer).is_depthwise();
      if (linear.is_dynamic() ||
          !(after_depthwise ? linear.is_pointwise() && linear.groups == 1 : linear.is_depthwise()))
        return false;
    } else if (consumer.op.as<Pool>() == nullptr) {
      return false;
    }
    const TensorType& between = graph_.type(consumer.inputs[0]);
    int64_t resident = resident_bytes(unit);
    for (const Unit& earlier : chain.units) resident += resident_bytes(earlier);
    return static_cast<int64_t>(between.byte_size()) >= kBytesWorthFusing && between.shape[1] > 1 &&
           between.shape[2] >= kNarrowestFusedRow && resident <= kMostChainBytes;
  }

  const Context& context_;
  const Graph& graph_;
  NodeId first_;
  NodeId end_;
  std::vector<bool> taken_;
  std::map<TensorId, std::vector<NodeId>> readers_;
};

}  // namespace

std::vector<Chain> fuse(const Context& context, std::span<const NodeId> nodes) {
  return Fuser(context, nodes).chains();
}

}  // namespace edgewise::cpu_acc
