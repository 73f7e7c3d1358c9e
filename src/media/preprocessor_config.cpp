#include "media/preprocessor_config.h"

#include <algorithm>
#include <functional>

#include "base/os/file.h"
#include "base/os/path.h"
#include "media/audio.h"
#include "media/json.h"
#include "media/notes.h"
#include "media/text_encoding.h"

namespace edgewise {
namespace {

constexpr const char* kProcessorFile = "preprocessor_config.json";
constexpr const char* kTimmFile = "config.json";

/// A member of the configuration, read by `get`, with its key in any error.
template <typename Get>
auto setting(const Json& config, std::string_view key, Get get) {
  try {
    return std::invoke(get, config[key]);
  } catch (const Error& error) {
    throw with_context(error, key);
  }
}

bool is_on(const Json& config, std::string_view key, bool by_default = false) {
  return config[key].is_null() ? by_default : setting(config, key, &Json::boolean);
}

/// For red, green and blue, from one number or three.
std::vector<double> per_colour(const Json& value) {
  std::vector<double> numbers;
  for (const Json& item : value.is_array() ? value.items() : std::vector{value}) numbers.push_back(item.number());
  require_input(numbers.size() == 1 || numbers.size() == 3, "expected one or three numbers, found {}", numbers.size());
  numbers.resize(3, double{numbers[0]});
  return numbers;
}

int positive_count(const Json& value) {
  require_input(value.number() >= 1 && value.number() <= kHighestSampleRate, "{:g} is out of range", value.number());
  return static_cast<int>(value.number());
}

/// From (pixel * factor - mean) / deviation. Values that are the same for each colour suit a grey input too.
Normalization for_byte_pixels(Normalization rescaled, double factor) {
  for (std::vector<double>* values : {&rescaled.mean, &rescaled.deviation}) {
    for (double& value : *values) value /= factor;
    if (std::ranges::count(*values, values->front()) == std::ssize(*values)) values->resize(1);
  }
  return rescaled;
}

void read_picture_size(const Json& size, TensorMetadata& result) {
  if (size["height"].is_null() || size["width"].is_null()) return;
  result.image_height = setting(size, "height", positive_count);
  result.image_width = setting(size, "width", positive_count);
}

/// Older files leave out what is the default of their processor's class. Nearly every class divides by 255, but their
/// means differ, so those must be given.
void read_image_processor(const Json& config, TensorMetadata& result) {
  const bool has_mean = !config["image_mean"].is_null() || !config["image_std"].is_null();
  const bool states_scaling = has_mean || !config["do_normalize"].is_null() || !config["do_rescale"].is_null() ||
                              !config["rescale_factor"].is_null();
  const bool has_older_key = !config["do_flip_channels"].is_null();  // MobileViT renamed it.
  result.bgr = is_on(config, has_older_key ? "do_flip_channels" : "do_flip_channel_order");
  read_picture_size(config[is_on(config, "do_center_crop") ? "crop_size" : "size"], result);
  if (!states_scaling && !result.bgr) return;
  require_input(!is_on(config, "do_color_quantize"), "do_color_quantize is not supported");

  Normalization scaling{{0, 0, 0}, {1, 1, 1}};
  if (is_on(config, "do_normalize", has_mean))
    scaling = {setting(config, "image_mean", per_colour), setting(config, "image_std", per_colour)};
  double factor = 1;
  if (is_on(config, "do_rescale", true)) {
    factor = config["rescale_factor"].is_null() ? 1.0 / 255 : setting(config, "rescale_factor", &Json::number);
    // EfficientNet and ViViT subtract 1 after rescaling.
    if (is_on(config, "rescale_offset") || is_on(config, "offset"))
      for (double& mean : scaling.mean) mean += 1;
  }
  if (is_on(config, "include_top")) {  // EfficientNet divides a second time.
    const std::vector<double> again = setting(config, "image_std", per_colour);
    for (size_t colour = 0; colour < again.size(); ++colour) scaling.deviation[colour] *= again[colour];
  }
  if (result.bgr) {
    std::ranges::reverse(scaling.mean);
    std::ranges::reverse(scaling.deviation);
  }
  result.normalization = for_byte_pixels(scaling, factor);
}

TensorMetadata read_processor(const Json& config) {
  TensorMetadata result;
  require_input(config.is_object(), "it holds no settings");
  if (config["sampling_rate"].is_null()) {
    read_image_processor(config, result);
  } else {
    result.sample_rate = setting(config, "sampling_rate", positive_count);
    result.standardizes_sound = is_on(config, "do_normalize");
  }
  return result;
}

/// Many programs have a config.json. timm's has `pretrained_cfg`, or in its older form those settings at the top.
TensorMetadata read_timm(const Json& document) {
  TensorMetadata result;
  const bool is_nested = !document["pretrained_cfg"].is_null();
  const Json config = is_nested ? document["pretrained_cfg"] : document;
  if ((!is_nested && document["architecture"].is_null()) || (config["mean"].is_null() && config["std"].is_null()))
    return result;
  result.normalization =
      for_byte_pixels({setting(config, "mean", per_colour), setting(config, "std", per_colour)}, 1.0 / 255);
  if (const std::vector<Json> size = setting(config, "input_size", &Json::items); size.size() == 3)
    read_picture_size({{"height", size[1]}, {"width", size[2]}}, result);
  return result;
}

TensorMetadata read_config_file(const std::string& path) {
  const Bytes file = map_file(path);
  const std::string_view text = utf8_text(file.text());
  if (path.ends_with(kProcessorFile)) return read_processor(Json::parse(text));
  return text.find("\"mean\"") != std::string::npos ? read_timm(Json::parse_sorted(text)) : TensorMetadata();
}

void fill_gaps(const TensorMetadata& config, const std::string& path, TensorMetadata& input) {
  if (!input.normalization && config.normalization) {
    input.normalization = config.normalization;
    input.normalization_source = path;
    input.bgr = input.bgr || config.bgr;
  }
  if (input.image_width == 0) {
    input.image_width = config.image_width;
    input.image_height = config.image_height;
  }
  if (input.sample_rate == 0) input.sample_rate = config.sample_rate;
  input.standardizes_sound = input.standardizes_sound || config.standardizes_sound;
}

}  // namespace

std::vector<std::string> config_files_of(const std::string& model_path) {
  // In Hugging Face's cache the model is a link, and the files lie beside that. A user's own link leads to them.
  std::vector<std::string> folders;
  for (const std::string& model : {model_path, real_path(model_path)}) {
    if (model.empty()) continue;
    folders.push_back(folder_of(model));
    const std::string full = folder_of(normal_path(absolute_path(model)));
    if (file_name_of(full) == "onnx") folders.push_back(folder_of(full));
  }
  std::vector<std::string> files;
  for (const std::string& folder : folders) {
    for (const char* name : {kProcessorFile, kTimmFile}) {
      const std::string path = path_in(folder, name);
      const auto is_same = [&](const std::string& file) { return is_same_file(file, path); };
      if (is_file(path) && std::ranges::none_of(files, is_same)) files.push_back(path);
    }
  }
  return files;
}

void add_config_files(const std::string& model_path, const SourceGraph& graph, ModelMetadata& metadata) {
  for (const std::string& path : config_files_of(model_path)) {
    try {
      const TensorMetadata config = read_config_file(path);
      for (const TensorId input : graph.inputs) fill_gaps(config, path, metadata.tensors[input]);
    } catch (const Error& error) {
      for (const TensorId input : graph.inputs)
        metadata.tensors[input].config_fault = fmt::format("{} cannot be used ({})", path, error.what());
      return;
    }
  }
}

}  // namespace edgewise
