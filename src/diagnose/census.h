// Counting what a model file holds.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "graph/source.h"

namespace edgewise {

struct Census {
  struct Operator {
    std::string name;  ///< In the format's words.
    int count = 0;
    bool known = true;
  };

  std::vector<const SourceNode*> nodes;  ///< Those of the first graph that are needed, in order.
  std::vector<Operator> operators;       ///< The commonest first, with those of nested graphs.
  int64_t parameters = 0;                ///< The values in constants.
  int64_t parameter_bytes = 0;
};

/// Counts the part of a graph that computes `outputs`.
Census take_census(const SourceModel& model, size_t graph, const std::vector<TensorId>& outputs);

}  // namespace edgewise
