// Random numbers. A seeded operator gives TFLite's own sequence.
#include "formats/tflite/lower.h"
#include "ops/random.h"

namespace edgewise::tflite {
namespace {

RandomStream stream_of(const OperatorView& op) { return {op.own_variable(), op.options.seed, op.options.seed2}; }

}  // namespace

void lower_random(Lowering& graph, const OperatorView& op, bool normal) {
  graph.set_output(graph.add(RandomFloats{stream_of(op), graph.integers(graph.input(0)), normal}, {}));
}

void lower_multinomial(Lowering& graph, const OperatorView& op) {
  const Multinomial draw{stream_of(op), graph.integer(graph.input(1))};
  graph.set_output(graph.add(draw, {operand(graph, 0)}, op.output().element));
}

void lower_rng_bit_generator(Lowering& graph, const OperatorView& op) {
  constexpr uint8_t kThreefry = 2;
  const RandomBits bits{{op.output(1).element, op.fixed_output_shape(1).value_or(Shape())},
                        op.mode("algorithm", kThreefry) == kThreefry};
  graph.set_outputs(graph.add_many(bits, {graph.input(0)}));
}

}  // namespace edgewise::tflite
