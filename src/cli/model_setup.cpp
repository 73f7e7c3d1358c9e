#include "cli/model_setup.h"

#include <algorithm>

#include "cli/text.h"
#include "graph/types.h"

namespace edgewise::cli {
namespace {

size_t index_of(const Runner& runner, const NamedShape& named) {
  if (!named.input.empty()) return runner.input_index(named.input);
  if (runner.inputs().size() != 1) {
    throw UsageError(fmt::format("the model has {} inputs, so --shape needs NAME=", runner.inputs().size()));
  }
  return 0;
}

}  // namespace

EntryPoint entry_point(const LoadedModel& model, const SessionOptions& options) {
  EntryPoint entry = EntryPoint::of_signature(model, options.signature);
  if (!options.outputs.empty()) entry.cut_at(model, options.outputs);
  return entry;
}

std::unique_ptr<Runner> open_runner(std::shared_ptr<const LoadedModel> model, const ModelOptions& options) {
  auto runner = std::make_unique<Runner>(std::move(model), options.session);
  for (const NamedShape& named : options.shapes) runner->resize_input(index_of(*runner, named), named.shape);
  return runner;
}

TensorInfo wanted_input(const Runner& runner, size_t index, const ModelOptions& options) {
  TensorInfo info = runner.inputs()[index];
  for (const NamedShape& named : options.shapes) {
    if (index_of(runner, named) != index) continue;
    info.type.shape = named.shape;
    info.dimension_names.clear();
    info.has_shape = true;
  }
  return info;
}

std::string shape_advice(Runner& runner, size_t index, const ModelOptions& options) {
  const TensorInfo info = wanted_input(runner, index, options);
  const Shape& shape = info.type.shape;
  const bool is_free =
      !info.has_shape || (shape.size() > 1 && std::count(shape.begin() + 1, shape.end(), -1) > 0) || shape == Shape{-1};
  if (!is_free) return "";
  return fmt::format("input '{}' is {} and was taken as {}: set it with --shape", info.name, declared_type(info),
                     Dims{runner.input(index).shape()});
}

}  // namespace edgewise::cli
