#include "cli/write/accuracy_target.h"

#include <ostream>

#include "cli/common/text.h"
#include "cli/measure/bench.h"

namespace edgewise::cli {

void TargetOptions::add_flags(Parser& parser) {
  parser.group("Accuracy");
  parser.text("--eval", "DATA", "Score the result beside the float model, as 'edgewise eval' does", path);
  parser.value("--max-drop", "1%", "Leave layers in float until the score falls by no more points than this",
               [this](const std::string& text) { most_drop = parse_share("--max-drop", text); });
  data.add_flags(parser);
}

AccuracyTarget::AccuracyTarget(std::shared_ptr<const LoadedModel> model, const WritingOptions& writing,
                               const TargetOptions& options, std::ostream& err)
    : float_model_{writing.model.path, std::move(model), writing.model, writing.inputs},
      data_(options.data.read(options.path, writing.inputs)),
      scoring_{read_labels(options.data.labels), /*measures_latency=*/false},
      most_drop_(options.most_drop.value_or(1)),
      err_(err) {
  if (data_.labels.empty() && !data_.annotations) return;
  const Json result = score_models({float_model_}, data_, scoring_, err_);
  warn_of_skipped(texts_of(result["skipped"]));
  measure_ = data_.annotations ? "map" : "top1";
  float_score_ = main_figure(result["models"].items().front()).value_or(0);
  inputs_ = result["inputs"].integer();
}

double AccuracyTarget::score_of(const std::string& file) {
  // Under the float model's name, it is fed as that is, by any configuration files beside it.
  const auto read = LoadedModel::from_bytes(Bytes::copy_of(file.data(), file.size()));
  ScoredModel quantized{"the int8 model",
                        std::make_shared<LoadedModel>(float_model_.loaded->name(), read->file(), read->source()),
                        {},
                        float_model_.inputs};
  quantized.inputs.named.clear();  // They have become constants.
  const bool has_labels = inputs_ > 0;
  const Json result =
      score_models(has_labels ? std::vector{quantized} : std::vector{float_model_, quantized}, data_, scoring_, err_);
  if (has_labels && result["inputs"].integer() != inputs_) {
    fail(ErrorKind::InvalidArgument, "--eval: the int8 model cannot take all that the float one does ({})",
         texts_of(result["skipped"]).back());
  }
  const std::optional<double> score = main_figure(result["models"].items().back());
  if (!score) fail(ErrorKind::Unsupported, "--eval needs a model that gives classes or boxes");
  return *score;
}

bool AccuracyTarget::is_met_by(const std::string& file) {
  constexpr double kRounding = 1e-9;
  const double score = score_of(file);
  err_ << fmt::format("Tried {}: {:.2f}% against {:.2f}%\n", byte_count(std::ssize(file)), 100 * score,
                      100 * float_score_);
  return float_score_ - score <= most_drop_ + kRounding;
}

FileSummary AccuracyTarget::summary_of(const std::string& file) {
  const double score = score_of(file);
  const char* name = measure_ == "top1" ? "Top-1" : measure_ == "map" ? "mAP" : "Agreement";
  return {fmt::format("\n{} on --eval's data: {:.2f}%, against the float model's {:.2f}%\n", name, 100 * score,
                      100 * float_score_),
          {{"evaluation", {{"measure", measure_}, {"float", float_score_}, {"quantized", score}}}}};
}

}  // namespace edgewise::cli
