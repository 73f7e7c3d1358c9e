// One random node of any of the operators without weights, for the sweeps that every fast backend shares.
#pragma once

#include "ops/compose.h"
#include "ops/convert.h"
#include "ops/linear.h"
#include "ops/normalize.h"
#include "ops/pool.h"
#include "ops/resize.h"
#include "ops/softmax.h"
#include "tests/support/random_graph.h"

namespace edgewise::testing {

/// Stretches an axis to twice its length less one, so that half the outputs give a neighbour no weight.
inline ResizeAxis stretched_axis(int axis, int64_t length) {
  ResizeAxis table{axis, 2};
  for (int32_t i = 0; i < 2 * length - 1; ++i) {
    table.sources.insert(table.sources.end(), {i / 2, std::min(i / 2 + 1, static_cast<int32_t>(length - 1))});
    table.weights.insert(table.weights.end(), {i % 2 == 0 ? 1.0F : 0.5F, i % 2 == 0 ? 0.0F : 0.5F});
  }
  return table;
}

/// An operator whose results each read a part of `x`, which holds float images of at least 4 by 4.
inline TensorId with_any_reach(Case& c, TensorId x) {
  const int axis = static_cast<int>(c.between(1, 3));
  switch (c.between(0, 5)) {
    case 0:
      return c.add(Pool{c.one_of({PoolKind::Max, PoolKind::Average}), Window(2, {3, c.between(1, 2), 1, 1, 1})}, {x});
    case 1:
      return c.add(Reduce{c.one_of({ReduceKind::Sum, ReduceKind::Max, ReduceKind::Min}), {axis}}, {x});
    case 2:
      return c.add(Softmax{axis}, {x});
    case 3:
      return c.add(Normalize{{axis}, 1e-2F}, {x});
    case 4:
      return c.add(Resize{Interpolation::Linear, {stretched_axis(1, c.dimension(x, 1))}}, {x});
    default:
      const bool transposed = c.chance();
      const TensorId other = c.input({DataType::Float32, {5, c.dimension(x, transposed ? -1 : -2)}});
      return c.add(MatMul{transposed}, {other, x});
  }
}

/// An operator whose inputs and output are each int8 or uint8, as ONNX's QDQ form allows.
inline TensorId between_8_bit_types(Case& c) {
  constexpr Rounding kRule = Rounding::NearestEven;
  const auto any_type = [&](float range) { return c.covering(c.either_sign(DataType::Int8), range); };
  const Shape shape{c.between(1, 2), c.between(3, 8), c.between(3, 8), c.between(1, 40)};
  const TensorId x = c.input(any_type(1).with_shape(shape));
  const ElementType output = any_type(1.5F);
  const Window window = c.chance() ? Window{{shape[1]}, {shape[2]}} : Window(2, {3, c.between(1, 2), 1, 1, 1});
  switch (c.between(0, 7)) {
    case 0:
      return c.add(Pool{c.one_of({PoolKind::Max, PoolKind::Average}), window, {}, {}, kRule}, {x}, output);
    case 1:
      return c.add(Reduce{c.one_of({ReduceKind::Sum, ReduceKind::Mean, ReduceKind::Max}), {1, 2}, kRule}, {x}, output);
    case 2:
      return c.add(Softmax{.axis = static_cast<int>(c.between(1, 3)), .rounding = kRule}, {x}, output);
    case 3:
      return c.add(Resize{Interpolation::Linear, {stretched_axis(1, shape[1]), stretched_axis(2, shape[2])}, kRule},
                   {x}, output);
    case 4:
      return c.add(Unary{c.one_of({UnaryKind::Clip, UnaryKind::LeakyRelu, UnaryKind::Tanh}), 0.2F, 0.9F, kRule}, {x},
                   output);
    case 5:
      return c.add(Quantize{kRule}, {x}, output);
    case 6:
      return c.add(MatMul{true, kRule}, {x, c.input(any_type(0.3F).with_shape({7, shape[3]}))}, output);
    default:
      const BinaryKind kind = c.one_of({BinaryKind::Add, BinaryKind::Sub, BinaryKind::Mul, BinaryKind::Max});
      const TensorType other = any_type(1).with_shape(c.one_of({shape, {shape[3]}, {}}));
      return c.add(Binary{kind, {}, kRule}, {x, c.chance() ? c.input(other) : c.constant(other)}, output);
  }
}

}  // namespace edgewise::testing
