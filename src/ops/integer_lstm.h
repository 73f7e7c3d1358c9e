#pragma once

#include <array>

#include "graph/op.h"
#include "ops/requantization.h"

namespace edgewise {

/// The sequential part of an LSTM in TFLite's integer arithmetic: an int8 hidden state, int16 gates, and an int16 cell
/// whose scale is a power of two. As for Recurrent, a Dense node computes the inputs' share beforehand.
/// T steps, batch B, H units, P outputs (H without a projection). Gates are stacked as input, forget, candidate,
/// output.
///
/// Inputs:  0 the inputs' int32 sums [T, B, 4H]     1 int8 recurrent weights [4H, P]
///          2 hidden state [B, P]                   3 cell state [B, H]
///          4 optional: int16 peepholes [4H], of which the candidate's are ignored
///          5, 6 optional: int16 scales and int32 biases of a layer normalisation [4H]
///          7, 8 optional: int8 projection [P, H] and its int32 bias [P]
/// Outputs: all hidden states [T, B, P], the last hidden state, and the last cell state.
struct IntegerLstm {
  enum Input : size_t {
    kSums,
    kRecurrentWeights,
    kHiddenState,
    kCellState,
    kPeepholeWeights,
    kNormScales,
    kNormBiases,
    kProjection,
    kProjectionBias
  };

  /// From integer products to a gate's argument. That is in Q3, or has any scale if it is then normalised.
  struct Gate {
    float input_factor = 0;
    float recurrent_factor = 0;
    float peephole_factor = 0;
    float norm_factor = 0;  ///< The scale of the normalisation's own scales.

    bool operator==(const Gate&) const = default;
  };

  std::array<Gate, 4> gates;
  bool coupled = false;     ///< The input gate is one less the forget gate.
  float hidden_factor = 0;  ///< From the Q0 output gate times the Q0 tanh of the cell, to int8.
  int32_t hidden_zero_point = 0;
  float projection_factor = 0;
  float cell_clip = 0;  ///< Real bounds; 0 for none.
  float projection_clip = 0;

  /// The integer bits of a cell with this scale, or -1 if it is no power of two.
  static int integer_bits_of(float scale);
  /// A real bound in steps. TFLite truncates it, and a bound of no steps is none.
  static IntegerRange clip_range(float bound, float scale, int bits);

  static constexpr std::string_view kName = "IntegerLstm";
  void infer(Inference& inference) const;
  void run(const Operands& operands) const;
  bool operator==(const IntegerLstm&) const = default;
};

}  // namespace edgewise
