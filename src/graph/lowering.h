#pragma once

#include <optional>
#include <vector>

#include "graph/builder.h"
#include "graph/source.h"

namespace edgewise {

/// What a model's node sees while it expresses itself in Edgewise's operators.
///
/// Every input's type and shape is known by then, so a lowering is plain code: it reads shapes, decides, and adds nodes
/// with fixed attributes. It may even read values. If those are not constant, the plan is split before this node, and
/// the lowering is run again once they have been computed. One that reads shapes and values as extents serves a whole
/// class of them; one that reads plain numbers is run again for each.
class Lowering : public GraphBuilder {
 public:
  /// Thrown through a lowering by `values`; the specialiser catches it.
  struct ValuesNeeded {
    TensorId tensor;
  };
  struct Call {
    size_t graph;
    std::vector<TensorId> arguments;
  };

  Lowering(Graph& graph, ConstantFolder& folder, const SourceNode& node, std::vector<TensorId> inputs);

  const std::vector<TensorId>& inputs() const { return inputs_; }
  /// Throws if the input is absent.
  TensorId input(size_t index) const;
  /// kNoTensor if the input is absent.
  TensorId optional_input(size_t index) const { return index < inputs_.size() ? inputs_[index] : kNoTensor; }
  bool has_input(size_t index) const { return optional_input(index) != kNoTensor; }

  /// The values of a constant, or of one of the node's own inputs. For shapes and parameters, not for data.
  ConstantValues values(TensorId id) const;
  Extents traced_integers(TensorId id) const;
  /// Whether `traced_integers` answers without splitting the plan.
  bool is_known(TensorId id) const { return is_constant(id) || !tensor(id).values.empty(); }
  std::vector<int64_t> integers(TensorId id) const;
  std::vector<double> numbers(TensorId id) const;
  /// For a tensor with one element.
  int64_t integer(TensorId id) const;
  double number(TensorId id) const;

  size_t output_count() const { return outputs_.size(); }
  bool has_output(size_t index) const { return index < outputs_.size() && node_.outputs[index] != kNoTensor; }
  /// Ignored for an output that the node does not have. A dynamic node must be the last that a lowering adds.
  void set_output(size_t index, TensorId id);
  void set_output(TensorId id) { set_output(0, id); }
  void set_outputs(const std::vector<TensorId>& ids);

  /// Instead of setting outputs: they are those of another of the model's graphs, lowered in place on these arguments.
  /// This is how a taken branch or a function is run.
  void inline_graph(size_t graph, std::vector<TensorId> arguments) { call_ = Call{graph, std::move(arguments)}; }

  const std::vector<TensorId>& outputs() const { return outputs_; }
  const std::optional<Call>& call() const { return call_; }

 private:
  const SourceNode& node_;
  std::vector<TensorId> inputs_;
  std::vector<TensorId> outputs_;
  std::optional<Call> call_;
};

}  // namespace edgewise
