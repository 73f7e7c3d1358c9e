#include "delegate/host_graph.h"

#include <algorithm>
#include <set>

#include "formats/tflite/abi/builtin_data.h"
#include "formats/tflite/operators.h"

namespace edgewise::delegate {
namespace {

using tflite::TfliteOperator;
using tflite::TfliteTensor;

template <typename To = int32_t, typename T>
std::vector<To> copy_of(const abi::Array<T>* array) {
  const std::span<const T> values = abi::values_of(array);
  return {values.begin(), values.end()};
}

/// Kernels read a little past their operands, and the host's memory may end at any page's end.
Bytes borrow(const void* data, size_t size) {
  constexpr uintptr_t kSmallestPage = 4096;
  if (data == nullptr || size == 0) return {};
  const uintptr_t last = reinterpret_cast<uintptr_t>(data) + size - 1;
  if (last / kSmallestPage != (last + kReadSlack) / kSmallestPage) return Bytes::copy_of(data, size);
  return {{static_cast<const std::byte*>(data), [](const std::byte*) {}}, size};
}

tflite::Sparsity read_sparsity(const abi::Sparsity& given) {
  tflite::Sparsity result{copy_of(given.traversal_order), copy_of(given.blocked_axes)};
  for (const abi::SparseLevel& level : std::span(given.levels, given.level_count)) {
    result.levels.push_back(level.compressed != 0
                                ? tflite::SparseLevel{true, 0, copy_of(level.segments), copy_of(level.indices)}
                                : tflite::SparseLevel{false, level.dense_size});
  }
  return result;
}

TfliteTensor read_tensor(const abi::Tensor& given) {
  TfliteTensor result{.name = given.name != nullptr ? given.name : "",
                      .type = abi::from_abi(given.type),
                      .shape = shape_of(given),
                      .is_variable = given.is_variable};
  const auto& [scheme, parameters] = given.quantization;
  if (scheme == abi::Scheme::Affine && parameters != nullptr) {
    const auto& affine = *static_cast<const abi::AffineQuantization*>(parameters);
    result.quantization = {copy_of<float>(affine.scales), copy_of(affine.zero_points), affine.axis};
  } else if (scheme == abi::Scheme::Blockwise && parameters != nullptr) {
    const auto& blocks = *static_cast<const abi::BlockwiseQuantization*>(parameters);
    result.block_quantization = {blocks.scales, blocks.zero_points, blocks.block_size};
  } else if (scheme != abi::Scheme::None) {
    result.type = abi::from_abi({});
  }
  if (given.allocation_type == abi::Allocation::Constant) {
    result.data = borrow(given.data, given.bytes);
    if (given.sparsity != nullptr) result.sparsity = read_sparsity(*given.sparsity);
  }
  return result;
}

TfliteOperator read_operator(abi::Context& context, int index) {
  abi::Node* node = nullptr;
  abi::Registration* registration = nullptr;
  require(context.get_node_and_registration(&context, index, &node, &registration) == abi::Status::Ok,
          "the host does not show node {}", index);
  TfliteOperator op{.code = registration->builtin_code,
                    .version = registration->version,
                    .inputs = copy_of(node->inputs),
                    .outputs = copy_of(node->outputs),
                    .intermediates = copy_of(node->intermediates)};
  if (op.code == tflite::kCustom) {
    op.custom_code = registration->custom_name != nullptr ? registration->custom_name : "";
    op.custom_options = Bytes::copy_of(node->custom_initial_data, std::max(node->custom_initial_data_size, 0));
  }
  abi::read_builtin_data(node->builtin_data, op);
  return op;
}

/// The context does not list them. They are what the whole plan would give as one partition.
std::vector<TensorId> model_outputs(abi::Context& context, const std::vector<int>& plan) {
  abi::DelegateParams* partitions = nullptr;
  int count = 0;
  require(context.preview_partitioning(&context, abi::make_array(plan).get(), &partitions, &count) == abi::Status::Ok,
          "the host cannot partition its graph");
  std::vector<TensorId> outputs;
  for (const abi::DelegateParams& partition : std::span(partitions, count)) {
    std::ranges::copy(abi::values_of(partition.outputs), std::back_inserter(outputs));
  }
  return outputs;
}

}  // namespace

Shape shape_of(const abi::Tensor& tensor) { return copy_of<int64_t>(tensor.dims); }

HostGraph::HostGraph(abi::Context& context) {
  abi::IntArray* plan = nullptr;
  require(context.get_execution_plan(&context, &plan) == abi::Status::Ok, "the host does not show its plan");
  plan_ = copy_of(plan);
  for (const abi::Tensor& tensor : std::span(context.tensors, context.tensors_size)) {
    graph_.tensors.push_back(read_tensor(tensor));
  }
  for (const int index : plan_) graph_.operators.push_back(read_operator(context, index));
  graph_.outputs = model_outputs(context, plan_);
  find_static_operators();
}

void HostGraph::find_static_operators() {
  for (const TfliteTensor& tensor : graph_.tensors) is_fixed_.push_back(tensor.data.size() > 0 || tensor.sparsity);
  for (const TfliteOperator& op : graph_.operators) {
    const std::string name = tflite::name_of(op);
    is_static_.push_back((name == "DEQUANTIZE" || name == "DENSIFY") && op.inputs.size() == 1 &&
                         op.outputs.size() == 1 && op.inputs[0] != kNoTensor && op.outputs[0] != kNoTensor &&
                         is_fixed_[op.inputs[0]]);
    if (is_static_.back()) is_fixed_[op.outputs[0]] = true;
  }
}

std::vector<bool> HostGraph::operators_for(std::span<const int> nodes) const {
  const std::set<int> own(nodes.begin(), nodes.end());
  std::set<TensorId> read;
  std::vector<bool> included(plan_.size());
  for (size_t i = plan_.size(); i-- > 0;) {
    const TfliteOperator& op = graph_.operators[i];
    included[i] = is_static_[i] ? read.contains(op.outputs[0]) : own.contains(plan_[i]);
    if (included[i]) read.insert(op.inputs.begin(), op.inputs.end());
  }
  return included;
}

tflite::TfliteGraph HostGraph::partition(const abi::DelegateParams& params) const {
  tflite::TfliteGraph result{.tensors = std::vector<TfliteTensor>(graph_.tensors.size())};
  const auto keep = [&](TensorId id) {
    if (id >= 0 && id < std::ssize(result.tensors)) result.tensors[id] = graph_.tensors[id];
  };
  const std::vector<bool> included = operators_for(params.nodes->values());
  std::set<TensorId> written;
  for (size_t i = 0; i < included.size(); ++i) {
    if (!included[i]) continue;
    const TfliteOperator& op = result.operators.emplace_back(graph_.operators[i]);
    for (const auto* ids : {&op.inputs, &op.outputs, &op.intermediates}) std::ranges::for_each(*ids, keep);
    written.insert(op.outputs.begin(), op.outputs.end());
  }
  for (const int id : params.inputs->values()) {
    if (id == kNoTensor) continue;
    const TfliteTensor& tensor = graph_.tensors[id];
    if (tensor.block_quantization) {
      keep(tensor.block_quantization->scales);
      keep(tensor.block_quantization->zero_points);
    }
    if (!is_fixed_[id] && !tensor.is_variable) result.inputs.push_back(id);
  }
  std::ranges::copy_if(params.outputs->values(), std::back_inserter(result.outputs),
                       [&](TensorId id) { return !is_fixed_[id] && written.contains(id); });
  return result;
}

}  // namespace edgewise::delegate
