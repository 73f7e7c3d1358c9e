#include "cli/common/front_end.h"

#include "cli/common/options.h"
#include "formats/reader.h"
#include "formats/tflite/front_end.h"
#include "formats/tflite/serialize.h"

namespace edgewise::cli {
namespace {

tflite::TfliteModel tflite_model(const LoadedModel& model) {
  require_input(tflite::recognises(model.file()), "{}: --front-end needs .tflite files; `edgewise convert` writes one",
                model.name());
  return tflite::parse(model.file());
}

}  // namespace

void FrontEndOptions::add_flags(Parser& parser) {
  parser.text("--front-end", "MODEL", "Take sound, and make the model's input with this one, a frame at a time", path);
  parser.number("--frame-step", "Samples from one such frame to the next (default 320)", step, int64_t{1},
                int64_t{1} << 20);
}

std::shared_ptr<const LoadedModel> FrontEndOptions::load(const std::string& model_path) const {
  if (path.empty() && step) throw UsageError("--frame-step needs --front-end");
  auto model = LoadedModel::load(model_path);
  if (path.empty()) return model;
  tflite::TfliteModel joined =
      tflite::join_front_end(tflite_model(*LoadedModel::load(path)), tflite_model(*model), step);
  const std::string file = tflite::serialize(joined);
  return std::make_shared<const LoadedModel>(model->name(), Bytes::copy_of(file.data(), file.size()),
                                             tflite::to_source(std::move(joined)));
}

void FrontEndOptions::describe_input(ModelMetadata& metadata, const EntryPoint& entry) const {
  if (!path.empty()) metadata.tensors[entry.inputs.front().tensor] = {.sample_rate = 16000};
}

}  // namespace edgewise::cli
