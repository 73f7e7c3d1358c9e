#include "quantize/integer_graph.h"

#include "graph/rewriter.h"
#include "ops/convert.h"
#include "quantize/delicate.h"
#include "quantize/layer_constants.h"
#include "quantize/roles.h"

namespace edgewise {
namespace {

/// Its graph starts with the float graph's tensors, so that an id means the same in both.
class IntegerBuilder {
 public:
  IntegerBuilder(const Graph& floats, ConstantFolder& folder, const Observations& observations, const IntegerPlan& plan)
      : floats_(floats),
        observations_(observations),
        plan_(plan),
        delicate_(delicate_nodes(floats, observations)),
        result_{{.tensors = floats.tensors, .inputs = floats.inputs}},
        builder_(result_.graph, folder) {}

  IntegerGraph build() && {
    plan_ranges();
    for (const TensorId id : floats_.inputs) {
      if (!is_real(id) || !fits(id)) continue;
      result_.twins[id] = {as_int8(id), telling(id)};
      if (plan_.integer_inputs) only_int8_.insert(id);
    }
    for (const Node& node : floats_.nodes) {
      builder_.set_origins(node.origins);
      const std::string_view reason = reason_for_float(node);
      if (plan_.loops.contains(&node)) {
        add_loop(node, plan_.loops.at(&node));
      } else if (reason.empty() && role_of(floats_, node) != Int8Role::None) {
        add_in_int8(node);
      } else {
        add_as_it_is(node, reason);
      }
    }
    builder_.set_origins({});
    for (size_t i = 0; i < floats_.outputs.size(); ++i) result_.graph.outputs.push_back(output(i));
    remove_dead_nodes(result_.graph);
    std::set<TensorId> written;
    for (const Node& node : result_.graph.nodes) written.insert(node.outputs.begin(), node.outputs.end());
    std::erase_if(result_.twins, [&](const auto& entry) { return !written.contains(entry.second.id); });
    return std::move(result_);
  }

 private:
  static constexpr std::string_view kFollowsFloats = "it only moves floats";

  bool is_real(TensorId id) const { return id != kNoTensor && floats_.type(id).element == DataType::Float32; }
  Range seen(TensorId id) const {
    return floats_.is_constant(id) ? Range::of(ConstantValues(floats_.tensors[id])->values<float>())
                                   : observations_.at(id).seen;
  }
  bool fits(TensorId id) const { return seen(id).can_be_quantized(); }
  Range range(TensorId id) const { return floats_.is_constant(id) ? seen(id) : ranges_.at(id); }
  Range telling(TensorId id) const { return inherits_.contains(id) ? range(id) : observations_.at(id).telling; }

  bool is_named(const Node& node) const {
    return std::ranges::any_of(node.origins,
                               [&](const SourceNode* origin) { return plan_.float_nodes.contains(origin); });
  }

  /// A tensor whose only reader passes values on takes that reader's range, so that it is rounded only once.
  void plan_ranges() {
    for (const auto& [id, observation] : observations_) ranges_[id] = observation.chosen;
    for (const auto& [output, input] : plan_.carried) {
      const TensorId from = floats_.outputs[output];
      const TensorId to = floats_.inputs[input];
      if (ranges_.contains(from) && ranges_.contains(to))
        ranges_[from] = ranges_[to] = ranges_[from].joined(ranges_[to]);
    }
    // What a loop reads is made with its scale, and so is rounded once.
    for (const auto& [node, loop] : plan_.loops) {
      const Quantization& steps = loop.step->type(loop.step->inputs[0]).quantization;
      const auto real = [&](int stored) { return static_cast<float>(stored - steps.zero_point()) * steps.scale(); };
      if (ranges_.contains(node->input(0))) ranges_[node->input(0)] = {real(INT8_MIN), real(INT8_MAX)};
    }
    std::map<TensorId, int> readers;
    for (const TensorId id : floats_.outputs) ++readers[id];
    for (const auto& [output, input] : plan_.carried) ++readers[floats_.inputs[input]];
    for (const Node& node : floats_.nodes) {
      for (const TensorId id : node.inputs) ++readers[id];
    }
    for (auto node = floats_.nodes.rbegin(); node != floats_.nodes.rend(); ++node) {
      if (!passes_values_on(floats_, *node) || is_named(*node) || delicate_.contains(&*node) || !fits(node->output()))
        continue;
      for (const TensorId id : node->inputs) {
        if (readers[id] != 1 || !ranges_.contains(id)) continue;
        ranges_[id] = ranges_[node->output()];
        inherits_.insert(id);
      }
    }
  }

  /// Blank if the node can be int8, or has nothing to do with floats.
  std::string_view reason_for_float(const Node& node) const {
    const Int8Role role = role_of(floats_, node);
    if (role == Int8Role::None) return "";
    if (role == Int8Role::Float && node.op.as<StepLoop>() != nullptr && is_named(node)) return "as asked";
    if (role == Int8Role::Float) return node.op.uses_environment() ? "its state" : "TFLite has no int8 kernel for it";
    if (is_named(node)) return "as asked";
    if (delicate_.contains(&node) && fits(node.output())) return delicate_.at(&node);
    if (role == Int8Role::Picks || role == Int8Role::Joins || role == Int8Role::Ranks) {
      const auto is_int8 = [&](TensorId id) {
        return is_real(id) && int8_.contains(id) && !written_in_float_.contains(id);
      };
      const auto is_float = [&](TensorId id) { return written_in_float_.contains(id); };
      if (std::ranges::none_of(node.inputs, is_int8) && std::ranges::any_of(node.inputs, is_float))
        return kFollowsFloats;
    }
    const auto is_too_wide = [&](TensorId id) { return is_real(id) && !fits(id); };
    const bool too_wide =
        is_too_wide(node.output()) ||
        (role == Int8Role::Layer ? is_too_wide(node.input(0)) : std::ranges::any_of(node.inputs, is_too_wide));
    return too_wide ? "its values are too large, or not finite" : "";
  }

  TensorId as_int8(TensorId id) {
    if (!int8_.contains(id)) int8_[id] = builder_.add(Quantize{}, {id}, int8_over(range(id)));
    return int8_[id];
  }

  TensorId as_int8(TensorId id, const ElementType& type) {
    const TensorId source = only_int8_.contains(id) ? int8_[id] : id;
    if (int8_.contains(id) && type == builder_.type(int8_[id])) return int8_[id];
    return builder_.add(Quantize{}, {source}, type);
  }

  TensorId as_float(TensorId id) {
    if (!only_int8_.contains(id)) return id;
    if (!dequantized_.contains(id)) dequantized_[id] = builder_.add(Dequantize{}, {int8_[id]});
    return dequantized_[id];
  }

  void add_as_it_is(Node node, std::string_view reason) {
    for (TensorId& id : node.inputs) id = as_float(id);
    written_in_float_.insert(node.outputs.begin(), node.outputs.end());
    const bool converts = node.op.as<Quantize>() || node.op.as<Dequantize>();
    if (!reason.empty() && reason != kFollowsFloats && !converts && !node.origins.empty()) {
      const SourceNode& origin = main_origin(node);
      if (reported_.insert(&origin).second)
        result_.float_nodes.push_back({origin.name, origin.op, std::string(reason)});
    }
    result_.graph.nodes.push_back(std::move(node));
  }

  void add_loop(const Node& node, const StepLoop& loop) {
    std::vector<TensorId> inputs;
    for (const TensorId id : node.inputs)
      inputs.push_back(as_int8(id, loop.step->type(loop.step->inputs[inputs.size()])));
    const std::vector<TensorId> results = builder_.add_many(loop, inputs);
    for (size_t i = 0; i < results.size(); ++i) {
      int8_[node.outputs[i]] = results[i];
      only_int8_.insert(node.outputs[i]);
    }
    result_.twins[node.output()] = {results[0], Range::everything()};
  }

  void add_in_int8(const Node& node) {
    const Int8Role role = role_of(floats_, node);
    const TensorId output = node.output();
    if (role == Int8Role::Ranks) {
      Node ranking = node;
      ranking.inputs[0] = as_int8(node.input(0));
      result_.graph.nodes.push_back(std::move(ranking));
      return;
    }
    ElementType type = int8_over(range(output));
    type.quantization = tflite::required_quantization(node.op, DataType::Int8).value_or(type.quantization);
    if (role == Int8Role::Joins) type = common_type(node).value_or(type);
    std::vector<TensorId> inputs = node.inputs;
    if (role == Int8Role::Layer) {
      const TensorId x = as_int8(node.input(0));
      const auto [weights, bias] =
          quantize_constants(floats_, node, builder_.type(x).quantization.scale(),
                             observations_.at(node.input(0)).means, observations_.at(output).covariance.get());
      inputs = {x, builder_.add_constant(weights), builder_.add_constant(bias)};
    } else {
      for (TensorId& id : inputs) id = !is_real(id) ? id : role == Int8Role::Joins ? as_int8(id, type) : as_int8(id);
    }
    int8_[output] = role == Int8Role::Layer || role == Int8Role::Computes ? builder_.add(node.op, inputs, type)
                                                                          : builder_.add(node.op, inputs);
    only_int8_.insert(output);
    if (role != Int8Role::Picks && role != Int8Role::Joins) result_.twins[output] = {int8_[output], telling(output)};
  }

  /// The quantisation that all of a node's float inputs already share.
  std::optional<ElementType> common_type(const Node& node) const {
    std::optional<ElementType> common;
    for (const TensorId id : node.inputs) {
      if (!is_real(id)) continue;
      if (!only_int8_.contains(id) || (common && *common != builder_.type(int8_.at(id)))) return std::nullopt;
      common = builder_.type(int8_.at(id));
    }
    return common;
  }

  TensorId output(size_t index) {
    const TensorId id = floats_.outputs[index];
    if (!is_real(id) || !plan_.integer_outputs || !fits(id)) return as_float(id);
    const auto carried = std::ranges::find(plan_.carried, index, &std::pair<size_t, size_t>::first);
    const bool is_carried = carried != plan_.carried.end() && int8_.contains(floats_.inputs[carried->second]);
    const TensorId steps =
        is_carried ? as_int8(id, builder_.type(int8_[floats_.inputs[carried->second]])) : as_int8(id);
    return builder_.add(Dequantize{}, {steps});
  }

  const Graph& floats_;
  const Observations& observations_;
  const IntegerPlan& plan_;
  std::map<const Node*, std::string_view> delicate_;
  IntegerGraph result_;
  GraphBuilder builder_;
  std::map<TensorId, Range> ranges_;
  std::set<TensorId> inherits_;  ///< Their range is their reader's.
  std::map<TensorId, TensorId> int8_;
  std::set<TensorId> only_int8_;  ///< Their float values exist only by dequantising.
  std::set<TensorId> written_in_float_;
  std::map<TensorId, TensorId> dequantized_;
  std::set<const SourceNode*> reported_;
};

}  // namespace

IntegerGraph to_integers(const Graph& graph, ConstantFolder& folder, const Observations& observations,
                         const IntegerPlan& plan) {
  return IntegerBuilder(graph, folder, observations, plan).build();
}

const SourceNode& main_origin(const Node& node) {
  const auto is_work = [](const SourceNode* origin) { return origin->op != "PAD" && origin->op != "Pad"; };
  const auto found = std::ranges::find_if(node.origins, is_work);
  return found != node.origins.end() ? **found : *node.origins.front();
}

}  // namespace edgewise
