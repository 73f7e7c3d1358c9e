#include "quantize/probe.h"

namespace edgewise {
namespace {

Graph with_outputs(Graph graph, std::vector<TensorId> outputs) {
  graph.outputs = std::move(outputs);
  return graph;
}

}  // namespace

Probe::Probe(std::shared_ptr<const LoadedModel> model, Graph graph, std::vector<TensorId> watched,
             const QuantizeOptions& options)
    : streams_(options.streams),
      workspace_(std::move(model),
                 Settings({.backends = {"CpuAcc"}, .threads = options.threads, .exact = true, .strict = false})),
      stage_(with_outputs(std::move(graph), std::move(watched)), workspace_),
      arena_(allocate(stage_.arena_bytes())) {}

std::span<const Tensor* const> Probe::run(const Arguments& arguments) {
  std::vector<const Tensor*> pointers;
  for (const Tensor& argument : arguments) pointers.push_back(&argument);
  if (!streams_) workspace_.reset_state();
  workspace_.begin_run();
  stage_.bind(pointers, arena_.get());
  stage_.run();
  return stage_.outputs();
}

void for_each_sample(std::span<const Arguments> samples, std::string_view pass, const QuantizeOptions& options,
                     FunctionRef<void(const Arguments&)> visit) {
  for (size_t i = 0; i < samples.size(); ++i) {
    visit(samples[i]);
    if (options.progress) options.progress(pass, i + 1, samples.size());
  }
}

}  // namespace edgewise
