#include "quantize/widening.h"

#include <algorithm>
#include <cmath>

#include "media/values.h"
#include "quantize/roles.h"

namespace edgewise {
namespace {

/// One of the model's nodes that is int8 under the plan.
struct Candidate {
  const SourceNode* origin;
  std::set<const SourceNode*> fused;  ///< It, and those that share a node with it.
  double cost = 0;                    ///< Multiply-adds and values.
  double harm = 0;                    ///< The outputs' squared error if it alone is int8.
};

std::vector<Candidate> candidates_in(const Graph& graph, const IntegerPlan& plan) {
  std::vector<Candidate> candidates;
  for (const Node& node : graph.nodes) {
    const bool rounds =
        is_one_of(role_of(graph, node), {Int8Role::Layer, Int8Role::Computes, Int8Role::Mixes, Int8Role::Joins});
    if (node.origins.empty() || !(rounds || plan.loops.contains(&node))) continue;
    const SourceNode* origin = &main_origin(node);
    if (plan.float_nodes.contains(origin)) continue;
    const auto known = std::ranges::find(candidates, origin, &Candidate::origin);
    Candidate& candidate = known != candidates.end() ? *known : candidates.emplace_back(Candidate{origin});
    candidate.fused.insert(node.origins.begin(), node.origins.end());
    candidate.cost += static_cast<double>(node.multiply_adds + graph.type(node.output()).size());
  }
  return candidates;
}

std::set<const SourceNode*> origins_of(std::span<const Candidate> candidates) {
  std::set<const SourceNode*> origins;
  for (const Candidate& candidate : candidates) origins.insert(candidate.origin);
  return origins;
}

/// All the outputs for all the samples, end to end.
std::vector<double> outputs_on(const std::shared_ptr<const LoadedModel>& model, const Graph& graph,
                               std::span<const Arguments> samples, const QuantizeOptions& options) {
  constexpr size_t kMostSamples = 12;
  Probe probe(model, graph, graph.outputs, options);
  std::vector<double> values;
  for (size_t i = 0, count = std::min(samples.size(), kMostSamples); i < count; ++i) {
    for (const Tensor* output : probe.run(samples[options.streams ? i : i * samples.size() / count])) {
      std::ranges::copy(real_values(*output), std::back_inserter(values));
    }
  }
  return values;
}

void measure_harm(std::vector<Candidate>& candidates, const std::shared_ptr<const LoadedModel>& model,
                  const Graph& graph, const Observations& observations, IntegerPlan plan,
                  std::span<const Arguments> samples, const QuantizeOptions& options) {
  plan.integer_inputs = false;
  plan.integer_outputs = false;
  const std::vector<double> exact = outputs_on(model, graph, samples, options);
  for (size_t i = 0; i < candidates.size(); ++i) {
    std::set<const SourceNode*> others = origins_of(candidates);
    std::erase_if(others, [&](const SourceNode* other) { return candidates[i].fused.contains(other); });
    const Graph alone = to_integers(graph, model->folder(), observations, with_float_nodes(plan, others)).graph;
    const std::vector<double> rounded = outputs_on(model, alone, samples, options);
    for (size_t k = 0; k < exact.size(); ++k) {
      const double error = rounded[k] - exact[k];
      if (std::isfinite(error)) candidates[i].harm += error * error;
    }
    if (options.progress) options.progress("Weighing each layer", i + 1, candidates.size());
  }
}

}  // namespace

IntegerPlan with_float_nodes(IntegerPlan plan, const std::set<const SourceNode*>& nodes) {
  plan.float_nodes.insert(nodes.begin(), nodes.end());
  std::erase_if(plan.loops, [&](const auto& loop) {
    return std::ranges::any_of(loop.first->origins, [&](const SourceNode* origin) { return nodes.contains(origin); });
  });
  return plan;
}

std::set<const SourceNode*> nodes_to_widen(const std::shared_ptr<const LoadedModel>& model, const Graph& graph,
                                           const Observations& observations, const IntegerPlan& plan,
                                           std::span<const Arguments> samples, const QuantizeOptions& options,
                                           FunctionRef<bool(const IntegerPlan&)> is_accurate) {
  constexpr size_t kMostGivenBack = 12;  // Each try scores the whole model.
  const auto suffices = [&](std::span<const Candidate> chosen) {
    return is_accurate(with_float_nodes(plan, origins_of(chosen)));
  };
  if (suffices({})) return {};
  std::vector<Candidate> candidates = candidates_in(graph, plan);
  require_input(suffices(candidates),
                "the target is missed even with every layer in float: try --input-type float32 --output-type float32");
  measure_harm(candidates, model, graph, observations, plan, samples, options);

  // Each float node also costs its conversions, and a place on an NPU, however small it is.
  double mean_cost = 0;
  for (const Candidate& candidate : candidates) mean_cost += candidate.cost / static_cast<double>(candidates.size());
  std::ranges::stable_sort(candidates, std::greater(),
                           [&](const Candidate& candidate) { return candidate.harm / (candidate.cost + mean_cost); });

  // Few are usually enough, so the count doubles from 1 until it is, and then the gap is halved.
  size_t too_few = 0;
  size_t enough = candidates.size();
  while (enough - too_few > 1) {
    const size_t count = std::min((too_few + enough) / 2, std::max<size_t>(2 * too_few, 1));
    (suffices(std::span(candidates).first(count)) ? enough : too_few) = count;
  }
  candidates.resize(enough);

  std::ranges::stable_sort(candidates, std::greater(), &Candidate::cost);
  for (size_t tries = 0, next = 0; tries < kMostGivenBack && next < candidates.size() && candidates.size() > 1;
       ++tries) {
    std::vector<Candidate> fewer = candidates;
    fewer.erase(fewer.begin() + static_cast<ptrdiff_t>(next));
    if (suffices(fewer)) {
      candidates = std::move(fewer);
    } else {
      ++next;
    }
  }
  return origins_of(candidates);
}

}  // namespace edgewise
