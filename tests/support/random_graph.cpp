#include "tests/support/random_graph.h"

#include <cmath>
#include <cstring>

#include "runtime/stage.h"
#include "runtime/workspace.h"

namespace edgewise::testing {

ElementType Case::covering(DataType element, float range) {
  if (element == DataType::Float32) return element;
  if (element == DataType::Int16) return {element, {{range * real(0.8F, 1.2F) / 32768}, {0}}};
  const int64_t zero = (chance(30) ? -128 : between(-40, 40)) + (element == DataType::UInt8 ? 128 : 0);
  return {element, {{range * real(0.8F, 1.2F) / 128}, {static_cast<int32_t>(zero)}}};
}

TensorId Case::input(const Tensor& values) {
  inputs.push_back(values);
  return add_input(values.type());
}

void Case::spoil_last_input() {
  const std::span<float> values = inputs.back().values<float>();
  for (int64_t count = between(1, 2); count > 0; --count) {
    const float special = one_of({NAN, INFINITY, -INFINITY});
    values[between(0, std::ssize(values) - 1)] = special;
  }
}

StageRun run_stage(const Case& test, Settings settings) {
  Workspace workspace(std::make_shared<LoadedModel>("test", Bytes(), SourceModel{.graphs = {SourceGraph()}}),
                      std::move(settings));
  Stage stage(test.built, workspace);

  const std::shared_ptr<std::byte> arena = allocate(stage.arena_bytes());
  std::memset(arena.get(), 0xff, stage.arena_bytes());  // NaN, so that anything read before it is written shows.
  std::vector<const Tensor*> arguments;
  for (const Tensor& input : test.inputs) arguments.push_back(&input);
  stage.bind(arguments, arena.get());
  stage.run();
  StageRun result{.steps = stage.report()};
  for (const Tensor* output : stage.outputs()) result.outputs.push_back(*output);
  return result;
}

double largest_magnitude(const Tensor& tensor) {
  double largest = 1e-3;
  for (const float value : tensor.values<float>())
    largest = std::isfinite(value) ? std::max<double>(largest, std::abs(value)) : largest;
  return largest;
}

}  // namespace edgewise::testing
