#include <cmath>
#include <numbers>

#include "formats/onnx/lower/lowerings.h"
#include "ops/fourier.h"
#include "ops/gather.h"

namespace edgewise::onnx {
namespace {

void set_typed_output(NodeLowering& node, Value values) {
  node.set_raw_output(
      0, values.cast(node.has("output_datatype") ? data_type(node.integer("output_datatype")) : DataType::Float32));
}

int64_t positive_input(const NodeLowering& node, size_t index, std::optional<int64_t> fallback = {}) {
  const int64_t value = node.input_integer(index, fallback);
  require(value >= 1 && value <= kMaxElements, "input {} cannot be {}", index, value);
  return value;
}

/// All the bins of a real signal's spectrum, from the first half of them.
Value mirror_spectrum(const NodeLowering& node, Value half, int axis, int64_t length) {
  const int64_t kept = length / 2 + 1;
  half = half.with_length(axis, kept).with_length(-1, 2);
  const Value conjugator = node.float_vector({1, -1}).cast(half.element());
  return concat({half, half.slice(axis, length - kept, length - kept, -1) * conjugator}, axis);
}

/// a0 - a1 * cos(t) + a2 * cos(2t)
void lower_cosine_window(NodeLowering& node, double a0, double a1, double a2 = 0) {
  const int64_t size = positive_input(node, 0);
  const int64_t period = node.flag("periodic", true) ? size : std::max<int64_t>(size - 1, 1);
  const Value angles = node.iota(size, DataType::Float64) * (2 * std::numbers::pi / static_cast<double>(period));
  set_typed_output(node, (angles * 2).unary(UnaryKind::Cos) * a2 - angles.unary(UnaryKind::Cos) * a1 + a0);
}

}  // namespace

void lower_dft(NodeLowering& node) {
  const Value x = node.input(0);
  const int axis = x.axis(node.opset >= 20 ? node.input_integer(2, -2) : node.integer("axis", 1));
  const Fourier op{axis, node.flag("inverse"), node.flag("onesided")};
  if (op.inverse && op.one_sided) {
    const int64_t length = positive_input(node, 1, 2 * (x.dimension(axis) - 1));
    return node.set_output(mirror_spectrum(node, x, axis, length).apply(Fourier{axis, true}).slice(-1, 0, 1));
  }
  node.set_output(x.with_length(axis, positive_input(node, 1, x.dimension(axis))).apply(op));
}

void lower_stft(NodeLowering& node) {
  Value signal = node.input(0);
  signal = (signal.rank() == 2 ? signal.unsqueeze(2) : signal).with_rank(3, "the signal");
  const Value window = node.optional_input(2);
  const int64_t step = positive_input(node, 1);
  const int64_t length = node.has_input(3) ? positive_input(node, 3)
                                           : positive_input(node, 3, window ? window.size() : signal.dimension(1));
  require(length <= signal.dimension(1), "a frame of {} samples does not fit {}", length, signal.type());
  const Value starts = node.iota((signal.dimension(1) - length) / step + 1) * static_cast<double>(step);
  const Value frames = signal.apply(Gather{1}, {starts.unsqueeze(1) + node.iota(length)});
  node.set_output((window ? frames * window.reshape({length, 1}) : frames)
                      .apply(Fourier{.axis = 2, .one_sided = node.flag("onesided", true)}));
}

void lower_hann_window(NodeLowering& node) { lower_cosine_window(node, 0.5, 0.5); }

void lower_hamming_window(NodeLowering& node) {
  if (node.opset < 29) return lower_cosine_window(node, 25.0 / 46, 21.0 / 46);
  lower_cosine_window(node, node.number("alpha", 0.54F), node.number("beta", 0.46F));
}

void lower_blackman_window(NodeLowering& node) { lower_cosine_window(node, 0.42, 0.5, 0.08); }

/// A triangle per band. Their corners are whole bins, evenly spaced in mels.
void lower_mel_weight_matrix(NodeLowering& node) {
  const int64_t bands = positive_input(node, 0);
  const int64_t length = positive_input(node, 1);
  const auto mel = [&](size_t input) { return std::log1p(node.input_number(input) / 700); };
  const Value mels =
      node.iota(bands + 2, DataType::Float64) * ((mel(4) - mel(3)) / static_cast<double>(bands + 2)) + mel(3);
  const Value hertz = (mels.unary(UnaryKind::Exp) - 1) * 700;
  const Value corners = (hertz * static_cast<double>(length + 1) / node.input_number(2)).unary(UnaryKind::Floor);

  const Value centres = corners.slice(0, 1, bands);
  const Value offsets = node.iota(length / 2 + 1, DataType::Float64).unsqueeze(1) - centres;
  const Value widths = (offsets < 0).select(centres - corners.slice(0, 0, bands), corners.slice(0, 2, bands) - centres);
  const Value drops = offsets.unary(UnaryKind::Abs) / widths.binary(BinaryKind::Max, 1);
  set_typed_output(node, (drops.constant(1) - drops).binary(BinaryKind::Max, 0));
}

}  // namespace edgewise::onnx
