#include "backends/npu/shown_graph.h"

#include <set>
#include <utility>

#include "formats/tflite/tensors.h"

namespace edgewise::npu {
namespace {

/// 0 for a type without a fixed width, and nothing for a shape that is not valid.
std::optional<size_t> bytes_for(abi::Type type, std::span<const int> dims) {
  const std::optional<ElementType> element = tflite::element_of({.type = abi::from_abi(type)});
  int64_t count = 1;
  for (const int length : dims) {
    count *= length;
    if (length < 0 || count > kMaxElements) return std::nullopt;
  }
  const uint64_t bytes = element ? static_cast<uint64_t>(count) * size_of(element->element) : 0;
  return bytes <= SIZE_MAX / 2 ? std::optional(static_cast<size_t>(bytes)) : std::nullopt;
}

}  // namespace

ShownGraph::ShownGraph(tflite::TfliteGraph graph, const std::vector<int>& operators) : graph_(std::move(graph)) {
  // As in TFLite, adding a few tensors does not move the others.
  constexpr size_t kHeadroom = 128;
  tensors.reserve(graph_.tensors.size() + kHeadroom);
  std::set<TensorId> read;
  for (const int index : operators)
    read.insert(graph_.operators[index].inputs.begin(), graph_.operators[index].inputs.end());
  for (TensorId id = 0; id < std::ssize(graph_.tensors); ++id) add_tensor(graph_.tensors[id], read.contains(id));
  for (const tflite::TfliteOperator& op : graph_.operators) add_operator(op);
}

ShownGraph::~ShownGraph() {
  for (const abi::Tensor& tensor : tensors) {
    std::free(tensor.dims);
    if (tensor.allocation_type == abi::Allocation::Dynamic) std::free(tensor.data);
  }
  for (const ShownNode& shown : nodes) {
    const abi::Node& node = shown.node;
    for (abi::IntArray* array : {node.inputs, node.outputs, node.intermediates, node.temporaries}) std::free(array);
  }
}

void ShownGraph::add_tensor(const tflite::TfliteTensor& tensor, bool show_values) {
  abi::Tensor& shown = tensors.emplace_back(abi::Tensor{.type = abi::to_abi(tensor.type),
                                                        .dims = abi::make_array(tensor.shape).release(),
                                                        .allocation_type = abi::Allocation::Arena,
                                                        .name = tensor.name.c_str(),
                                                        .buffer_handle = -1});
  shown.bytes = bytes_for(shown.type, shown.dims->values()).value_or(0);
  if (show_values && tensor.data.size() > 0) {
    shown.allocation_type = abi::Allocation::Constant;
    shown.data = const_cast<std::byte*>(tensor.data.data());
    if (shown.bytes == 0) shown.bytes = tensor.data.size();
  }
  const std::optional<ElementType> element = tflite::element_of(tensor);
  if (!element || element->quantization.empty()) return;
  const Quantization& given = element->quantization;
  Affine& affine =
      quantizations_.emplace_back(Affine{abi::make_array<float>(given.scales), abi::make_array(given.zero_points)});
  affine.shown = {affine.scales.get(), affine.zero_points.get(), given.axis};
  shown.quantization = {abi::Scheme::Affine, &affine.shown};
  if (given.per_axis()) return;
  shown.scale = given.scale();
  shown.zero_point = given.zero_point();
}

void ShownGraph::add_operator(const tflite::TfliteOperator& op) {
  auto& [node, registration, builtin_data] = add_node(op.inputs, op.outputs, op.intermediates);
  builtin_data = abi::make_builtin_data(graph_, op);
  node.builtin_data = builtin_data.get();
  registration = {.builtin_code = op.code, .version = op.version};
  if (op.code != tflite::kCustom) return;
  registration.custom_name = op.custom_code.c_str();
  node.custom_initial_data = op.custom_options.data();
  node.custom_initial_data_size = static_cast<int>(op.custom_options.size());
}

ShownNode& ShownGraph::add_node(std::span<const int> inputs, std::span<const int> outputs,
                                std::span<const int> intermediates) {
  ShownNode& shown = nodes.emplace_back();
  shown.node.inputs = abi::make_array(inputs).release();
  shown.node.outputs = abi::make_array(outputs).release();
  shown.node.intermediates = abi::make_array(intermediates).release();
  shown.node.temporaries = abi::make_array(std::span<const int>()).release();
  return shown;
}

bool ShownGraph::resize(abi::Tensor& tensor, abi::IntArray* dims) {
  abi::OwnedArray<int> owned(dims != tensor.dims ? dims : nullptr);
  const std::optional<size_t> bytes = bytes_for(tensor.type, dims->values());
  if (!bytes || tensor.allocation_type == abi::Allocation::Constant) return false;
  if (tensor.allocation_type == abi::Allocation::Dynamic) {
    void* moved = std::realloc(tensor.data, *bytes + kReadSlack);
    if (moved == nullptr) return false;
    tensor.data = moved;
  } else if (*bytes > tensor.bytes) {
    tensor.data = nullptr;
  }
  tensor.bytes = *bytes;
  if (owned) std::free(std::exchange(tensor.dims, owned.release()));
  return true;
}

}  // namespace edgewise::npu
