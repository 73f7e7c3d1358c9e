#pragma once

#include "graph/op.h"

namespace edgewise {

/// Attention whose memory is one matrix S per head, of key size by value size. For each token in turn:
///
///     S = decay * S                      row by row, if there is a decay
///     u = rate * (value - key * S)       the delta rule, if there is a rate; otherwise u = value
///     S = S + outer(key, u)
///     result = query * S
///
/// Inputs, all float32: queries [batch, tokens, query heads, key size], of which neighbouring heads share a state;
/// keys [batch, tokens, heads, key size]; values [batch, tokens, heads, value size]; the first state [batch, heads, key
/// size, value size]; an optional decay shaped like the keys; an optional rate [batch, tokens, heads].
/// Outputs: the results [batch, tokens, query heads, value size], and the last state.
struct LinearAttention {
  bool gives_every_state = false;  ///< As a third output: [batch, tokens, heads, key size, value size].

  static constexpr std::string_view kName = "LinearAttention";
  void infer(Inference& inference) const;
  void run(const Operands& operands) const;
  bool operator==(const LinearAttention&) const = default;
};

}  // namespace edgewise
