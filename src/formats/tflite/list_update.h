// The converter writes "list[i] = item", which every Keras recurrent layer does at each step, as
//
//     CONCATENATION(SLICE(list, 0, [i, -1...]), item, SLICE(list, [i + 1, 0...], -1))
//
// The two slices change shape with i, so each step would need a plan of its own. As a scatter, one plan serves all.
#pragma once

#include <optional>
#include <vector>

#include "formats/tflite/tflite_model.h"

namespace edgewise::tflite {

struct ListUpdate {
  TensorId list;
  TensorId index;  ///< A vector of one int32.
  TensorId item;   ///< Has a first axis of length 1.
};

/// `writers` holds the operator that computes each tensor, or null.
std::optional<ListUpdate> match_list_update(const TfliteGraph& graph, const std::vector<const TfliteOperator*>& writers,
                                            const TfliteOperator& op);

/// For a node whose inputs are those of a ListUpdate, in that order.
void lower_list_update(Lowering& graph);

}  // namespace edgewise::tflite
