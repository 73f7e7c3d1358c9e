#pragma once

#include "tests/support/sample_models.h"

namespace edgewise::testing::onnx {

/// For a session of `small_network`.
inline std::vector<double> answer_for_batch(Session& session, int64_t batch) {
  std::mt19937 random;
  session.set_input(0, random_tensor({DataType::Float32, {batch, 8, 12, 12}}, random));
  session.run();
  return values_of(session.output(0));
}

}  // namespace edgewise::testing::onnx
