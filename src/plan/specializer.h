#pragma once

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "edgewise/custom_operator.h"
#include "graph/constant_folder.h"
#include "graph/source.h"

namespace edgewise {

/// A place among a model's nodes, with the tensors that are alive there.
struct Cursor {
  struct Binding {
    TensorId source;       ///< The model's tensor.
    size_t argument;       ///< The argument of the next segment that holds it, unless it is `constant`.
    GraphTensor constant;  ///< Set for a tensor that has been folded.
  };
  /// A graph being lowered. Frames nest where a node inlines a branch or a function.
  struct Frame {
    size_t graph;
    size_t next_node;
    std::vector<Binding> bindings;
  };
  std::vector<Frame> frames;
};

/// As much of a model as can be planned without running any of it.
struct Segment {
  Graph graph;  ///< Its inputs are the arguments. Its outputs are the results, or else the next segment's arguments.
  std::optional<Cursor> rest;
  /// The output whose values, not only its type, the rest must be specialised for.
  std::optional<size_t> deciding_output;
  /// That one, and those whose values were traced.
  std::vector<size_t> known_outputs;
  /// Counters and flags among the arguments, if the deciding output follows from nothing else that is unknown.
  std::vector<size_t> deciding_arguments;
};

using CustomOperators = std::map<std::string, std::shared_ptr<const CustomOperator>>;

/// Has the first say on each node that is not the user's own operator. Returns whether it has lowered it.
using Interceptor = std::function<bool(Lowering&, const SourceNode&)>;

/// Lowers one of a model's graphs for given types of inputs, a segment at a time.
class Specializer {
 public:
  /// Only what `outputs` need is lowered. The model, the folder and the operators must outlive this object.
  Specializer(const SourceModel& model, ConstantFolder& folder, const CustomOperators& custom, size_t graph,
              std::vector<TensorId> inputs, std::vector<TensorId> outputs);

  /// Throws one error that lists every operator that is needed, or may be, and that nothing can run.
  void require_known_operators() const;

  /// Where the first segment begins. Its arguments are the inputs.
  Cursor start() const;
  /// An argument with a constant is folded into the segment. One with extents has them traced, and Pinned may be
  /// thrown.
  Segment specialize(const Cursor& from, std::span<const GraphTensor> arguments,
                     const Interceptor& intercept = nullptr);

 private:
  class Walk;

  /// Which of a graph's nodes are needed, and until when each tensor is.
  struct Schedule {
    std::vector<TensorId> outputs;
    std::vector<bool> needed;
    std::vector<size_t> read_until;  ///< One past the last needed node that reads it; past all of them for an output.
  };
  static Schedule schedule(const SourceGraph& graph, std::vector<TensorId> outputs);

  const SourceModel& model_;
  ConstantFolder& folder_;
  const CustomOperators& custom_;
  size_t graph_;
  std::vector<TensorId> inputs_;
  Schedule root_;
  std::map<size_t, Schedule> inlined_;
};

}  // namespace edgewise
