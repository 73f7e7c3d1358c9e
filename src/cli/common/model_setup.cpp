#include "cli/common/model_setup.h"

#include <algorithm>
#include <ostream>

#include "base/log.h"
#include "cli/common/text.h"
#include "graph/types.h"
#include "media/preprocessor_config.h"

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

std::string shape_advice(Runner& runner, const ModelOptions& options) {
  for (size_t i = 0; i < runner.inputs().size(); ++i) {
    const TensorInfo info = wanted_input(runner, i, options);
    const Shape& shape = info.type.shape;
    const int batch_axes = shape.size() > 1 ? 1 : 0;
    if (info.has_shape && std::count(shape.begin() + batch_axes, shape.end(), -1) == 0) continue;
    return fmt::format("input '{}' is {} and was taken as {}: --shape sets it", info.name, declared_type(info),
                       Dims{runner.input(i).shape()});
  }
  return "";
}

void fail_with_shape_advice(const Error& error, Runner& runner, const ModelOptions& options) {
  const std::string advice = shape_advice(runner, options);
  if (advice.empty() || error.kind() == ErrorKind::Unsupported) throw error;
  fail(error.kind(), "{} ({})", error.what(), advice);
}

ModelMetadata read_metadata_aloud(const LoadedModel& model, size_t graph, std::ostream& err) {
  ModelMetadata metadata = read_metadata(model.source(), graph, model.file());
  add_config_files(model.name(), model.source().graphs[graph], metadata);
  for (const std::string& fault : metadata.faults) err << "edgewise: warning: " << printable(fault) << '\n';
  return metadata;
}

std::optional<LabelFile> packed_labels(const TensorMetadata& metadata) {
  if (metadata.labels_name.empty()) return std::nullopt;
  try {
    return LabelFile("the model's " + metadata.labels_name, metadata.labels);
  } catch (const Error& error) {
    warn(fmt::format("{}; its classes go unnamed", error.what()));
    return std::nullopt;
  }
}

}  // namespace edgewise::cli
