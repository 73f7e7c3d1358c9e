// Random nodes of a language model, each with inputs of its own.
#pragma once

#include "tests/support/random_graph.h"

namespace edgewise::testing {

TensorId float_input(Case& c, const Shape& shape);
/// int32, from `low` to `high`.
TensorId integer_input(Case& c, int64_t count, int64_t low, int64_t high);

TensorId random_attention(Case& c);
TensorId random_cache_append(Case& c);
TensorId random_block_dense(Case& c);

}  // namespace edgewise::testing
