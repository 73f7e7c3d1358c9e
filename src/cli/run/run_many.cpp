#include "cli/run/run_many.h"

#include <algorithm>

#include "base/log.h"
#include "base/os/path.h"
#include "cli/cli.h"
#include "cli/common/model_setup.h"
#include "cli/run/row_writer.h"
#include "evaluate/dataset.h"
#include "media/piped.h"

namespace edgewise::cli {
namespace {

constexpr std::string_view kStandardInput = "-";
constexpr int64_t kClassesPerRow = 3;

RowFormat format_for(const RunOptions& options) {
  const bool is_piped = options.inputs.by_position.front() == kStandardInput;
  return options.csv     ? RowFormat::Csv
         : !options.json ? RowFormat::Text
         : is_piped      ? RowFormat::JsonLines
                         : RowFormat::Json;
}

class RowRun {
 public:
  RowRun(FedModel& model, const RunOptions& options, size_t input, std::ostream& out)
      : model_(model),
        options_(options),
        input_(input),
        guide_(options.guide_for(model)),
        writer_(out, format_for(options), options.model.path),
        others_(options.inputs) {
    guide_.default_top = kClassesPerRow;
    others_.by_position.clear();
  }

  /// Returns whether every file gave a result.
  bool run_files(const std::vector<std::string>& sources) {
    bool all_ran = true;
    for (const std::string& source : sources) {
      try {
        run_file(source);
      } catch (const Error& error) {
        if (!is_about(source, error)) throw;
        writer_.write({.source = source, .error = cause_within(source, error)});
        all_ran = false;
      } catch (const UsageError& error) {
        // A stray sound among pictures upsets the flags. If nothing has run yet, the flags are at fault.
        if (!has_run_) throw;
        writer_.write({.source = source, .error = error.what()});
        all_ran = false;
      }
    }
    writer_.finish();
    return all_ran;
  }

  void run_piped() {
    try {
      PipedMedia media(stdin, options_.frames);
      if (media.is_sound()) return run_samples(media);
      run_frames(media);
    } catch (const Error& error) {
      throw with_context(error, "standard input");
    }
  }

 private:
  /// Rather than about the model or the labels, which would spoil every row.
  bool is_about(const std::string& source, const Error& error) const {
    return has_run_ || std::string_view(error.what()).find(printable(source)) != std::string_view::npos;
  }

  void write_outputs(ResultRow row) {
    row.findings = interpret(guide_, model_.shown_outputs());
    has_run_ = true;
    writer_.write(row);
  }

  void run_file(const std::string& source) {
    InputOptions inputs = others_;
    inputs.named.emplace_back(model_.runner->inputs()[input_].name, source);
    model_.runner->reset_state();
    const Feed feed = model_.feed(inputs);
    guide_.placement = feed.picture ? std::optional(feed.picture->placement) : std::nullopt;
    if (!feed.stream) {
      model_.run();
      return write_outputs({source});
    }
    run_windows(*model_.runner, feed, model_.carries, [&](int64_t window) {
      write_outputs({.source = source, .start_seconds = feed.stream->windows.start_seconds(window)});
    });
  }

  const TensorMetadata& input_metadata() const { return model_.metadata.of(model_.entry.inputs[input_].tensor); }

  void run_frames(PipedMedia& media) {
    model_.feed(others_, {input_}, {.picture = true});
    const TensorInfo wanted = wanted_input(*model_.runner, input_, model_.options);
    for (int64_t index = 0; const std::optional<Image> frame = media.next_frame(); ++index) {
      Notes unused;
      const ImageInput fitted = image_to_tensor(*frame, wanted, input_metadata(), others_.image, unused);
      model_.runner->set_input(input_, fitted.tensor);
      guide_.placement = fitted.placement;
      model_.run();
      write_outputs({std::string(kStandardInput), index});
    }
  }

  /// The windows are those of a file: each ends with a hop of new samples.
  void run_samples(PipedMedia& media) {
    const Feed feed = model_.feed(others_, {input_}, {.sound = true});
    const int rate = wanted_sample_rate(feed.inputs, others_, input_metadata());
    require_input(rate == 0 || rate == media.sample_rate(), "it is at {} Hz, but the model takes {}: ask for that rate",
                  media.sample_rate(), rate);
    const TensorInfo wanted = wanted_input(*model_.runner, input_, model_.options);
    const int64_t length = others_.window.value_or(most_samples_for(wanted));
    if (length > kLargestCount) throw UsageError("the model takes sound of any length: give --window");
    require_input(length == most_samples_for(wanted) || most_samples_for(wanted) > kLargestCount,
                  "the input takes {} samples, not --window {}", most_samples_for(wanted), length);
    const int64_t hop = others_.hop.value_or(length);
    Audio window{media.sample_rate(), std::vector<float>(length)};
    start_carrying(*model_.runner, feed, model_.carries);
    for (int64_t index = 0;; ++index) {
      const std::vector<float> fresh = media.next_samples(hop);
      require_input(index > 0 || std::ssize(fresh) == hop, "it ends after {} of the {} samples of a window",
                    fresh.size(), hop);
      if (std::ssize(fresh) < hop) return;
      std::ranges::copy(fresh, std::shift_left(window.samples.begin(), window.samples.end(), hop));
      if (index > 0) carry_over(*model_.runner, model_.carries);
      Notes unused;
      const bool standardizes = input_metadata().standardizes_sound;
      model_.runner->set_input(input_, audio_to_tensor(standardizes ? standardized(window) : window, wanted, unused));
      model_.run();
      write_outputs({.source = std::string(kStandardInput),
                     .start_seconds = static_cast<double>(index * hop) / window.sample_rate});
    }
  }

  FedModel& model_;
  const RunOptions& options_;
  size_t input_;
  OutputGuide guide_;
  RowWriter writer_;
  InputOptions others_;
  bool has_run_ = false;
};

/// Each folder stands for the files in it that are meant as inputs.
std::vector<std::string> expanded_sources(const InputOptions& inputs) {
  std::vector<std::string> sources;
  for (const std::string& given : inputs.by_position) {
    if (given == kStandardInput) throw UsageError("'-', for standard input, cannot be given with other inputs");
    if (!is_folder(given)) {
      sources.push_back(given);
      continue;
    }
    std::vector<std::string> files = files_under(given);
    const size_t strays =
        std::erase_if(files, [&](const std::string& file) { return !is_meant_as_input(file, inputs.raw); });
    require_input(!files.empty(), "{}: it holds no picture, sound or array", given);
    if (strays > 0)
      warn(fmt::format("{}: passed over {} file{} of other kinds", given, strays, strays == 1 ? "" : "s"));
    std::ranges::move(files, std::back_inserter(sources));
  }
  return sources;
}

}  // namespace

bool wants_rows(const FedModel& model, const RunOptions& options) {
  const std::vector<std::string>& sources = options.inputs.by_position;
  const size_t unnamed = model.runner->inputs().size() -
                         std::min(model.runner->inputs().size(), options.inputs.named.size() + model.carries.size());
  const bool are_too_many = sources.size() > unnamed && model.open_inputs(options.inputs).size() == 1;
  return options.csv || options.frames || are_too_many || std::ranges::count(sources, kStandardInput) > 0 ||
         std::ranges::any_of(sources, is_folder);
}

int run_many(FedModel& model, const RunOptions& options, std::ostream& out) {
  const std::vector<size_t> open = model.open_inputs(options.inputs);
  const std::vector<std::string>& sources = options.inputs.by_position;
  if (open.size() != 1 || sources.empty()) {
    throw UsageError("rows of results need files for one input, by position, and --input for any other");
  }
  if (!options.draw.empty() || !options.output_dir.empty())
    throw UsageError("--draw and --output-dir take one input file");
  const bool is_piped = sources.size() == 1 && sources.front() == kStandardInput;
  if (options.frames && !is_piped) throw UsageError("--frames needs '-', for standard input");
  RowRun run(model, options, open.front(), out);
  if (!is_piped) return run.run_files(expanded_sources(options.inputs)) ? kSuccess : kFailure;
  run.run_piped();
  return kSuccess;
}

}  // namespace edgewise::cli
