#include "cli/write/calibration_data.h"

#include <cstring>
#include <ostream>
#include <set>

#include <dirent.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/log.h"
#include "cli/common/model_setup.h"
#include "cli/common/streaming.h"
#include "cli/common/text.h"
#include "media/array_input.h"
#include "media/file_kind.h"
#include "media/npy.h"
#include "media/zip.h"

namespace edgewise::cli {
namespace {

/// In order of their names, and without hidden ones. `seen` keeps links from leading in a circle.
void list_files(const std::string& path, std::vector<std::string>& files, std::set<std::pair<dev_t, ino_t>>& seen) {
  struct stat status {};
  const bool exists = stat(path.c_str(), &status) == 0;
  if (!exists || !S_ISDIR(status.st_mode)) {
    if (!exists || S_ISREG(status.st_mode) || seen.empty()) files.push_back(path);  // Reading a stray pipe would hang.
    return;
  }
  if (!seen.emplace(status.st_dev, status.st_ino).second) return;
  const std::unique_ptr<DIR, int (*)(DIR*)> folder(opendir(path.c_str()), closedir);
  if (!folder) fail(ErrorKind::File, "cannot read the folder {}: {}", path, std::strerror(errno));
  std::set<std::string> names;
  while (const dirent* entry = readdir(folder.get())) {
    if (entry->d_name[0] != '.') names.insert(entry->d_name);
  }
  const std::string prefix = path.ends_with('/') ? path : path + "/";
  for (const std::string& name : names) list_files(prefix + name, files, seen);
}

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

std::vector<NamedArray> decode_npz(std::string_view file) {
  std::vector<NamedArray> arrays;
  for (const std::string& name : zip_member_names(file)) {
    if (!name.ends_with(".npy")) continue;
    try {
      arrays.emplace_back(name.substr(0, name.size() - 4), decode_npy(read_zip_member(file, name, INT32_MAX - 8)));
    } catch (const Error& error) {
      warn(fmt::format("skipped the array {}: {}", name, error.what()));
    }
  }
  return arrays;
}

class SampleReader {
 public:
  SampleReader(const std::shared_ptr<const LoadedModel>& model, const WritingOptions& options,
               const ConvertOptions& conversion, const CalibrationOptions& calibration, std::ostream& err)
      : model_(options.model),
        input_options_(options.inputs),
        most_(calibration.most_samples),
        runner_(open_runner(model, model_)),
        metadata_(read_metadata_aloud(*model, EntryPoint::of_options(*model, model_.session).graph, err)),
        needed_(needed_inputs(*model, conversion)),
        err_(err) {
    for (const auto& [output, input] : calibration.carry) {
      carries_.push_back({runner_->output_index(output), runner_->input_index(input)});
    }
    for (size_t i = 0; i < runner_->inputs().size(); ++i) {
      const bool is_needed = std::ranges::count(needed_, runner_->inputs()[i].name, &TensorInfo::name) > 0;
      if (!is_needed || std::ranges::count(carries_, i, &Carry::input) > 0) reserved_.push_back(i);
    }
    require_input(!needed_.empty(), "{}: the outputs depend on no input that is left to calibrate", model->name());
  }

  CalibrationData read(const std::string& path) && {
    std::vector<std::string> files;
    std::set<std::pair<dev_t, ino_t>> seen;
    list_files(path, files, seen);
    if (files.empty()) fail(ErrorKind::File, "{}: the folder has no files to calibrate with", path);
    data_.is_selection = files.size() > most_;
    for (const std::string& file : evenly_chosen(std::move(files), most_)) {
      try {
        read_file(file);
        ++data_.files;
      } catch (const Error& error) {
        if (seen.empty()) fail(error.kind(), "{}", beginning_with(file, error));
        skip(beginning_with(file, error));
      }
    }
    if (data_.samples.empty()) fail(ErrorKind::File, "{}: none of its files is a sample for this model", path);
    if (!decoded_media_) feed_inputs(*runner_, metadata_, model_, input_options_);  // Refuses flags that did nothing.
    data_.is_selection = data_.is_selection || offered_ > most_;
    data_.samples = evenly_chosen(std::move(data_.samples), most_);
    return std::move(data_);
  }

 private:
  void skip(const std::string& reason) {
    err_ << "edgewise: warning: skipped " << printable(reason) << '\n';
    data_.skipped.push_back(reason);
  }

  void read_file(const std::string& path) {
    const Bytes file = map_file(path);
    const bool is_archive = file.text().starts_with("PK\3\4");
    if (!is_archive && kind_of(file.text()) != FileKind::Npy) return read_media(path);
    Notes notes;
    std::vector<std::string> misfits;
    std::vector<Sample> samples =
        samples_from(is_archive ? decode_npz(file.text()) : std::vector<NamedArray>{{"", decode_npy(file.text())}},
                     needed_, notes, misfits);
    for (const std::string& reason : misfits) skip(fmt::format("{}: {}", path, reason));
    for (const Sample& sample : samples) require_finite(sample);
    for (Sample& sample : samples) offer(std::move(sample), notes);
  }

  void read_media(const std::string& path) {
    const size_t wanted = runner_->inputs().size() - reserved_.size();
    require_input(wanted == 1,
                  "it can fill one input, but the model needs {}: give a .npz, or fix the others with --input", wanted);
    InputOptions options = input_options_;
    options.by_position = {parse_numbers(path) ? "./" + path : path};
    runner_->reset_state();
    const Feed feed = feed_inputs(*runner_, metadata_, model_, options, reserved_);
    decoded_media_ = true;
    const auto fed = std::ranges::find(feed.inputs, options.by_position[0], &FedInput::source);
    const auto take_inputs = [&](int64_t) {
      Sample sample;
      for (const TensorInfo& input : needed_) sample[input.name] = runner_->input(runner_->input_index(input.name));
      require_finite(sample);
      offer(std::move(sample), fed->notes);
    };
    feed.stream ? run_windows(*runner_, feed, carries_, take_inputs) : take_inputs(0);
  }

  /// Holds up to twice the limit: every sample at first, then every second one, and so on.
  void offer(Sample sample, const Notes& notes) {
    if (offered_ == 0) {
      data_.notes = notes;
      for (TensorInfo& input : needed_) {  // The first sample settles any free dimensions.
        input = {input.name, sample[input.name].type()};
        model_.shapes.push_back({input.name, input.type.shape});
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
  ModelMetadata metadata_;
  std::vector<TensorInfo> needed_;
  std::vector<Carry> carries_;
  std::vector<size_t> reserved_;  ///< The inputs that no file fills.
  std::ostream& err_;
  CalibrationData data_;
  size_t offered_ = 0;
  size_t stride_ = 1;
  bool decoded_media_ = false;
};

}  // namespace

CalibrationData read_calibration_data(const std::shared_ptr<const LoadedModel>& model, const WritingOptions& options,
                                      const ConvertOptions& conversion, const CalibrationOptions& calibration,
                                      std::ostream& err) {
  return SampleReader(model, options, conversion, calibration, err).read(calibration.path);
}

}  // namespace edgewise::cli
