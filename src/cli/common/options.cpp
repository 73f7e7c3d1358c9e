#include "cli/common/options.h"

#include <algorithm>

#include "media/array_input.h"
#include "media/audio.h"
#include "runtime/option_table.h"

namespace edgewise::cli {
namespace {

/// "NAME=1,3,416,416", "NAME=1x3x416x416", or the dimensions alone.
ShapeChoice parse_shape(const std::string& text) {
  const size_t equals = text.rfind('=');
  std::string dimensions = text.substr(equals + 1);
  std::ranges::replace(dimensions, 'x', ',');
  Shape shape;
  for (const std::string& part : dimensions.empty() ? std::vector<std::string>() : split_at_commas(dimensions)) {
    shape.push_back(parse_number<int64_t>("each dimension of --shape", part, 0, INT32_MAX));
  }
  return {equals == std::string::npos ? "" : text.substr(0, equals), shape};
}

template <typename Value>
void add_flag(Parser& parser, const Option<Value>& option, Value& target) {
  if constexpr (std::is_same_v<Value, bool> || std::is_same_v<Value, std::optional<bool>>) {
    parser.flag(option.flag, option.help, [&target] { target = true; });
  } else if constexpr (std::is_arithmetic_v<Value>) {
    parser.number(option.flag, option.help, target, Value{0}, static_cast<Value>(option.highest));
  } else if constexpr (std::is_same_v<Value, std::string>) {
    parser.text(option.flag, option.form, option.help, target);
  } else if constexpr (std::is_same_v<Value, std::vector<std::string>>) {
    parser.list(option.flag, option.form, option.help, target);
  } else {
    parser.assignments(option.flag, option.form, option.help, target);
  }
}

void add_session_flags(Parser& parser, SessionOptions& session, OptionScope scope) {
  for_each_option([&](const auto& option) {
    if (option.scope == scope) add_flag(parser, option, session.*option.member);
  });
}

}  // namespace

void add_graph_flags(Parser& parser, ModelOptions& model) {
  parser.group("Model");
  parser.value("--shape", "NAME=1,3,416,416",
               "Set an input's shape, or a named dimension's length; NAME may have *; may be repeated",
               [&](const std::string& text) { model.shapes.push_back(parse_shape(text)); });
  add_session_flags(parser, model.session, OptionScope::Graph);
}

void add_model_flags(Parser& parser, ModelOptions& model, bool& json) {
  parser.required("MODEL", "", "A .tflite or .onnx file", model.path);
  parser.flag("--json", "Print one JSON document", json);
  add_graph_flags(parser, model);
}

void add_driver_flags(Parser& parser, SessionOptions& session) {
  add_session_flags(parser, session, OptionScope::Driver);
}

void add_backend_option_flags(Parser& parser, SessionOptions& session) {
  add_session_flags(parser, session, OptionScope::Backend);
  add_driver_flags(parser, session);
}

void add_running_flags(Parser& parser, SessionOptions& session) {
  add_session_flags(parser, session, OptionScope::Session);
  add_backend_option_flags(parser, session);
}

void add_common_flags(Parser& parser, ModelOptions& model, bool& json) {
  add_model_flags(parser, model, json);
  add_running_flags(parser, model.session);
}

void add_preprocessing_flags(Parser& parser, InputOptions& inputs) {
  const auto fit_by = [&inputs](Fit fit) {
    if (inputs.image.fit != Fit::Stretch && inputs.image.fit != fit) throw UsageError("choose --crop or --letterbox");
    inputs.image.fit = fit;
  };
  ScalingOptions& scaling = inputs.image.scaling;
  const auto set = [&scaling](const std::string& flag, std::vector<double> Normalization::*field) {
    return [=, &scaling](const std::string& text) {
      if (!scaling.normalization) scaling.normalization = {{0}, {1}};
      std::vector<double>& values = *scaling.normalization.*field = {};
      for (const std::string& part : split_at_commas(text)) values.push_back(parse_number(flag, part, -1e6, 1e6));
    };
  };
  parser.value("--normalize", std::string(kScalingNames),
               "Pixels from 0 to 255, 0 to 1 or -1 to 1, or with torchvision's or Caffe's means (default: as the "
               "model or its configuration says)",
               [&scaling](const std::string& name) {
                 scaling.named = find_scaling(name);
                 if (scaling.named == nullptr)
                   throw UsageError(fmt::format("--normalize takes {}, not '{}'", kScalingNames, name));
               });
  parser.value("--mean", "X[,X,X]", "For any other scaling: pixels become (pixel - mean) / std",
               set("--mean", &Normalization::mean));
  parser.value("--std", "X[,X,X]", "For pixels from 0 to 255, or from 0 to 1 if these are fractions",
               set("--std", &Normalization::deviation));
  parser.flag("--raw-pixels", "Store the image's bytes unchanged, even in an int8 input", inputs.image.raw_pixels);
  parser.flag("--bgr", "Put blue first, as OpenCV does", inputs.image.bgr);
  parser.flag("--crop", "Keep an image's proportions by cropping, rather than stretch it", [=] { fit_by(Fit::Crop); });
  parser.flag("--letterbox", "Keep its proportions by padding it with grey", [=] { fit_by(Fit::Letterbox); });
  parser.number("--sample-rate", "Resample sound to this many Hz (default: as the model says)", inputs.sample_rate, 1,
                kHighestSampleRate);
  parser.flag("--raw", "Take a file of no known format as the input's own bytes, whatever its name", inputs.raw);
}

void add_input_flags(Parser& parser, InputOptions& inputs) {
  parser.rest("INPUT", "A picture, a sound, a .npy or raw file, or numbers, for each input in turn",
              inputs.by_position);
  parser.group("Inputs");
  parser.assignments("--input", "NAME=FILE", "Give an input by its name", inputs.named);
  add_preprocessing_flags(parser, inputs);
}

void add_streaming_flags(Parser& parser, InputOptions& inputs, std::vector<Assignment>& carry) {
  parser.group("Streaming");
  parser.number("--window", "Run on a sound this many samples at a time", inputs.window, int64_t{1}, kLargestCount);
  parser.number("--hop", "New samples in each window (default: all)", inputs.hop, int64_t{1}, kLargestCount);
  parser.assignments("--carry", "OUTPUT=INPUT", "Feed an output to the next window's input", carry);
}

OverwriteGuard guard_of_inputs(const std::string& model, const InputOptions& inputs) {
  OverwriteGuard guard;
  guard.reads(model);
  const auto add = [&](const std::string& source) {
    if (!parse_numbers(source)) guard.reads(source);
  };
  for (const std::string& source : inputs.by_position) add(source);
  for (const auto& [name, source] : inputs.named) add(source);
  return guard;
}

void check_streaming_flags(const InputOptions& inputs, const std::vector<Assignment>& carry) {
  if (!inputs.window && (inputs.hop || !carry.empty()))
    throw UsageError(inputs.hop ? "--hop needs --window" : "--carry needs --window");
  if (inputs.hop > inputs.window) throw UsageError("--hop cannot be longer than --window");
}

}  // namespace edgewise::cli
