// Operators that multiply by weights.
//
// Conv, TransposedConv and Dense take (input, weights, optional bias) in one of these forms:
//
//   float          float32 or float64 throughout
//   quantised      8-bit input, weights and output, int32 bias; or int16 input and output, int8 weights, int64 bias
//                  (or int32). Weights may have a scale and a zero point per output channel.
//                  With an int32 bias the sums are rescaled as 32-bit ones, otherwise by Rescale::apply_wide.
//   raw sums       8-bit or int16 input, 8-bit weights, and an int32 output without quantisation; zero points apply
//   dynamic range  float32 input, bias and output with quantised 8-bit weights: see InputQuantization
#pragma once

#include "graph/op.h"
#include "ops/requantization.h"
#include "ops/window.h"

namespace edgewise {

/// How a float input is quantised, at each run, to meet 8-bit weights. A "row" is one image of a convolution's batch,
/// or one row of a dense layer's input.
enum class InputQuantization : uint8_t {
  None,
  SymmetricRows,     ///< To [-127, 127] by each row's largest magnitude; ties away from zero.
  AsymmetricRows,    ///< To [-128, 127] by each row's range, widened to hold zero; ties away from zero.
  AsymmetricTensor,  ///< To [0, 255] by the whole tensor's range, widened to hold zero; ties to even.
};

/// The scale and zero point that a dynamic-range node gives to values from `min` to `max`.
struct DynamicRange {
  float scale;
  int32_t zero_point;

  static DynamicRange of(float min, float max, InputQuantization mode);
  /// Quantises values by their own range, into their stored values less the zero point. Returns the scale.
  static float quantize(std::span<const float> values, InputQuantization mode, int32_t* steps);
};

/// Input [N, spatial..., C], weights [O, window..., C / groups], bias [O]. Depthwise is groups == C.
struct Conv {
  Window window;
  int64_t groups = 1;
  Clamp clamp;
  Rounding rounding = Rounding::FixedPoint;
  InputQuantization input_quantization = InputQuantization::None;

  std::string_view name() const { return groups > 1 ? "GroupedConv" : kName; }
  static constexpr std::string_view kName = "Conv";
  static constexpr OpFamily kFamily = OpFamily::Layer;
  void infer(Inference& inference) const;
  void trace(Tracing& tracing) const;
  void run(const Operands& operands) const;
  bool operator==(const Conv&) const = default;
};

/// Operands as for Conv. Input position i and tap t add to output position `window.source(i, t)`. Here the padding
/// crops the output, and is negative to extend it.
struct TransposedConv {
  Window window;
  int64_t groups = 1;
  Clamp clamp;
  Rounding rounding = Rounding::FixedPoint;
  InputQuantization input_quantization = InputQuantization::None;

  static constexpr std::string_view kName = "TransposedConv";
  static constexpr OpFamily kFamily = OpFamily::Layer;
  void infer(Inference& inference) const;
  void trace(Tracing& tracing) const;
  void run(const Operands& operands) const;
  bool operator==(const TransposedConv&) const = default;
};

/// Input [..., K], weights [O, K], bias [O]; output [..., O].
struct Dense {
  Clamp clamp;
  Rounding rounding = Rounding::FixedPoint;
  InputQuantization input_quantization = InputQuantization::None;

  static constexpr std::string_view kName = "Dense";
  static constexpr OpFamily kFamily = OpFamily::Layer;
  void infer(Inference& inference) const;
  void trace(Tracing& tracing) const;
  void run(const Operands& operands) const;
  bool operator==(const Dense&) const = default;
};

/// [..., M, K] times [..., K, N], both of rank 2 or more, with the leading dimensions broadcast.
/// Floats, plain integers, quantised, or raw int32 sums. The second operand may be quantised per column.
struct MatMul {
  bool transpose_b = false;  ///< The second operand is [..., N, K].
  Rounding rounding = Rounding::FixedPoint;

  static constexpr std::string_view kName = "MatMul";
  void infer(Inference& inference) const;
  void trace(Tracing& tracing) const;
  void run(const Operands& operands) const;
  Int8Role int8_role(const Graph&, const Node&) const { return Int8Role::Computes; }
  bool operator==(const MatMul&) const = default;
};

}  // namespace edgewise
