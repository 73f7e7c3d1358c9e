#include "compat/benchmark_model/inputs.h"

#include <algorithm>
#include <optional>
#include <random>

#include "base/number_text.h"
#include "base/os/file.h"
#include "base/text.h"
#include "graph/types.h"

namespace edgewise::compat::benchmark {
namespace {

struct InputLayer {
  std::string name;
  Shape shape;
  std::optional<std::pair<double, double>> range;
  std::string file;
};

std::vector<std::string> items_of(std::string_view list, char separator) {
  return list.empty() ? std::vector<std::string>() : split(list, separator);
}

int64_t whole_number(std::string_view flag, std::string_view text) {
  text = trimmed(text);
  const std::optional<int64_t> value = number_in<int64_t>(text);
  if (!value) fail(ErrorKind::InvalidArgument, "--{} has '{}' where a whole number belongs", flag, text);
  return *value;
}

InputLayer& layer_named(std::vector<InputLayer>& layers, std::string_view flag, const std::string& name) {
  const auto found = std::ranges::find(layers, name, &InputLayer::name);
  if (found == layers.end())
    fail(ErrorKind::InvalidArgument, "--{} names '{}', which is not in --input_layer", flag, name);
  return *found;
}

/// At single colons; two stand for one in a name.
std::vector<std::string> split_at_colons(std::string_view text) {
  std::vector<std::string> parts(1);
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] != ':' || (text.substr(i).starts_with("::") && ++i > 0)) {
      parts.back() += text[i];
    } else {
      parts.emplace_back();
    }
  }
  return parts;
}

void read_ranges(const Flags& flags, std::vector<InputLayer>& layers) {
  constexpr std::string_view kFlag = "input_layer_value_range";
  if (flags.text(kFlag).empty()) return;
  for (const std::string& item : split_at_colons(flags.text(kFlag))) {
    const std::vector<std::string> parts = split(item, ',');
    if (parts.size() != 3) fail(ErrorKind::InvalidArgument, "--{} takes NAME,LOW,HIGH, not '{}'", kFlag, item);
    const auto [low, high] = std::pair(whole_number(kFlag, parts[1]), whole_number(kFlag, parts[2]));
    if (low > high) fail(ErrorKind::InvalidArgument, "--{}: '{}' has its low end above its high end", kFlag, item);
    layer_named(layers, kFlag, parts[0]).range = {low, high};
  }
}

std::vector<InputLayer> read_layers(const Flags& flags) {
  const std::vector<std::string> names = items_of(flags.text("input_layer"), ',');
  std::vector<std::string> shapes = items_of(flags.text("input_layer_shape"), ':');
  if (names.size() != shapes.size()) {
    fail(ErrorKind::InvalidArgument, "--input_layer has {} item(s), but --input_layer_shape has {}", names.size(),
         shapes.size());
  }
  std::vector<InputLayer> layers;
  for (size_t i = 0; i < names.size(); ++i) {
    InputLayer& layer = layers.emplace_back(InputLayer{names[i]});
    for (const std::string& size : items_of(shapes[i], ','))
      layer.shape.push_back(whole_number("input_layer_shape", size));
    if (std::ranges::any_of(layer.shape, [](int64_t size) { return size < 0; })) {
      fail(ErrorKind::InvalidArgument, "--input_layer_shape must give every size of '{}', not {}", names[i], shapes[i]);
    }
  }
  read_ranges(flags, layers);
  for (const std::string& item : items_of(flags.text("input_layer_value_files"), ',')) {
    const std::vector<std::string> parts = split_at_colons(item);
    if (parts.size() != 2)
      fail(ErrorKind::InvalidArgument, "--input_layer_value_files takes NAME:FILE, not '{}'", item);
    layer_named(layers, "input_layer_value_files", parts[0]).file = parts[1];
  }
  return layers;
}

/// One for each input, or none. The original goes by position alone, which would give an input another's values.
std::vector<InputLayer> layers_for(const Runner& runner, const Flags& flags) {
  std::vector<InputLayer> rest = read_layers(flags);
  if (rest.empty()) return rest;
  if (rest.size() != runner.inputs().size()) {
    fail(ErrorKind::InvalidArgument, "the model has {} input(s), but --input_layer names {}", runner.inputs().size(),
         rest.size());
  }
  std::vector<InputLayer> layers(rest.size());
  std::vector<size_t> unnamed;
  for (size_t i = 0; i < layers.size(); ++i) {
    if (const auto named = std::ranges::find(rest, runner.inputs()[i].name, &InputLayer::name); named != rest.end()) {
      layers[i] = std::move(*named);
      rest.erase(named);
    } else {
      unnamed.push_back(i);
    }
  }
  for (size_t i = 0; i < unnamed.size(); ++i) layers[unnamed[i]] = std::move(rest[i]);
  return layers;
}

std::pair<double, double> usual_range(DataType type) {
  if (is_float(type) || type == DataType::Complex64) return {-0.5, 0.5};
  if (type == DataType::UInt8) return {0, 254};
  if (type == DataType::Int8) return {-127, 127};
  if (type == DataType::Bool) return {0, 1};
  return {0, size_of(type) == 2 ? 0 : 99};
}

void fill_randomly(Tensor& input, std::pair<double, double> range, std::mt19937& random) {
  const auto [low, high] = range;
  std::uniform_real_distribution<float> real(static_cast<float>(low), static_cast<float>(high));
  std::uniform_int_distribution<int64_t> whole(static_cast<int64_t>(low), static_cast<int64_t>(high));
  if (input.element() == DataType::Complex64) {
    for (float& part : input.values<float>()) part = real(random);
    return;
  }
  for (int64_t i = 0; i < input.size(); ++i) {
    store_number(input, i, is_float(input.element()) ? real(random) : static_cast<double>(whole(random)));
  }
}

void fill_from_file(Tensor& input, const InputLayer& layer) {
  const Bytes file = map_file(layer.file);
  if (file.size() != input.byte_size()) {
    fail(ErrorKind::InvalidArgument, "{} has {} bytes, but input '{}' is {}, which takes {}", layer.file, file.size(),
         layer.name, input.type(), input.byte_size());
  }
  std::ranges::copy(file.span(), input.data());
}

}  // namespace

void resize_inputs(Runner& runner, const Flags& flags, const Log& log) {
  const std::vector<InputLayer> layers = layers_for(runner, flags);
  for (size_t i = 0; i < layers.size(); ++i) {
    const TensorInfo& input = runner.inputs()[i];
    if (input.name != layers[i].name) {
      log.warning(fmt::format("Tensor # {} is named {} but flags call it {}", i, input.name, layers[i].name));
    }
    if (input.has_shape && input.type.shape.size() != layers[i].shape.size()) {
      fail(ErrorKind::InvalidArgument, "input '{}' has {} dimensions, but --input_layer_shape gives it {}", input.name,
           input.type.rank(), Dims{layers[i].shape});
    }
    runner.resize_input(i, layers[i].shape);
  }
}

void fill_inputs(Runner& runner, const Flags& flags) {
  std::vector<InputLayer> layers = layers_for(runner, flags);
  layers.resize(runner.inputs().size());
  std::mt19937 random;
  for (size_t i = 0; i < layers.size(); ++i) {
    Tensor& input = runner.input(i);
    if (layers[i].file.empty()) {
      fill_randomly(input, layers[i].range.value_or(usual_range(input.element())), random);
    } else {
      fill_from_file(input, layers[i]);
    }
  }
}

std::vector<std::string> value_files(const Flags& flags) {
  std::vector<std::string> paths;
  for (const InputLayer& layer : read_layers(flags)) paths.push_back(layer.file);
  return paths;
}

}  // namespace edgewise::compat::benchmark
