// Whole models for tests of the runtime and the front doors.
#pragma once

#include "tests/support/onnx_builder.h"
#include "tests/support/test_graph.h"

namespace edgewise::testing::onnx {

/// Adds 1 to zero as many times as its int64 input, "trips", says.
inline Message counting_loop() {
  const Message body = graph(untyped("i go total"), {node("next = Add total one")}, untyped("go next"));
  return model(graph({value("trips", {DataType::Int64, {}})},
                     {node("y = Loop trips _ zero", {graph_attribute("body", body)})}, untyped("y"),
                     {scalar("zero", 0), scalar("one", 1)}));
}

/// Two convolutions on "x", of the shape [n, 8, 12, 12].
inline Message small_network() {
  std::mt19937 random;
  const auto weights = [&](std::string_view name, const Shape& shape) {
    return tensor(name, random_tensor({DataType::Float32, shape}, random));
  };
  return model(graph({value("x", {DataType::Float32, {-1, 8, 12, 12}})},
                     {node("a = Conv x wide"), node("b = Relu a"), node("y = Conv b narrow")}, untyped("y"),
                     {weights("wide", {32, 8, 3, 3}), weights("narrow", {4, 32, 1, 1})}));
}

}  // namespace edgewise::testing::onnx
