#include "cli/write/calibration_data.h"

#include <set>

#include "base/os/file.h"
#include "base/os/path.h"
#include "cli/common/fed_model.h"
#include "cli/common/model_setup.h"
#include "cli/common/streaming.h"
#include "cli/common/text.h"
#include "cli/write/calibration_files.h"
#include "media/file_kind.h"
#include "media/npy.h"

namespace edgewise::cli {
namespace {

template <typename Item>
std::vector<Item> evenly_chosen(std::vector<Item> items, size_t most) {
  if (items.size() <= most) return items;
  std::vector<Item> chosen;
  for (size_t i = 0; i < most; ++i) chosen.push_back(std::move(items[i * items.size() / most]));
  return chosen;
}

/// The error's message, with the file's name first and only once.
std::string beginning_with(const std::string& file, const Error& error) {
  const std::string message = error.what();
  const size_t named = message.find(file + ": ");
  return named != std::string::npos ? message.substr(named) : fmt::format("{}: {}", file, message);
}

class SampleReader {
 public:
  SampleReader(const std::shared_ptr<const LoadedModel>& model, const ModelMetadata& metadata,
               const WritingOptions& options, const ConvertOptions& conversion, const CalibrationOptions& calibration,
               OverwriteGuard& guard, KindsRead& kinds)
      : model_(options.model),
        input_options_(options.inputs),
        most_(calibration.most_samples),
        runner_(open_runner(model, model_)),
        metadata_(metadata),
        needed_(needed_inputs(*model, conversion)),
        guard_(guard),
        kinds_(kinds) {
    for (const auto& [output, input] : calibration.carry) {
      carries_.push_back({runner_->output_index(output), runner_->input_index(input)});
      // Without windows, the quantiser carries it from sample to sample.
      if (!options.inputs.window)
        std::erase_if(needed_, [&name = input](const TensorInfo& info) { return info.name == name; });
    }
    for (size_t i = 0; i < runner_->inputs().size(); ++i) {
      const bool is_needed = std::ranges::count(needed_, runner_->inputs()[i].name, &TensorInfo::name) > 0;
      if (!is_needed || std::ranges::count(carries_, i, &Carry::input) > 0) reserved_.push_back(i);
    }
    require_input(!needed_.empty(), "{}: the outputs depend on no input that is left to calibrate", model->name());
  }

  CalibrationData read(const std::string& path) && {
    if (is_folder(path)) {
      read_folder(path);
    } else {
      guard_.reads(path);
      try {
        read_file(path);
      } catch (const Error& error) {
        fail(error.kind(), "{}", beginning_with(path, error));
      }
    }
    data_.is_selection = data_.is_selection || offered_ > most_;
    data_.samples = evenly_chosen(std::move(data_.samples), most_);
    return std::move(data_);
  }

 private:
  void skip(const std::string& reason) { data_.skipped.push_back(reason); }

  void read_folder(const std::string& folder) {
    const CalibrationFiles files = find_calibration_files(folder, input_options_.raw);
    for (const SampleFiles& group : files.groups) {
      for (const std::string& path : group.paths) guard_.reads(path);
    }
    std::set<SampleKind> fruitful;
    for (const SampleFiles& group : files.groups) {
      // A model takes pictures or sound, although some inputs have room for either.
      if ((group.kind == SampleKind::Picture && fruitful.contains(SampleKind::Sound)) ||
          (group.kind == SampleKind::Sound && fruitful.contains(SampleKind::Picture))) {
        for (const std::string& path : group.paths) skip(path + ": the samples are of another kind");
      } else if (read_group(group)) {
        fruitful.insert(group.kind);
      }
    }
    data_.skipped.insert(data_.skipped.end(), files.strays.begin(), files.strays.end());
    if (data_.samples.empty())
      fail(ErrorKind::File, "{}: none of its files is a sample for this model ({})", folder, data_.skipped.front());
  }

  /// Divides the files into as many runs as there may be samples, and takes from each the first that is one.
  bool read_group(const SampleFiles& group) {
    const std::vector<std::string>& paths = group.paths;
    const size_t runs = std::min(paths.size(), most_);
    const size_t offered_before = offered_;
    for (size_t run = 0; run < runs; ++run) {
      for (size_t i = run * paths.size() / runs; i < (run + 1) * paths.size() / runs; ++i) {
        try {
          read_file(paths[i]);
          break;
        } catch (const Error& error) {
          skip(beginning_with(paths[i], error));
        } catch (const UsageError& error) {
          // A plot among arrays is no reason to ask how pictures are scaled.
          if (group.kind != SampleKind::Picture || offered_before <= paths.size()) throw;
          skip(fmt::format("{}: {}", paths[i], error.what()));
        }
      }
    }
    data_.is_selection = data_.is_selection || (paths.size() > runs && offered_ > offered_before);
    return offered_ > offered_before;
  }

  void read_file(const std::string& path) {
    const Bytes file = map_file(path);
    const bool is_archive = file.text().starts_with("PK\3\4");
    if (is_archive || kind_of(file.text()) == FileKind::Npy) {
      read_arrays(path, file.text(), is_archive);
    } else {
      read_media(path);
    }
    ++data_.files;
  }

  void read_arrays(const std::string& path, std::string_view file, bool is_archive) {
    Notes notes;
    std::vector<std::string> misfits;
    std::vector<Sample> samples = samples_from(
        is_archive ? decode_npz(file) : std::vector<NamedArray>{{"", decode_npy(file)}}, needed_, notes, misfits);
    for (const std::string& reason : misfits) skip(fmt::format("{}: {}", path, reason));
    for (const Sample& sample : samples) require_finite(sample);
    for (Sample& sample : samples) offer(std::move(sample), notes);
  }

  void read_media(const std::string& path) {
    const size_t wanted = runner_->inputs().size() - reserved_.size();
    require_input(wanted == 1,
                  "it can fill one input, but the model needs {}: give a .npz, or fix the others with --input", wanted);
    InputOptions options = input_options_;
    options.by_position = {as_source(path)};
    runner_->reset_state();
    const Feed feed = feed_and_record(*runner_, metadata_, model_, options, reserved_, kinds_);
    require_one_rate(path, feed.assumed_rate);
    const auto fed = std::ranges::find(feed.inputs, options.by_position[0], &FedInput::source);
    const auto take_inputs = [&](int64_t) {
      Sample sample;
      for (const TensorInfo& input : needed_) sample[input.name] = runner_->input(runner_->input_index(input.name));
      require_finite(sample);
      offer(std::move(sample), fed->notes);
    };
    if (feed.stream) {
      run_windows(*runner_, feed, carries_, take_inputs);
    } else {
      take_inputs(0);
    }
  }

  /// If the model does not give its rate, that of the sounds stands for it, and so they must agree.
  void require_one_rate(const std::string& path, int rate) {
    if (rate == 0) return;
    if (assumed_rate_ != 0 && rate != assumed_rate_) {
      throw UsageError(fmt::format("{} is at {} Hz, but the sounds before it at {} Hz: give the model's --sample-rate",
                                   path, rate, assumed_rate_));
    }
    assumed_rate_ = rate;
  }

  /// Holds up to twice the limit: every sample at first, then every second one, and so on.
  void offer(Sample sample, const Notes& notes) {
    if (offered_ == 0) {
      data_.notes = notes;
      for (TensorInfo& input : needed_) {  // The first sample settles any free dimensions.
        input = {input.name, sample[input.name].type()};
        model_.shapes.emplace_back(input.name, input.type.shape);
      }
    }
    if (offered_++ % stride_ != 0) return;
    data_.samples.push_back(std::move(sample));
    if (data_.samples.size() < 2 * most_) return;
    data_.samples = evenly_chosen(std::move(data_.samples), most_);
    stride_ *= 2;
  }

  ModelOptions model_;
  const InputOptions& input_options_;
  size_t most_;
  std::unique_ptr<Runner> runner_;
  const ModelMetadata& metadata_;
  std::vector<TensorInfo> needed_;
  std::vector<Carry> carries_;
  std::vector<size_t> reserved_;  ///< The inputs that no file fills.
  OverwriteGuard& guard_;
  KindsRead& kinds_;
  CalibrationData data_;
  size_t offered_ = 0;
  size_t stride_ = 1;
  int assumed_rate_ = 0;
};

}  // namespace

CalibrationData read_calibration_data(const std::shared_ptr<const LoadedModel>& model, const ModelMetadata& metadata,
                                      const WritingOptions& options, const ConvertOptions& conversion,
                                      const CalibrationOptions& calibration, OverwriteGuard& guard, KindsRead& kinds) {
  return SampleReader(model, metadata, options, conversion, calibration, guard, kinds).read(calibration.path);
}

}  // namespace edgewise::cli
