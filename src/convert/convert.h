// From a model of either format to a standard .tflite file.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "formats/tflite/writer.h"
#include "runtime/input_shapes.h"
#include "runtime/loaded_model.h"

namespace edgewise {

struct ConvertOptions {
  std::string signature;             ///< Default: the main graph, and every signature.
  std::vector<std::string> outputs;  ///< Tensors to cut the graph at. Inputs that they do not need are left out.
  std::vector<ShapeChoice> shapes;
  std::map<std::string, Tensor> fixed_inputs;  ///< These become constants.
  bool channels_last = false;                  ///< Also for the inputs and outputs.
  /// Float32, Int8 or UInt8, for the inputs and outputs that are quantised on either side.
  std::optional<DataType> input_type;
  std::optional<DataType> output_type;
};

/// From "float32" (or "float"), "int8" or "uint8".
std::optional<DataType> port_type_named(std::string_view name);

/// The file's content. One error lists everything that TFLite cannot express.
std::string convert(const LoadedModel& model, const ConvertOptions& options);

/// Throws, as `convert` does, if a dimension other than a batch is left free in an input that is needed.
void require_fixed_shapes(const LoadedModel& model, const ConvertOptions& options);

/// The inputs that the outputs depend on, less the fixed ones, with any shapes that the options give.
std::vector<TensorInfo> needed_inputs(const LoadedModel& model, const ConvertOptions& options);

/// Puts the model's name before any error of the action that lacks it.
template <typename Action>
auto naming_the_model(const LoadedModel& model, const Action& action) {
  try {
    return action();
  } catch (const Error& error) {
    if (std::string_view(error.what()).starts_with(model.name() + ": ")) throw;
    throw with_context(error, model.name());
  }
}

/// The two steps of `convert`, between which the quantiser does its work.
class Conversion {
 public:
  enum class Purpose : uint8_t {
    Writing,
    Quantizing,  ///< Gives one graph, in which float16 is float32 and no float layer is opaque. Ports default to int8.
  };

  struct Input {
    std::string name;             ///< As the options know it.
    bool moves_channels = false;  ///< The model has them first, and the graph last.
  };

  Conversion(const LoadedModel& model, ConvertOptions options, Purpose purpose);

  /// The copy of the model that the graphs' nodes refer to.
  const std::shared_ptr<const LoadedModel>& model() const { return model_; }
  tflite::NamedGraph& main() { return graphs_.front(); }
  /// One for each of the main graph's.
  const std::vector<Input>& inputs() const { return inputs_; }

  std::string finish() &&;

 private:
  std::map<int64_t, Tensor> initial_state() const;
  std::map<std::string, Bytes> metadata() const;

  std::shared_ptr<const LoadedModel> model_;
  ConvertOptions options_;
  Purpose purpose_;
  size_t main_graph_ = 0;  ///< Its index in the model.
  std::vector<tflite::NamedGraph> graphs_;
  std::vector<Input> inputs_;
};

}  // namespace edgewise
