// Post-training quantisation to TFLite's int8 specification.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "convert/convert.h"
#include "quantize/samples.h"

namespace edgewise {

/// How an activation's range follows from its values.
enum class RangeMethod : uint8_t { MinMax, Percentile, Mse };

/// From "minmax", "percentile" or "mse".
std::optional<RangeMethod> range_method_named(std::string_view name);

struct QuantizeOptions {
  /// Shapes default to those of the samples, and the types of inputs and outputs to int8.
  ConvertOptions conversion;
  RangeMethod ranges = RangeMethod::Mse;
  double percentile = 99.99;
  bool corrects_bias = true;
  std::vector<std::string> float_nodes;  ///< Names of nodes, of their outputs, or of operators.
  /// Each output, by name, that will be fed back to an input. The two get one quantisation.
  std::vector<std::pair<std::string, std::string>> carried;
  bool streams = false;  ///< The model's own state lasts from sample to sample.
  int threads = 1;
  /// Called after each sample of each pass over them.
  std::function<void(std::string_view pass, size_t done, size_t total)> progress;
  /// If set, nodes are left in float until it accepts the file.
  std::function<bool(const std::string& file)> is_accurate;
};

/// Errors are against the float model, on the samples: the norm of the difference over that of the float values.
struct QuantizeReport {
  struct Layer {
    std::string name;
    std::string op;
    double error = 0;
    double input_error = 0;  ///< The largest among its inputs.
  };
  struct Output {
    std::string name;
    double error = 0;
    std::optional<double> top1_agreement;  ///< For an output that is a row of scores for each item of the batch.
  };
  struct FloatNode {
    std::string name;
    std::string op;
    std::string reason;
  };

  /// The errors are those of a second calibration on so many samples that it did not see. With 0, they are on all.
  int64_t held_back = 0;
  std::vector<Layer> layers;  ///< The worst first.
  std::vector<Output> outputs;
  std::vector<FloatNode> float_nodes;
};

struct Quantized {
  std::string file;
  QuantizeReport report;
};

/// Each sample has values for each of `needed_inputs`, in the model's own layout.
Quantized quantize(const LoadedModel& model, std::span<const Sample> samples, const QuantizeOptions& options);

}  // namespace edgewise
