#include "tests/support/test_accelerator.h"

#include <algorithm>
#include <cstring>

#include "base/stopwatch.h"
#include "graph/subgraph.h"
#include "tests/support/test_graph.h"

namespace edgewise::testing {
namespace {

void spend(double seconds) {
  for (const Stopwatch watch; watch.seconds() < seconds;) {
  }
}

struct DeviceMemory {
  Subgraph part;
  std::string faulty;
  std::vector<Tensor> inputs;
  std::vector<Tensor> outputs;

  void upload(const Operands& operands) {
    const auto same = [](const Tensor& held, const Tensor* given) {
      return held.size() == 0 || std::memcmp(held.data(), given->data(), held.byte_size()) == 0;
    };
    if (!outputs.empty() && std::ranges::equal(inputs, operands.inputs, same)) return;
    inputs.clear();
    for (const Tensor* input : operands.inputs) inputs.push_back(*input);
    outputs = evaluate(part.graph, inputs);
    for (const Node& node : part.graph.nodes) {
      const size_t index = std::ranges::find(part.graph.outputs, node.output()) - part.graph.outputs.begin();
      if (node.op.name() == faulty && index < outputs.size())
        store_number(outputs[index], 0, number_at(outputs[index], 0) + 10);
    }
  }

  void download(const Operands& operands) const {
    for (size_t i = 0; i < outputs.size(); ++i)
      std::copy_n(outputs[i].data(), outputs[i].byte_size(), operands.output(i).data());
  }
};

}  // namespace

std::optional<std::string> TestAccelerator::refusal(const CompileContext& /*context*/, const Node& node) const {
  if (node.dynamic || node.op.uses_environment()) return "it needs the host";
  if (traits_.lacks.contains(node.op.name())) return fmt::format("it has no {}", node.op.name());
  return std::nullopt;
}

std::vector<Step> TestAccelerator::compile(const CompileContext& context, std::span<const NodeId> nodes) const {
  ++partitions_compiled;
  const auto memory = std::make_shared<DeviceMemory>(DeviceMemory{extract(context.graph, nodes), traits_.faulty});
  const double transfer = traits_.transfer_seconds;
  std::vector<Step> steps;
  steps.push_back({.nodes = {nodes.front()}, .inputs = memory->part.inputs, .kernel = "upload", .transfer = true});
  steps.back().run = [=](const Operands& operands) { memory->upload(operands), spend(transfer); };
  for (const NodeId id : nodes) {
    const auto cost = traits_.seconds.find(context.graph.nodes[id].op.name());
    const double seconds = cost != traits_.seconds.end() ? cost->second : 0;
    steps.push_back({.nodes = {id}, .kernel = "set cost", .run = [=](const Operands&) { spend(seconds); }});
  }
  steps.push_back({.nodes = {nodes.back()}, .outputs = memory->part.outputs, .kernel = "download", .transfer = true});
  steps.back().run = [=](const Operands& operands) { memory->download(operands), spend(transfer); };
  return steps;
}

}  // namespace edgewise::testing
