#include "cli/run.h"

#include <algorithm>
#include <cstring>
#include <ostream>

#include "base/file.h"
#include "cli/json.h"
#include "cli/model_setup.h"
#include "cli/output_files.h"
#include "cli/run_text.h"
#include "cli/text.h"
#include "graph/types.h"
#include "media/draw.h"
#include "media/interpret.h"
#include "media/values.h"

namespace edgewise::cli {
namespace {

std::vector<RunResult::Activity> activities_in(const std::vector<RunResult::Window>& windows, double threshold) {
  std::vector<RunResult::Activity> activities;
  for (const RunResult::Window& window : windows) {
    for (const Finding& finding : window.findings) {
      const auto* summary = std::get_if<Summary>(&finding.content);
      if (summary == nullptr || summary->values.size() != 1 || summary->finite == 0) continue;
      auto activity = std::ranges::find(activities, finding.output, &RunResult::Activity::output);
      if (activity == activities.end())
        activity = activities.insert(activity, {finding.output, -HUGE_VAL, 0, threshold});
      if (summary->max > activity->highest) {
        activity->highest = summary->max;
        activity->highest_at_seconds = window.start_seconds;
      }
      if (summary->max > threshold) ++activity->windows_above;
    }
  }
  return activities;
}

/// Copies one window's output into a tensor that has all the windows along a new first axis.
void stack(const Tensor& output, int64_t window, int64_t windows, Tensor& stacked) {
  Shape shape = output.shape();
  shape.insert(shape.begin(), windows);
  if (window == 0) stacked = Tensor({output.element(), shape});
  require_input(stacked.shape() == shape, "--output-dir cannot stack an output whose shape changes between windows");
  if (output.size() > 0) std::memcpy(stacked.data() + window * output.byte_size(), output.data(), output.byte_size());
}

class Run {
 public:
  Run(const RunOptions& options, std::ostream& err)
      : options_(options),
        runner_(open_runner(LoadedModel::load(options.model.path), options.model)),
        entry_(entry_point(runner_->model(), options.model.session)),
        metadata_(read_metadata_aloud(runner_->model(), entry_.graph, err)),
        result_{.model = options.model.path} {
    for (const auto& [output, input] : options.carry) {
      carried_outputs_.push_back(runner_->output_index(output));
      carried_inputs_.push_back(runner_->input_index(input));
    }
    feed_ = feed_inputs(*runner_, metadata_, options.model, options.inputs, carried_inputs_);
    require_every_input();
  }

  RunResult execute() {
    result_.inputs = feed_.inputs;
    if (feed_.stream) {
      run_windows(*feed_.stream);
    } else {
      run_once();
    }
    return std::move(result_);
  }

 private:
  void require_every_input() {
    std::vector<std::string> missing;
    for (size_t i = 0; i < feed_.inputs.size(); ++i) {
      FedInput& input = feed_.inputs[i];
      if (std::ranges::count(carried_inputs_, i) > 0) {
        if (feed_.stream && feed_.stream->input == i) throw UsageError("--carry cannot write to the sound's input");
        input.notes.emplace_back(input.source ? "then carried from window to window" : "zeros, then carried");
        if (!input.source) fill_with_zeros(runner_->input(i));
      } else if (!input.source) {
        missing.push_back(fmt::format("'{}' ({})", input.name, declared_type(runner_->inputs()[i])));
      }
    }
    if (missing.empty()) return;
    throw UsageError(
        fmt::format("nothing is given for input {}; give a file or a number, by position or as --input NAME=...",
                    join(missing, ", ")));
  }

  static void fill_with_zeros(Tensor& input) {
    Notes unused;
    if (is_quantized(input.type())) input = from_real_values(input.type(), std::vector<double>(input.size()), unused);
  }

  /// For the outputs at these positions.
  OutputGuide guide_for(const std::vector<size_t>& shown) const {
    const SourceGraph& graph = runner_->model().source().graphs[entry_.graph];
    OutputGuide guide{.top = options_.top, .wants_drawing = !options_.draw.empty(), .threshold = options_.threshold};
    std::vector<SourceSignature::Port> ports;
    for (const size_t index : shown) {
      const SourceSignature::Port& port = ports.emplace_back(entry_.outputs[index]);
      guide.outputs.push_back(
          {port.name, packed_labels(metadata_.of(port.tensor)), std::ranges::count(graph.outputs, port.tensor) == 0});
    }
    guide.detector = recognise_detector(graph, ports, metadata_);
    if (feed_.picture) guide.placement = feed_.picture->placement;
    if (!options_.labels.empty()) guide.labels = LabelFile(options_.labels, map_file(options_.labels).text());
    return guide;
  }

  std::vector<size_t> outputs_except(const std::vector<size_t>& hidden) const {
    std::vector<size_t> indices;
    for (size_t i = 0; i < runner_->outputs().size(); ++i) {
      if (std::ranges::count(hidden, i) == 0) indices.push_back(i);
    }
    return indices;
  }

  std::vector<const Tensor*> values_of(const std::vector<size_t>& indices) const {
    std::vector<const Tensor*> values;
    for (const size_t index : indices) values.push_back(&runner_->output(index));
    return values;
  }

  void run_once() {
    const std::vector<size_t> all = outputs_except({});
    const OutputGuide guide = guide_for(all);
    if (guide.wants_drawing && !feed_.picture) throw UsageError("--draw needs an image as input");
    run_or_advise();
    result_.findings = interpret(guide, values_of(all));
    std::optional<Image> drawing;
    if (guide.wants_drawing) {
      drawing = draw(feed_.picture->image, feed_.picture->placement, result_.findings);
      require_input(drawing.has_value(), "--draw has nothing to draw: no output is finished boxes or a segmentation");
    }
    if (!options_.output_dir.empty())
      result_.files = save_outputs(options_.output_dir, runner_->outputs(), values_of(all));
    if (drawing) save(result_.files.emplace_back(options_.draw), encode_png(*drawing));
  }

  /// A picture keeps its own size where the model leaves that free, but many models need a multiple of their stride.
  void run_or_advise() {
    try {
      runner_->run();
    } catch (const Error& error) {
      fail_with_shape_advice(error, *runner_, options_.model);
    }
  }

  void run_windows(const Feed::Stream& stream) {
    const std::vector<size_t> shown = outputs_except(carried_outputs_);
    OutputGuide guide = guide_for(shown);
    const bool saves = !options_.output_dir.empty();
    std::vector<Tensor> stacks(shown.size());
    for (int64_t window = 0; window < stream.windows.count(); ++window) {
      if (window > 0) carry();
      runner_->set_input(stream.input, stream.windows.at(window));
      runner_->run();
      const std::vector<const Tensor*> values = values_of(shown);
      result_.windows.push_back({stream.windows.start_seconds(window), interpret(guide, values)});
      for (size_t i = 0; saves && i < shown.size(); ++i) stack(*values[i], window, stream.windows.count(), stacks[i]);
    }
    result_.activities = activities_in(result_.windows, options_.threshold);
    if (!saves) return;
    std::vector<const Tensor*> values = values_of(outputs_except({}));  // A carried output is saved as it ended.
    for (size_t i = 0; i < shown.size(); ++i) values[shown[i]] = &stacks[i];
    result_.files = save_outputs(options_.output_dir, runner_->outputs(), values);
  }

  void carry() {
    std::vector<Tensor> states;  // Copied first, since an output may be another input passed through.
    for (const Tensor* output : values_of(carried_outputs_)) states.push_back(*output);
    for (size_t i = 0; i < states.size(); ++i) {
      const TensorType& wanted = runner_->inputs()[carried_inputs_[i]].type;
      try {
        if (Notes unused; ElementType(wanted) != ElementType(states[i].type())) {
          states[i] =
              from_real_values(ElementType(wanted).with_shape(states[i].shape()), real_values(states[i]), unused);
        }
        runner_->set_input(carried_inputs_[i], states[i]);
      } catch (const Error& error) {
        throw with_context(error, fmt::format("--carry {}={}", options_.carry[i].first, options_.carry[i].second));
      }
    }
  }

  const RunOptions& options_;
  std::unique_ptr<Runner> runner_;
  EntryPoint entry_;
  ModelMetadata metadata_;
  std::vector<size_t> carried_outputs_;
  std::vector<size_t> carried_inputs_;
  Feed feed_;
  RunResult result_;
};

}  // namespace

void run(const RunOptions& options, std::ostream& out, std::ostream& err) {
  const RunResult result = Run(options, err).execute();
  out << (options.json ? to_json(result) : to_text(result));
}

}  // namespace edgewise::cli
