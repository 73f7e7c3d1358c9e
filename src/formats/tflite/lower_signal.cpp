// Fourier transforms, complex numbers, and the front end of TensorFlow's speech models.
#include <bit>
#include <cmath>
#include <numbers>

#include "formats/tflite/custom_options.h"
#include "formats/tflite/lower.h"
#include "ops/compose.h"
#include "ops/fourier.h"
#include "ops/gather.h"
#include "ops/linear.h"
#include "ops/movement.h"

namespace edgewise::tflite {
namespace {

/// Crops an axis to this length, or fills it up with zeros.
TensorId fit_axis(Lowering& graph, TensorId x, int axis, int64_t length) {
  const int64_t present = graph.dimension(x, axis);
  if (length <= present) return slice(graph, x, axis, 0, length);
  Pad pad{Shape(graph.rank(x)), Shape(graph.rank(x))};
  pad.after[axis] = length - present;
  return graph.add(pad, {x});
}

/// A float32 constant [rows, columns].
TensorId tabulate(Lowering& graph, int64_t rows, int64_t columns,
                  FunctionRef<double(double row, double column)> value) {
  Tensor table({DataType::Float32, {rows, columns}});
  for (int64_t i = 0; i < table.size(); ++i) {
    const auto [row, column] = std::div(i, columns);
    table.data<float>()[i] = static_cast<float>(value(static_cast<double>(row), static_cast<double>(column)));
  }
  return graph.add_constant(table);
}

/// Triangles [channels, bins] that are evenly spaced on the mel scale between two frequencies.
TensorId mel_filters(Lowering& graph, int64_t channels, int64_t bins, double low, double high, double sample_rate) {
  require(bins > 1 && low >= 0 && low < high && sample_rate > 0, "cannot filter {} bins from {} to {} Hz", bins, low,
          high);
  const auto mel = [](double hertz) { return 1127 * std::log1p(hertz / 700); };
  const double spacing = (mel(high) - mel(low)) / static_cast<double>(channels + 1);
  const double bin_width = sample_rate / 2 / static_cast<double>(bins - 1);
  return tabulate(graph, channels, bins, [&](double channel, double bin) {
    if (bin < std::floor(1.5 + low / bin_width)) return 0.0;
    return std::max(0.0, 1 - std::abs((mel(bin * bin_width) - mel(low)) / spacing - (channel + 1)));
  });
}

}  // namespace

void lower_rfft_2d(Lowering& graph, const OperatorView&) {
  const std::vector<int64_t> lengths = graph.integers(graph.input(1));
  require(lengths.size() == 2 && lengths[0] > 0 && lengths[1] > 0, "cannot transform to the size {}", Dims{lengths});
  const int rows = resolve_axis(-2, graph.rank(graph.input(0)));
  const TensorId signal = fit_axis(graph, fit_axis(graph, graph.input(0), rows, lengths[0]), rows + 1, lengths[1]);
  TensorId spectrum = graph.add(Fourier{.axis = rows + 1, .one_sided = true}, {unsqueeze(graph, signal, -1)});
  if (lengths[0] > 1) spectrum = graph.add(Fourier{.axis = rows}, {spectrum});
  Shape shape = graph.shape(spectrum);
  shape.pop_back();
  graph.set_output(graph.add(Reshape{shape}, {spectrum}, DataType::Complex64));
}

void lower_complex_part(Lowering& graph, const OperatorView&, int part) {
  graph.set_output(complex_part(graph, graph.input(0), part));
}

void lower_complex_abs(Lowering& graph, const OperatorView&) {
  const auto squared = [&](int part) {
    return unary(graph, UnaryKind::Square, complex_part(graph, graph.input(0), part));
  };
  graph.set_output(unary(graph, UnaryKind::Sqrt, binary(graph, BinaryKind::Add, squared(0), squared(1))));
}

/// From [samples, channels] to [channels, frames, bins], through a periodic Hann window.
void lower_audio_spectrogram(Lowering& graph, const OperatorView& op) {
  const CustomOptions options(op.custom_options());
  options.allow_only({"window_size", "stride", "magnitude_squared"});
  const int64_t window = options.integer("window_size");
  const int64_t stride = options.integer("stride");
  const int64_t samples = shape_of_rank(graph, graph.input(0), 2)[0];
  require(window > 1 && stride > 0, "a window has size {} and stride {}", window, stride);
  const int64_t frames = samples < window ? 0 : 1 + (samples - window) / stride;
  const TensorId starts = binary_scalar(graph, BinaryKind::Mul, iota_along(graph, 0, 2, frames, DataType::Int32),
                                        static_cast<double>(stride));
  const TensorId taps = binary(graph, BinaryKind::Add, starts, iota(graph, window, DataType::Int32));
  const TensorId hann = tabulate(graph, 1, window, [&](double, double tap) {
    return 0.5 - 0.5 * std::cos(2 * std::numbers::pi * tap / static_cast<double>(window));
  });
  TensorId x =
      binary(graph, BinaryKind::Mul, graph.add(Gather{1}, {transpose(graph, graph.input(0), {1, 0}), taps}), hann);
  x = unsqueeze(graph, fit_axis(graph, x, 2, static_cast<int64_t>(std::bit_ceil<uint64_t>(window))), -1);
  x = unary(graph, UnaryKind::Square, graph.add(Fourier{.axis = 2, .one_sided = true}, {x}));
  x = reduce(graph, ReduceKind::Sum, x, {-1}, false);
  graph.set_output(options.integer("magnitude_squared", 0) != 0 ? x : unary(graph, UnaryKind::Sqrt, x));
}

/// From a squared spectrogram and its sample rate to mel-frequency cepstral coefficients.
void lower_mfcc(Lowering& graph, const OperatorView& op) {
  const CustomOptions options(op.custom_options());
  options.allow_only(
      {"filterbank_channel_count", "lower_frequency_limit", "upper_frequency_limit", "dct_coefficient_count"});
  const int64_t channels = options.integer("filterbank_channel_count");
  const TensorId filters =
      mel_filters(graph, channels, graph.dimension(graph.input(0), -1), options.integer("lower_frequency_limit"),
                  options.integer("upper_frequency_limit"), graph.number(graph.input(1)));
  const TensorId cosines = tabulate(graph, options.integer("dct_coefficient_count"), channels, [&](double k, double n) {
    const auto count = static_cast<double>(channels);
    return std::sqrt(2 / count) * std::cos(std::numbers::pi * k * (n + 0.5) / count);
  });
  constexpr Clamp kAboveZero{.min = 1e-12F};
  const TensorId energies = graph.add(Dense{kAboveZero}, {unary(graph, UnaryKind::Sqrt, graph.input(0)), filters});
  graph.set_output(graph.add(Dense{}, {unary(graph, UnaryKind::Log, energies), cosines}));
}

/// The orthonormal Walsh-Hadamard transform of each run of values along the last axis.
void lower_hadamard_rotation(Lowering& graph, const OperatorView& op) {
  TensorId x = graph.input(0);
  const CustomOptions options(op.custom_options());
  options.allow_only({"hadamard_size", "random_binary_vector"});
  require_supported(std::ranges::all_of(options.list("random_binary_vector"), [](double sign) { return sign == 1; }),
                    "a random_binary_vector that is not all ones is not supported");
  const int64_t size = options.integer("hadamard_size");
  require(size > 0 && std::has_single_bit<uint64_t>(size) && graph.dimension(x, -1) % size == 0,
          "{} cannot be rotated in runs of {}", graph.type(x), size);
  for (int64_t half = 1; half < size; half *= 2) {
    const std::vector<TensorId> pair =
        split(graph, reshape(graph, x, {graph.size(x) / (2 * half), 2, half}), 1, {1, 1});
    x = concat(graph,
               {binary(graph, BinaryKind::Add, pair[0], pair[1]), binary(graph, BinaryKind::Sub, pair[0], pair[1])}, 1);
  }
  x = binary_scalar(graph, BinaryKind::Mul, x, 1 / std::sqrt(static_cast<double>(size)));
  graph.set_output(reshape(graph, x, graph.shape(graph.input(0))));
}

}  // namespace edgewise::tflite
