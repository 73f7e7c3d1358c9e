// Tables of operators with their right results.
#pragma once

#include <cmath>

#include <gmock/gmock.h>

#include "tests/support/test_graph.h"

namespace edgewise::testing {

inline constexpr double kInf = std::numeric_limits<double>::infinity();
inline constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

inline Tensor typed(const ElementType& element, Shape shape, const std::vector<double>& values) {
  return make_tensor(element.with_shape(std::move(shape)), values);
}
inline Tensor typed(const ElementType& element, const std::vector<double>& values) {
  return typed(element, {std::ssize(values)}, values);
}
inline Tensor row(const std::vector<double>& values) { return typed(DataType::Float32, values); }
inline Tensor int32s(const std::vector<double>& values) { return typed(DataType::Int32, values); }
inline ElementType int8(float scale, int32_t zero_point) { return {DataType::Int8, {{scale}, {zero_point}}}; }
inline ElementType uint8(float scale, int32_t zero_point) { return {DataType::UInt8, {{scale}, {zero_point}}}; }
inline ElementType int16(float scale) { return {DataType::Int16, {{scale}, {0}}}; }

/// 1, 2, 3...
inline Tensor counting(Shape shape, const ElementType& element = DataType::Float32) {
  Tensor tensor(element.with_shape(std::move(shape)));
  for (int64_t i = 0; i < tensor.size(); ++i) store_number(tensor, i, static_cast<double>(i + 1));
  return tensor;
}

struct OpCase {
  Op op;
  std::vector<Tensor> inputs;
  Tensor expected;  ///< Its element type is the one requested.
};

/// The tolerance applies to floats only.
inline void expect_results(const std::vector<OpCase>& cases, double tolerance = 0) {
  for (const auto& [op, inputs, expected] : cases) {
    const Tensor result = run_op(op, inputs, {expected.type()})[0];
    EXPECT_LE(max_difference(result, expected), is_float(expected.element()) ? tolerance : 0)
        << op.name() << " of " << to_string(inputs[0].type()) << " gave " << to_string(result.type()) << " "
        << ::testing::PrintToString(values_of(result)) << ", not " << ::testing::PrintToString(values_of(expected));
  }
}

struct Refusal {
  Op op;
  std::vector<Tensor> inputs;
  std::string message;  ///< A part of it.
};

inline void expect_refusals(const std::vector<Refusal>& cases) {
  for (const Refusal& each : cases) {
    EXPECT_THAT(error_of([&] { run_op(each.op, each.inputs); }), ::testing::HasSubstr(each.message));
  }
}

}  // namespace edgewise::testing
