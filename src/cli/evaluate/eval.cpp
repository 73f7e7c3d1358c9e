#include "cli/evaluate/eval.h"

#include <ostream>

#include "base/os/write_file.h"
#include "cli/cli.h"
#include "cli/commands.h"
#include "cli/common/json.h"
#include "cli/common/progress.h"
#include "cli/common/text.h"
#include "cli/evaluate/score_reports.h"
#include "cli/measure/bench.h"

namespace edgewise::cli {
namespace {

int apply_gate(const Json& result, double least, std::ostream& err) {
  int status = kSuccess;
  bool has_judged = false;
  const std::vector<Json> models = result["models"].items();
  for (const Json& model : models) {
    const std::optional<double> figure = main_figure(model);
    // Without labels, the first model is what the others are judged by.
    if (!figure && &model == models.data()) continue;
    if (!figure) fail(ErrorKind::InvalidArgument, "--fail-below has no figure to judge {} by", model["model"].text());
    has_judged = true;
    if (*figure >= least) continue;
    err << fmt::format("edgewise: {} scores {:.2f}%, below {:g}%\n", printable(model["model"].text()), 100 * *figure,
                       100 * least);
    status = kFailure;
  }
  require_input(has_judged, "--fail-below has no figure to judge by");
  return status;
}

}  // namespace

void DataOptions::add_flags(Parser& parser) {
  parser.text("--labels", "FILE", "The model's class names (default: its metadata)", labels);
  parser.text("--images", "DIR", "Where the files that a CSV or COCO's JSON names are (default: beside it)", images);
  parser.flag("--no-labels", "Only compare the models, whatever labels the data has", ignores_labels);
}

Dataset DataOptions::prepared(Dataset data) const {
  if (!ignores_labels) return data;
  data.labels.clear();
  data.annotations.reset();
  return data;
}

Dataset DataOptions::read(const std::string& path, const InputOptions& inputs) const {
  return prepared(read_dataset(path, {images, inputs.raw}));
}

void EvalOptions::add_flags(Parser& parser) {
  data.add_flags(parser);
  add_graph_flags(parser, model);
  add_running_flags(parser, model.session);
  parser.group("Inputs");
  parser.assignments("--input", "NAME=FILE", "Give another input a fixed value", inputs.named);
  add_preprocessing_flags(parser, inputs);
}

double parse_share(const std::string& flag, const std::string& text) {
  if (text.ends_with('%')) return parse_number(flag, text.substr(0, text.size() - 1), 0.0, 100.0) / 100;
  const double share = parse_number(flag, text, 0.0, 100.0);
  if (share >= 1) throw UsageError(fmt::format("{} takes a fraction below 1, or a percentage such as {}%", flag, text));
  return share;
}

int eval_main(const std::vector<std::string>& arguments, std::ostream& out, std::ostream& err) {
  EvalOptions options;
  std::vector<std::string> paths;
  std::string html;
  std::optional<double> least;
  bool json = false;
  Parser parser(
      "eval", "Scores models side by side on labelled data, or against the first without labels.",
      "  edgewise eval float.onnx int8.tflite photos/ --labels labels.txt --normalize imagenet --html eval.html\n"
      "  edgewise eval keywords.tflite test.npz --fail-below 90%\n"
      "  edgewise eval ssd.tflite instances_val2017.json --images val2017/");
  parser.rest("PATH", "The models, and last the data: a folder for each class, a CSV, COCO's JSON or an .npz", paths);
  parser.flag("--json", "Print one JSON document", json);
  parser.text("--html", "FILE", "Write the scores, the confusion matrix and the worst pictures as one page", html);
  parser.value("--fail-below", "90%", "Fail if a model's top-1, mAP or else agreement is lower",
               [&](const std::string& text) { least = parse_share("--fail-below", text); });
  options.add_flags(parser);
  if (!parser.parse(arguments, out)) return kSuccess;
  if (paths.size() < 2) throw UsageError("a MODEL and DATA are required; see 'edgewise eval --help'");

  OverwriteGuard guard = guard_of_inputs(paths.back(), options.inputs);
  guard.reads(options.data.labels);
  guard.writes(html, Written::HtmlReport);
  std::vector<ScoredModel> models;
  for (const std::string& path : std::span(paths).first(paths.size() - 1)) {
    models.push_back({path, LoadedModel::load(path), options.model, options.inputs});
  }
  const Dataset data = options.data.read(paths.back(), options.inputs);
  Json result;
  {
    Progress progress(err);
    const auto show = [&](size_t done, size_t total) { progress.show(done, total, data.name(done)); };
    result = score_models(models, data, {.labels = read_labels(options.data.labels), .progress = show}, err);
  }
  warn_of_skipped(texts_of(result["skipped"]));
  out << (json ? json_document(result) : scores_text(result));
  if (!html.empty()) write_text_file(html, scores_page(result));
  return least ? apply_gate(result, *least, err) : kSuccess;
}

}  // namespace edgewise::cli
