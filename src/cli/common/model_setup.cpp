#include "cli/common/model_setup.h"

#include <algorithm>
#include <ostream>

#include "base/log.h"
#include "cli/common/text.h"
#include "graph/types.h"
#include "measure/decoder.h"
#include "media/preprocessor_config.h"

namespace edgewise::cli {

std::unique_ptr<Runner> open_runner(std::shared_ptr<const LoadedModel> model, const ModelOptions& options) {
  auto runner = std::make_unique<Runner>(std::move(model), options.session);
  const size_t count = runner->inputs().size();
  if (count != 1 && std::ranges::count(options.shapes, "", &ShapeChoice::first) > 0)
    throw UsageError(fmt::format("the model has {} inputs, so --shape needs NAME=", count));
  std::vector<Shape> shapes;
  for (size_t i = 0; i < count; ++i) shapes.push_back(runner->input(i).shape());
  shapes = assumed_shapes(runner->inputs(), options.shapes, std::move(shapes));
  for (size_t i = 0; i < count; ++i) {
    if (shapes[i] != runner->input(i).shape()) runner->resize_input(i, shapes[i]);
  }
  settle_decoder_shapes(*runner, with_chosen_shapes(runner->inputs(), options.shapes));
  return runner;
}

TensorInfo wanted_input(const Runner& runner, size_t index, const ModelOptions& options) {
  return with_chosen_shapes(runner.inputs(), options.shapes)[index];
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
