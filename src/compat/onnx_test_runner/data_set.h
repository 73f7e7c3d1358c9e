#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "graph/source.h"

namespace edgewise::compat::test_runner {

/// A data set's tensors by the index of the port that each belongs to. `side` is "input" or "output". A file goes with
/// the value that it names, or else with the one that has its number. Sequences and strings are encoded as the model
/// has them.
std::map<size_t, Tensor> read_tensors(const std::string& data_set, std::string_view side,
                                      const std::vector<TensorInfo>& ports, const std::vector<EncodedValue>& encoded);

}  // namespace edgewise::compat::test_runner
