// One sweep moves each Transpose past the node that reads it, so that it travels until it meets another. A look ahead
// stops it where going on would cost more, such as before an upsampling that feeds an output. Costs count elements.
//
// Valid for the operators that have `permutable_inputs`, which compute the same values in any layout. Float sums may
// change their order; integer nodes whose rounding depends on the order are not passed.
#include <unordered_set>

#include "ops/movement.h"
#include "ops/resize.h"
#include "passes/matching.h"
#include "passes/permute.h"
#include "passes/rules.h"

namespace edgewise {
namespace {

/// Shares of a cost must add up to the whole, in spite of rounding.
bool exceeds(double cost, double other) { return cost > other * (1 + 1e-9); }

/// A Reshape that does not reinterpret its elements.
bool is_view(const Graph& graph, const Node& node) {
  if (!node.op.as<Reshape>()) return false;
  const TensorType& output = graph.type(node.output());
  return output.size() > 0 && !output.quantization.per_axis() && ElementType(graph.type(node.input(0))) == output;
}

/// Whether a Transpose can pass a Reshape that merges axes depends on its permutation, which the look ahead does not
/// know. So it has to assume one way or the other.
enum class Outlook : uint8_t { MergesBlock, MergesPass };

/// The computed inputs whose layout a node can follow, without repeats.
std::vector<TensorId> followed_inputs(const Graph& graph, const Node& node, Outlook outlook) {
  std::vector<TensorId> inputs(node.inputs.begin(), node.inputs.begin() + node.op.permutable_inputs(graph, node));
  if (is_view(graph, node) &&
      (outlook == Outlook::MergesPass || !merges_axes(graph.shape(node.input(0)), graph.shape(node.output())))) {
    inputs = node.inputs;
  }
  std::erase_if(inputs, [&](TensorId id) { return id == kNoTensor || graph.is_constant(id); });
  std::ranges::sort(inputs);
  inputs.erase(std::unique(inputs.begin(), inputs.end()), inputs.end());
  return inputs;
}

/// For each tensor, what its readers would spend on transposing if it were handed to them in another layout.
std::vector<double> downstream_costs(const Graph& graph, Outlook outlook) {
  const auto size = [&](TensorId id) { return static_cast<double>(graph.type(id).size()); };
  std::vector<double> costs(graph.tensors.size());
  for (const TensorId id : graph.outputs) costs[id] += size(id);
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    if (node->op.as<Transpose>()) continue;  // It absorbs another for nothing.
    const std::vector<TensorId> followed = followed_inputs(graph, *node, outlook);
    double total = 0;
    for (const TensorId id : followed) total += size(id);
    const double passed_on = total > 0 ? std::min({costs[node->output()], size(node->output()), total}) : 0;
    for (const TensorId id : followed) costs[id] += total > 0 ? passed_on * size(id) / total : 0;
    for (const TensorId id : node->inputs) {
      if (id != kNoTensor && !std::ranges::binary_search(followed, id)) costs[id] += size(id);
    }
  }
  return costs;
}

/// A tensor as a transposition of another.
struct Transposed {
  TensorId source;
  Permutation permutation;
};

/// A file may give a Transpose's output a quantisation of its own, which no other node could stand in for.
bool is_plain_transpose(const Graph& graph, const Node& node) {
  if (!node.op.as<Transpose>()) return false;
  const Quantization& before = graph.type(node.input(0)).quantization;
  const Quantization& after = graph.type(node.output()).quantization;
  return before.scales == after.scales && before.zero_points == after.zero_points;
}

std::optional<Transposed> as_transposed(const Rewriter& rewriter, TensorId id) {
  const Node* node = rewriter.producer(id);
  if (node == nullptr || !is_plain_transpose(rewriter.graph(), *node)) return std::nullopt;
  return Transposed{node->input(0), node->op.as<Transpose>()->permutation};
}

/// Transposing a tensor, merged with the Transpose that wrote it.
Transposed merged(const Rewriter& rewriter, TensorId x, const Permutation& permutation) {
  const std::optional<Transposed> first = as_transposed(rewriter, x);
  return first ? Transposed{first->source, chain(first->permutation, permutation)} : Transposed{x, permutation};
}

TensorId transpose_merged(Rewriter& rewriter, TensorId x, const Permutation& permutation) {
  const Transposed both = merged(rewriter, x, permutation);
  return transpose(rewriter, both.source, both.permutation);
}

TensorId merge_transposes(Rewriter& rewriter, const Node& node) {
  if (!is_plain_transpose(rewriter.graph(), node)) return kNoTensor;
  const Transposed both = merged(rewriter, node.input(0), node.op.as<Transpose>()->permutation);
  const bool changes = both.source != node.input(0) || std::ranges::is_sorted(both.permutation);
  return changes ? transpose(rewriter, both.source, both.permutation) : kNoTensor;
}

class Pusher {
 public:
  Pusher(const Graph& graph, Outlook outlook) : graph_(graph), costs_(downstream_costs(graph, outlook)) {}

  TensorId rewrite(Rewriter& rewriter, const Node& node) {
    TensorId result = merge_transposes(rewriter, node);
    if (result == kNoTensor) result = is_view(graph_, node) ? pass_reshape(rewriter, node) : pass_node(rewriter, node);
    if (exceeds(costs_[node.output()], size(node.output())))
      staying_.insert(result != kNoTensor ? result : node.output());
    return result;
  }

 private:
  double size(TensorId id) const { return static_cast<double>(graph_.type(id).size()); }
  double cost_after(const Node& node) const { return std::min(costs_[node.output()], size(node.output())); }

  /// What is saved if a node stops reading this result of a Transpose.
  double saving(TensorId id) const { return staying_.contains(id) ? 0 : size(id); }

  TensorId pass_reshape(Rewriter& rewriter, const Node& node) const {
    const std::optional<Transposed> input = as_transposed(rewriter, node.input(0));
    if (!input || rewriter.count(node.output()) == 0) return kNoTensor;
    const Extents source = rewriter.extents(input->source);
    const ReshapeFirst steps = reshape_first(source, input->permutation, rewriter.extents(node.output()));
    const bool gathers = !moves_nothing(source, steps.gather);
    // A channel or pixel shuffle, which splits axes and so has more than four, can be done in its source's layout.
    const bool pays =
        gathers ? source.size() > 4 && cost_after(node) == 0 : !exceeds(cost_after(node), saving(node.input(0)));
    if (!pays) return kNoTensor;
    const TensorId gathered = gathers ? transpose(rewriter, input->source, steps.gather) : input->source;
    return transpose(rewriter, reshape(rewriter, gathered, steps.shape), steps.permutation);
  }

  /// The permutation of the largest transposed input that has all the output's axes.
  std::optional<Permutation> leading_permutation(const Rewriter& rewriter, const Node& node,
                                                 const std::vector<TensorId>& inputs) const {
    std::optional<Permutation> leading;
    double largest = 0;
    for (const TensorId id : inputs) {
      const std::optional<Transposed> input = as_transposed(rewriter, id);
      if (!input || rewriter.rank(id) != rewriter.rank(node.output()) || size(id) <= largest) continue;
      leading = input->permutation;
      largest = size(id);
    }
    return leading;
  }

  bool pays_to_pass(const Rewriter& rewriter, const Node& node, const std::vector<TensorId>& inputs,
                    const Permutation& permutation) const {
    const int rank = rewriter.rank(node.output());
    const Permutation inverse = inverse_of(permutation);
    double cost = cost_after(node);
    double saved = 0;
    for (const TensorId id : inputs) {
      const Transposed operand = rewriter.rank(id) == rank ? merged(rewriter, id, inverse) : Transposed{id, inverse};
      if (!moves_nothing(widened(graph_.shape(operand.source), rank), operand.permutation)) cost += size(id);
      if (operand.source != id) saved += saving(id);
    }
    // On a tie it moves on, which brings the node next to the one that it may fuse with.
    const bool leaves_rows = node.op.works_along(rank - 1) && permutation.back() != rank - 1;
    return leaves_rows ? exceeds(saved, cost) : !exceeds(cost, saved);
  }

  /// Interpolated integers round in the order of their axes.
  bool keeps_bits(const Node& node, const Permutation& permutation) const {
    const auto* resize = node.op.as<Resize>();
    return resize == nullptr || resize->interpolation == Interpolation::Nearest ||
           is_float(graph_.type(node.output()).element) ||
           std::ranges::is_sorted(resize->axes, {}, [&](const ResizeAxis& axis) { return permutation[axis.axis]; });
  }

  TensorId pass_node(Rewriter& rewriter, const Node& node) const {
    const std::vector<TensorId> followed = followed_inputs(graph_, node, Outlook::MergesBlock);
    const std::optional<Permutation> permutation = leading_permutation(rewriter, node, followed);
    if (!permutation || !keeps_bits(node, *permutation) || !pays_to_pass(rewriter, node, followed, *permutation))
      return kNoTensor;

    const Permutation inverse = inverse_of(*permutation);
    std::vector<TensorId> inputs = node.inputs;
    for (TensorId& id : std::span(inputs).first(node.op.permutable_inputs(graph_, node))) {
      if (id == kNoTensor || (rewriter.count(id).is(1) && rewriter.rank(id) < std::ssize(inverse))) continue;
      id = transpose_merged(
          rewriter, reshape(rewriter, id, widened(rewriter.extents(id), rewriter.rank(node.output()))), inverse);
    }
    ElementType element = graph_.type(node.output());
    if (element.quantization.per_axis()) element.quantization.axis = (*permutation)[element.quantization.axis];
    return transpose(rewriter, rewriter.add(node.op.before_transpose(*permutation), std::move(inputs), element),
                     *permutation);
  }

  static Extents widened(Extents shape, int rank) {
    shape.insert(shape.begin(), rank - shape.size(), 1);
    return shape;
  }

  const Graph& graph_;
  std::vector<double> costs_;
  std::unordered_set<TensorId>
      staying_;  ///< Tensors that are cheapest to have in their own layout, whoever reads them.
};

int64_t transposed_elements(const Graph& graph) {
  int64_t total = 0;
  for (const Node& node : graph.nodes) {
    const auto* op = node.op.as<Transpose>();
    if (op != nullptr && !moves_nothing(graph.shape(node.input(0)), op->permutation))
      total += graph.type(node.output()).size();
  }
  return total;
}

/// One sweep, which is undone if it leaves more than `limit` elements to transpose: the look ahead is an estimate.
void push_transposes(Graph& graph, ConstantFolder& folder, Outlook outlook, int64_t limit) {
  std::vector<Node> nodes = graph.nodes;
  std::vector<TensorId> outputs = graph.outputs;
  Pusher pusher(graph, outlook);
  const auto rule = [&](Rewriter& rewriter, const Node& node) { return pusher.rewrite(rewriter, node); };
  if (!Rewriter::apply(graph, folder, rule)) return;
  share_common_nodes(graph, folder);
  if (transposed_elements(graph) <= limit) return;
  graph.nodes = std::move(nodes);
  graph.outputs = std::move(outputs);
}

}  // namespace

void cancel_transposes(Graph& graph, ConstantFolder& folder) {
  if (std::ranges::none_of(graph.nodes, [](const Node& node) { return node.op.as<Transpose>() != nullptr; })) return;
  Rewriter::apply(graph, folder, [](Rewriter& rewriter, const Node& node) { return merge_transposes(rewriter, node); });
  share_common_nodes(graph, folder);
  push_transposes(graph, folder, Outlook::MergesBlock, transposed_elements(graph));
  push_transposes(graph, folder, Outlook::MergesPass, transposed_elements(graph) - 1);
}

TensorId settle_transpose(Rewriter& rewriter, const Node& node) {
  const auto* op = node.op.as<Transpose>();
  if (op == nullptr) return kNoTensor;
  if (moves_nothing(rewriter.extents(node.input(0)), op->permutation)) {
    return reshape(rewriter, node.input(0), rewriter.extents(node.output()), rewriter.element_type(node.output()));
  }
  auto pad = rewriter.match_sole<Pad>(node.input(0));
  if (!pad || rewriter.element_type(node.output()).quantization.per_axis() ||
      rewriter.element_type(pad->input(0)) != rewriter.element_type(node.output()))
    return kNoTensor;
  pad->inputs[0] = transpose_merged(rewriter, pad->input(0), op->permutation);
  return rewriter.add(pad->op.before_transpose(inverse_of(op->permutation)), pad->inputs);
}

}  // namespace edgewise
