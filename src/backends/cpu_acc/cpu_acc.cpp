#include "backends/cpu_acc/cpu_acc.h"

#include "backends/cpu_acc/element_nodes.h"
#include "backends/cpu_acc/fusion.h"
#include "backends/cpu_acc/half_tensors.h"
#include "backends/cpu_acc/layers/layers.h"
#include "backends/cpu_acc/steps/steps.h"
#include "base/os/cores.h"

namespace edgewise {
namespace cpu_acc {
namespace {

Step compile_chain(const Context& context, const Chain& chain) {
  StepBuilder builder(context);
  if (!chain.already_placed.empty())
    return make_joining_step(builder, chain.units.front().nodes.front(), chain.already_placed);
  if (const Unit& only = chain.units.front(); only.entry->make_step != nullptr)
    return only.entry->make_step(builder, only.nodes.front());
  std::unique_ptr<Layer> layer;
  std::vector<NodeId> nodes;
  for (const Unit& unit : chain.units) {
    const Node& head = context.graph.nodes[unit.nodes.front()];
    if (unit.entry->make_layer == nullptr) {
      layer = make_elementwise_layer(builder, unit.nodes, element_source(context, head));
    } else {
      layer = unit.entry->make_layer(builder, head, {std::move(layer), &unit != &chain.units.back()});
      layer->epilogue = element_ops(builder, std::span(unit.nodes).subspan(1), head.output());
    }
    nodes.insert(nodes.end(), unit.nodes.begin(), unit.nodes.end());
  }
  return layer_step(builder, std::move(nodes), std::move(layer), chain.destination);
}

}  // namespace
}  // namespace cpu_acc

CpuAcc::CpuAcc() : CpuAcc(cpu_acc::supported_kernels().front()) {}

std::optional<std::string> CpuAcc::refusal(const CompileContext& context, const Node& node) const {
  return cpu_acc::choose_kernel({context, kernels_}, node).refusal;
}

std::vector<Step> CpuAcc::compile(const CompileContext& context, std::span<const NodeId> nodes) const {
  const std::vector<TensorId> halves = cpu_acc::find_half_tensors({context, kernels_}, nodes);
  const cpu_acc::Context own{context, kernels_, halves};
  std::vector<Step> steps;
  for (const cpu_acc::Chain& chain : cpu_acc::fuse(own, nodes)) steps.push_back(cpu_acc::compile_chain(own, chain));
  return steps;
}

std::vector<Capability> CpuAcc::capabilities() const {
  std::vector<Capability> rows;
  for (const cpu_acc::KernelEntry& entry : cpu_acc::all_kernel_entries()) {
    if (rows.empty() || rows.back().op != entry.capability.op) rows.push_back(entry.capability);
  }
  return rows;
}

std::vector<std::string> CpuAcc::devices() const {
  return {fmt::format("{}, with the {} kernels", processor_name(), kernels_.name)};
}

}  // namespace edgewise
