#include "cli/run/run.h"

#include <ostream>

#include "base/os/write_file.h"
#include "cli/cli.h"
#include "cli/commands.h"
#include "cli/common/json.h"
#include "cli/common/output_files.h"
#include "cli/common/text.h"
#include "cli/run/run_many.h"
#include "cli/run/run_text.h"
#include "media/draw.h"
#include "media/interpret.h"

namespace edgewise::cli {
namespace {

constexpr int64_t kClassesPerWindow = 3;

class Run {
 public:
  Run(FedModel& model, const RunOptions& options) : model_(model), runner_(*model.runner), options_(options) {
    claim_files();
    feed_ = model.feed(options.inputs);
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
    guard.reads(options_.model.path, runner_.model());
    guard.reads(options_.labels);
    guard.reads(options_.front_end.path);
    if (saves()) output_folder_.emplace(options_.output_dir, runner_.outputs(), guard);
    guard.writes(options_.draw, Written::Png);
  }

  OutputGuide make_guide() const {
    OutputGuide guide = options_.guide_for(model_);
    if (feed_.picture) guide.placement = feed_.picture->placement;
    if (feed_.stream) guide.default_top = kClassesPerWindow;
    return guide;
  }

  void run_once(RunResult& result) {
    const OutputGuide guide = make_guide();
    if (guide.wants_drawing && !feed_.picture) throw UsageError("--draw needs an image as input");
    model_.run();
    result.findings = interpret(guide, model_.shown_outputs());
    std::optional<Image> drawing;
    if (guide.wants_drawing) {
      drawing = draw(feed_.picture->image, feed_.picture->placement, result.findings);
      require_input(drawing.has_value(), "--draw has nothing to draw: no output is finished boxes or a segmentation");
    }
    if (saves()) result.files = output_folder_->save(model_.shown_outputs());
    if (drawing) write_text_file(result.files.emplace_back(options_.draw), encode_png(*drawing));
  }

  void stream(RunResult& result) {
    const OutputGuide guide = make_guide();
    const Windows& windows = feed_.stream->windows;
    std::vector<Tensor> stacks(runner_.outputs().size());
    run_windows(runner_, feed_, model_.carries, [&](int64_t window) {
      result.windows.push_back({windows.start_seconds(window), interpret(guide, model_.shown_outputs())});
      if (!saves()) return;
      for (const size_t index : model_.shown) stack(runner_.output(index), window, windows.count(), stacks[index]);
    });
    result.activities = activities_in(result.windows, options_.threshold);
    if (!saves()) return;
    std::vector<const Tensor*> values;
    for (const Tensor& stacked : stacks) values.push_back(&stacked);
    for (const Carry& carry : model_.carries) values[carry.output] = &runner_.output(carry.output);
    result.files = output_folder_->save(values);
  }

  bool saves() const { return !options_.output_dir.empty(); }

  FedModel& model_;
  Runner& runner_;
  const RunOptions& options_;
  std::optional<OutputFolder> output_folder_;
  Feed feed_;
};

void check(const RunOptions& options) {
  check_streaming_flags(options.inputs, options.carry);
  if (options.json && options.csv) throw UsageError("choose --json or --csv");
  if (options.draw.empty()) return;
  if (options.inputs.window) throw UsageError("--draw cannot be used with --window");
  if (!lower_case(options.draw).ends_with(".png")) throw UsageError("--draw writes PNG: give it a name ending in .png");
}

FrameSize parse_frame_size(const std::string& text) {
  constexpr int kLongestSide = 1 << 16;
  const std::vector<std::string> sides = split(text, 'x');
  if (sides.size() != 2) throw UsageError(fmt::format("--frames takes a size such as 640x480, not '{}'", text));
  return {parse_number("--frames", sides[0], 1, kLongestSide), parse_number("--frames", sides[1], 1, kLongestSide)};
}

}  // namespace

OutputGuide RunOptions::guide_for(const FedModel& fed) const {
  OutputGuide guide = fed.guide();
  guide.labels = read_labels(labels);
  guide.top = top;
  guide.wants_drawing = !draw.empty();
  guide.threshold = threshold;
  return guide;
}

int run_main(const std::vector<std::string>& arguments, std::ostream& out, std::ostream& err) {
  RunOptions options;
  Parser parser("run", "Runs a model, and says what was done to each input and what the outputs mean.",
                "  edgewise run mobilenet.tflite parrot.jpg --normalize signed --labels imagenet_labels.txt\n"
                "  edgewise run mobilenet.tflite photos/ --normalize signed --labels imagenet_labels.txt --csv\n"
                "  ffmpeg -i clip.mp4 -f image2pipe -c:v ppm - | edgewise run ssd.tflite -\n"
                "  edgewise run ssd.tflite street.png --draw boxes.png\n"
                "  edgewise run silero_vad.onnx talk.wav --input sr=16000 --window 576 --hop 512 --carry stateN=state");
  add_common_flags(parser, options.model, options.json);
  add_input_flags(parser, options.inputs);
  add_streaming_flags(parser, options.inputs, options.carry);
  parser.value("--frames", "WxH", "Standard input, given as '-', holds bare RGB frames of this size",
               [&](const std::string& text) { options.frames = parse_frame_size(text); });
  options.front_end.add_flags(parser);
  parser.group("Results");
  parser.flag("--csv", "Print a row for each input, as CSV", options.csv);
  parser.text("--labels", "FILE", "Class names, as lines, CSV or JSON (default: the model's metadata)", options.labels);
  parser.number("--top", "List this many classes (default 5) or boxes", options.top, int64_t{1}, kLargestCount);
  parser.number("--threshold", "For boxes, masks and windows (default 0.5)", options.threshold, -1e6, 1e6);
  parser.text("--draw", "FILE.png", "Draw the boxes or the segmentation on the image", options.draw);
  parser.text("--output-dir", "DIR", "Write each output there as .npy", options.output_dir);
  if (!parser.parse(arguments, out)) return kSuccess;
  check(options);
  FedModel model(options.front_end.load(options.model.path), options.model, options.carry, err);
  options.front_end.describe_input(model.metadata, model.entry);
  if (wants_rows(model, options)) return run_many(model, options, out);
  const RunResult result = Run(model, options).execute();
  out << (options.json ? json_document(to_json(result)) : to_text(result));
  return kSuccess;
}

}  // namespace edgewise::cli
