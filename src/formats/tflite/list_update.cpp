#include "formats/tflite/list_update.h"

#include <cstring>

#include "formats/tflite/operators.h"
#include "ops/compose.h"
#include "ops/scatter.h"

namespace edgewise::tflite {
namespace {

class Matcher {
 public:
  Matcher(const TfliteGraph& graph, const std::vector<const TfliteOperator*>& writers)
      : graph_(graph), writers_(writers) {}

  /// The inputs of an operator of this kind. Otherwise as many kNoTensor, which match nothing further on.
  static std::vector<TensorId> inputs_of(const TfliteOperator* op, std::string_view name, size_t count) {
    const bool matches = op != nullptr && op->inputs.size() == count && op->options.axis == 0 &&
                         op->options.activation == Activation::None && name_of(*op) == name;
    return matches ? op->inputs : std::vector(count, kNoTensor);
  }

  std::vector<TensorId> sources(TensorId id, std::string_view name, size_t count) const {
    return inputs_of(id == kNoTensor ? nullptr : writers_[id], name, count);
  }

  /// Whether this is an int32 constant that holds only that value.
  bool is_all(TensorId id, int32_t value) const {
    if (id == kNoTensor || writers_[id] != nullptr || graph_.tensors[id].type != TfliteType::Int32) return false;
    const Bytes& data = graph_.tensors[id].data;
    for (size_t offset = 0; offset + sizeof(value) <= data.size(); offset += sizeof(value)) {
      if (std::memcmp(data.data() + offset, &value, sizeof(value)) != 0) return false;
    }
    return data.size() >= sizeof(value);
  }

  /// Of a vector whose other entries are all `rest`.
  TensorId first_entry(TensorId vector, int32_t rest) const {
    const std::vector<TensorId> parts = sources(vector, "CONCATENATION", 2);
    if (parts[0] == kNoTensor) return vector;
    return is_all(parts[1], rest) ? parts[0] : kNoTensor;
  }

  bool is_successor(TensorId next, TensorId index) const {
    const std::vector<TensorId> terms = sources(sources(next, "RESHAPE", 2)[0], "ADD", 2);
    return is_all(terms[1], 1) && terms[0] != kNoTensor && terms[0] == sources(index, "RESHAPE", 2)[0];
  }

  bool has_one_row(TensorId id) const {
    if (id == kNoTensor) return false;
    const TfliteTensor& tensor = graph_.tensors[id];
    const Shape& shape = tensor.shape_signature.empty() ? tensor.shape : tensor.shape_signature;
    return !shape.empty() && shape[0] == 1;
  }

  bool is_like(TensorId a, TensorId b) const {
    return a != kNoTensor && b != kNoTensor && graph_.tensors[a].quantization == graph_.tensors[b].quantization;
  }

 private:
  const TfliteGraph& graph_;
  const std::vector<const TfliteOperator*>& writers_;
};

}  // namespace

std::optional<ListUpdate> match_list_update(const TfliteGraph& graph, const std::vector<const TfliteOperator*>& writers,
                                            const TfliteOperator& op) {
  const Matcher match(graph, writers);
  const std::vector<TensorId> parts = Matcher::inputs_of(&op, "CONCATENATION", 3);
  const std::vector<TensorId> before = match.sources(parts[0], "SLICE", 3);
  const std::vector<TensorId> after = match.sources(parts[2], "SLICE", 3);
  const ListUpdate update{before[0], match.first_entry(before[2], -1), parts[1]};
  const bool matches = op.outputs.size() == 1 && after[0] == update.list && match.is_all(before[1], 0) &&
                       match.is_all(after[2], -1) && match.is_successor(match.first_entry(after[1], 0), update.index) &&
                       match.has_one_row(update.index) && match.has_one_row(update.item) &&
                       match.is_like(update.list, update.item) && match.is_like(update.list, op.outputs[0]);
  return matches ? std::optional(update) : std::nullopt;
}

void lower_list_update(Lowering& graph) {
  graph.set_output(
      graph.add(ScatterNd{.wraps = false}, {graph.input(0), reshape(graph, graph.input(1), {1, 1}), graph.input(2)}));
}

}  // namespace edgewise::tflite
