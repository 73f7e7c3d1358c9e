#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "edgewise/session.h"
#include "runtime/loaded_model.h"

namespace edgewise {

/// A way into a model: a graph, and the names under which a caller knows its inputs and the tensors wanted from it.
struct EntryPoint : SourceSignature {
  /// The graph's own inputs, under the tensors' names.
  static EntryPoint of_graph(const LoadedModel& model, size_t graph, const std::vector<TensorId>& outputs);
  /// An empty name gives the main graph.
  static EntryPoint of_signature(const LoadedModel& model, std::string_view name);
  /// The signature that the options choose, cut at the tensors that they name, with those that they carry set aside.
  static EntryPoint of_options(const LoadedModel& model, const SessionOptions& options);

  /// In pairs, and not among the other ports.
  std::vector<Port> carried_inputs;
  std::vector<Port> carried_outputs;

  std::vector<TensorInfo> describe(const LoadedModel& model, const std::vector<Port>& ports) const;
};

std::vector<TensorId> tensors_of(const std::vector<SourceSignature::Port>& ports);

}  // namespace edgewise
