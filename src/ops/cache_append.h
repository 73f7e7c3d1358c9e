// Adding positions to attention's keys or values.
#pragma once

#include <optional>

#include "graph/graph.h"

namespace edgewise {

/// Inputs: the past [B, H, P, D], new rows [B, H, N, D], and optionally the int32 position [B] at which each batch
/// entry's rows go, which is otherwise P. The output is the past, extended with zeros, with those rows written over it.
/// Rows that would lie outside it fail the run.
struct CacheAppend {
  std::optional<int64_t> length;  ///< The output's positions: at least P, and by default P + N.

  /// Computes the output for some heads, which count through the batch. `check_starts` must have passed.
  void run_heads(const Operands& operands, int64_t first, int64_t end) const;
  static void check_starts(const Operands& operands);

  static constexpr std::string_view kName = "CacheAppend";
  void infer(Inference& inference) const;
  void trace(Tracing& tracing) const;
  void run(const Operands& operands) const;
  TensorId spell_out(GraphBuilder& builder, const std::vector<TensorId>& inputs) const;
  bool operator==(const CacheAppend&) const = default;
};

/// The node's operator, if it is a CacheAppend or a Concat that does the same.
std::optional<CacheAppend> as_cache_append(const Graph& graph, const Node& node);

/// The same where the past and the output are one of the session's paged caches, and so have no memory in the plan.
struct AppendInPlace {
  CacheAppend append;
  size_t cache = 0;

  static constexpr std::string_view kName = "AppendInPlace";
  static constexpr bool kUsesEnvironment = true;
  void infer(Inference& inference) const { append.infer(inference); }
  void run(const Operands& operands) const;
  bool operator==(const AppendInPlace&) const = default;
};

/// Whether one of a node's inputs stands for a paged cache, and so has a type but no values.
bool is_paged_input(const Node& node, size_t index);

}  // namespace edgewise
