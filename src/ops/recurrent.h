#pragma once

#include "graph/op.h"
#include "ops/unary.h"

namespace edgewise {

/// With its gates in the order in which they are stacked.
enum class Cell : uint8_t {
  Plain,  ///< One gate.
  Gru,    ///< Update, reset, candidate.
  Lstm,   ///< Input, forget, candidate, output.
};

/// The sequential part of a float recurrent layer, in one direction. The inputs' share of each gate has no recurrence,
/// so readers compute it for all steps at once with a Dense node. T steps, batch B, H units, G gates.
///
/// Inputs:  0 gate inputs with their biases [T, B, G * H]    1 recurrent weights [G * H, H]
///          2 hidden state [B, H]                            3 LSTM: cell state [B, H]
///          4 GRU, optional: recurrent bias of the candidate [H]
///          5 LSTM, optional: peepholes of the input, forget and output gates [3, H]
///          6 optional: int32 lengths [B]; later steps give zeros and leave the state alone
/// Outputs: all hidden states [T, B, H], the last hidden state [B, H], and for an LSTM the last cell state [B, H].
struct Recurrent {
  Cell cell = Cell::Lstm;
  bool reverse = false;
  Unary gate_activation{UnaryKind::Sigmoid};
  Unary candidate_activation{UnaryKind::Tanh};  ///< Also the plain cell's only one.
  Unary state_activation{UnaryKind::Tanh};
  float gate_clip = 0;               ///< Bounds the activations' arguments; 0 for no bound.
  float cell_clip = 0;               ///< Bounds the LSTM's cell state; 0 for no bound.
  bool reset_after_weights = false;  ///< GRU: the reset gate scales the recurrent product, not the hidden state.

  static constexpr std::string_view kName = "Recurrent";
  void infer(Inference& inference) const;
  void trace(Tracing& tracing) const;
  void run(const Operands& operands) const;
  bool operator==(const Recurrent&) const = default;
};

}  // namespace edgewise
