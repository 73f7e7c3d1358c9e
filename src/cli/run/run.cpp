#include "cli/run/run.h"

#include <algorithm>
#include <ostream>
#include <set>

#include "base/os/file.h"
#include "base/os/write_file.h"
#include "cli/cli.h"
#include "cli/commands.h"
#include "cli/common/json.h"
#include "cli/common/model_setup.h"
#include "cli/common/output_files.h"
#include "cli/common/text.h"
#include "cli/run/run_text.h"
#include "diagnose/census.h"
#include "media/draw.h"
#include "media/interpret.h"

namespace edgewise::cli {
namespace {

constexpr int64_t kClassesPerWindow = 3;

class Run {
 public:
  Run(const RunOptions& options, std::ostream& err)
      : options_(options),
        runner_(open_runner(options.front_end.load(options.model.path), options.model)),
        entry_(EntryPoint::of_options(runner_->model(), options.model.session)),
        metadata_(read_metadata_aloud(runner_->model(), entry_.graph, err)) {
    std::vector<size_t> carried_inputs;
    for (const auto& [output, input] : options.carry) {
      carries_.push_back({runner_->output_index(output), runner_->input_index(input)});
      carried_inputs.push_back(carries_.back().input);
    }
    for (size_t i = 0; i < runner_->outputs().size(); ++i) {
      if (std::ranges::count(carries_, i, &Carry::output) == 0) shown_.push_back(i);
    }
    claim_files();
    options.front_end.describe_input(metadata_, entry_);
    feed_ = feed_inputs(*runner_, metadata_, options.model, options.inputs, carried_inputs);
    account_for_inputs();
  }

  RunResult execute() {
    RunResult result{options_.model.path, feed_.inputs};
    if (feed_.stream) {
      stream(result);
    } else {
      run_once(result);
    }
    return result;
  }

 private:
  void claim_files() {
    OverwriteGuard guard = guard_of_inputs(options_.model.path, options_.inputs);
    guard.reads(options_.model.path, runner_->model());
    guard.reads(options_.labels);
    guard.reads(options_.front_end.path);
    if (saves()) output_folder_.emplace(options_.output_dir, runner_->outputs(), guard);
    guard.writes(options_.draw, Written::Png);
  }

  /// An input may go without values only if it is carried, or if the outputs do not depend on it.
  void account_for_inputs() {
    const std::vector<TensorId> outputs = tensors_of(entry_.outputs);
    std::set<TensorId> needed(outputs.begin(), outputs.end());
    for (const SourceNode* node : take_census(runner_->model().source(), entry_.graph, outputs).nodes) {
      needed.insert(node->inputs.begin(), node->inputs.end());
    }
    std::vector<std::string> missing;
    for (size_t i = 0; i < feed_.inputs.size(); ++i) {
      FedInput& input = feed_.inputs[i];
      if (std::ranges::count(carries_, i, &Carry::input) > 0) {
        input.notes.emplace_back(input.source ? "then carried" : "zeros, then carried");
      } else if (!needed.contains(entry_.inputs[i].tensor)) {
        input.notes.emplace_back("not used");
      } else if (!input.source) {
        missing.push_back(fmt::format("'{}' ({})", input.name, declared_type(runner_->inputs()[i])));
      }
    }
    if (missing.empty()) return;
    throw UsageError(fmt::format("nothing is given for input {}; give a file or a number, by position or with --input",
                                 join(missing, ", ")));
  }

  OutputGuide make_guide() const {
    const SourceGraph& graph = runner_->model().source().graphs[entry_.graph];
    OutputGuide guide{.top = options_.top, .wants_drawing = !options_.draw.empty(), .threshold = options_.threshold};
    std::vector<SourceSignature::Port> ports;
    for (const size_t index : shown_) {
      const SourceSignature::Port& port = ports.emplace_back(entry_.outputs[index]);
      const bool is_inner = std::ranges::count(graph.outputs, port.tensor) == 0;
      guide.outputs.push_back({port.name, packed_labels(metadata_.of(port.tensor)), is_inner});
      for (const EncodedValue& value : runner_->model().source().encoded) {
        if (value.name == port.name) guide.outputs.back().decode_as(value);
      }
    }
    guide.detector = recognise_detector(graph, ports, metadata_);
    if (feed_.picture) guide.placement = feed_.picture->placement;
    if (feed_.stream) guide.default_top = kClassesPerWindow;
    if (!options_.labels.empty()) guide.labels = LabelFile(options_.labels, map_file(options_.labels).text());
    return guide;
  }

  std::vector<const Tensor*> shown_outputs() const {
    std::vector<const Tensor*> values;
    for (const size_t index : shown_) values.push_back(&runner_->output(index));
    return values;
  }

  void run_once(RunResult& result) {
    const OutputGuide guide = make_guide();
    if (guide.wants_drawing && !feed_.picture) throw UsageError("--draw needs an image as input");
    try {
      runner_->run();
    } catch (const Error& error) {
      fail_with_shape_advice(error, *runner_, options_.model);
    }
    result.findings = interpret(guide, shown_outputs());
    std::optional<Image> drawing;
    if (guide.wants_drawing) {
      drawing = draw(feed_.picture->image, feed_.picture->placement, result.findings);
      require_input(drawing.has_value(), "--draw has nothing to draw: no output is finished boxes or a segmentation");
    }
    if (saves()) result.files = output_folder_->save(shown_outputs());
    if (drawing) write_text_file(result.files.emplace_back(options_.draw), encode_png(*drawing));
  }

  void stream(RunResult& result) {
    const OutputGuide guide = make_guide();
    const Windows& windows = feed_.stream->windows;
    std::vector<Tensor> stacks(runner_->outputs().size());
    run_windows(*runner_, feed_, carries_, [&](int64_t window) {
      result.windows.push_back({windows.start_seconds(window), interpret(guide, shown_outputs())});
      if (!saves()) return;
      for (const size_t index : shown_) stack(runner_->output(index), window, windows.count(), stacks[index]);
    });
    result.activities = activities_in(result.windows, options_.threshold);
    if (!saves()) return;
    std::vector<const Tensor*> values;
    for (const Tensor& stacked : stacks) values.push_back(&stacked);
    for (const Carry& carry : carries_) values[carry.output] = &runner_->output(carry.output);
    result.files = output_folder_->save(values);
  }

  bool saves() const { return !options_.output_dir.empty(); }

  const RunOptions& options_;
  std::unique_ptr<Runner> runner_;
  EntryPoint entry_;
  ModelMetadata metadata_;
  std::vector<Carry> carries_;
  std::vector<size_t> shown_;  ///< The outputs that are not carried.
  std::optional<OutputFolder> output_folder_;
  Feed feed_;
};

void check(const RunOptions& options) {
  check_streaming_flags(options.inputs, options.carry);
  if (options.draw.empty()) return;
  if (options.inputs.window) throw UsageError("--draw cannot be used with --window");
  if (!lower_case(options.draw).ends_with(".png")) throw UsageError("--draw writes PNG: give it a name ending in .png");
}

}  // namespace

int run_main(const std::vector<std::string>& arguments, std::ostream& out, std::ostream& err) {
  RunOptions options;
  Parser parser("run", "Runs a model, and says what was done to each input and what the outputs mean.",
                "  edgewise run mobilenet.tflite parrot.jpg --normalize signed --labels imagenet_labels.txt\n"
                "  edgewise run ssd.tflite street.png --draw boxes.png\n"
                "  edgewise run silero_vad.onnx talk.wav --input sr=16000 --window 576 --hop 512 --carry stateN=state");
  add_common_flags(parser, options.model, options.json);
  add_input_flags(parser, options.inputs);
  add_streaming_flags(parser, options.inputs, options.carry);
  options.front_end.add_flags(parser);
  parser.group("Results");
  parser.text("--labels", "FILE", "Class names, as lines, CSV or JSON (default: the model's metadata)", options.labels);
  parser.number("--top", "List this many classes (default 5) or boxes", options.top, int64_t{1}, kLargestCount);
  parser.number("--threshold", "For boxes, masks and windows (default 0.5)", options.threshold, -1e6, 1e6);
  parser.text("--draw", "FILE.png", "Draw the boxes or the segmentation on the image", options.draw);
  parser.text("--output-dir", "DIR", "Write each output there as .npy", options.output_dir);
  if (!parser.parse(arguments, out)) return kSuccess;
  check(options);
  const RunResult result = Run(options, err).execute();
  out << (options.json ? json_document(to_json(result)) : to_text(result));
  return kSuccess;
}

}  // namespace edgewise::cli
