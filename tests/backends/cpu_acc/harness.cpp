#include "tests/backends/cpu_acc/harness.h"

#include <cmath>
#include <cstdlib>
#include <cstring>

#include <gtest/gtest.h>

#include "backends/cpu_acc/cpu_acc.h"
#include "backends/cpu_acc/kernel_table.h"
#include "runtime/stage.h"
#include "runtime/workspace.h"

namespace edgewise::testing {
namespace {

struct Result {
  Tensor output;
  std::vector<StepReport> steps;
};

Result run(const Case& test, const cpu_acc::KernelTable& kernels, bool exact, int threads) {
  Settings settings({.backends = {"CpuAcc"},
                     .threads = threads,
                     .exact = exact,
                     .strict = !(exact && test.may_fall_back_when_exact),
                     .fp16 = test.fp16});
  settings.backends.front() = std::make_unique<CpuAcc>(kernels);
  Workspace workspace(std::make_shared<LoadedModel>("test", Bytes(), SourceModel{.graphs = {SourceGraph()}}),
                      std::move(settings));
  Stage stage(test.built, workspace);

  const std::shared_ptr<std::byte> arena = allocate(stage.arena_bytes());
  std::memset(arena.get(), 0xff, stage.arena_bytes());  // NaN, so that anything read before it is written shows.
  std::vector<const Tensor*> arguments;
  for (const Tensor& input : test.inputs) arguments.push_back(&input);
  stage.bind(arguments, arena.get());
  stage.run();
  return {*stage.outputs().front(), stage.report()};
}

/// Emulation is slow, so EDGEWISE_TEST_ISAS may name the only instruction sets to test, with commas.
bool is_wanted(const cpu_acc::KernelTable& kernels) {
  const char* names = std::getenv("EDGEWISE_TEST_ISAS");
  return names == nullptr || fmt::format(",{},", names).find(fmt::format(",{},", kernels.name)) != std::string::npos;
}

double largest_magnitude(const Tensor& tensor) {
  double largest = 1e-3;
  for (const float value : tensor.values<float>())
    largest = std::isfinite(value) ? std::max<double>(largest, std::abs(value)) : largest;
  return largest;
}

}  // namespace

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

std::set<std::string> check_random_graphs(int count, const std::function<TensorId(Case&)>& build) {
  std::set<std::string> used;
  for (int seed = 0; seed < count && !::testing::Test::HasFailure(); ++seed) {
    Case test(seed);
    test.built.outputs = {build(test)};
    const Tensor expected = evaluate(test.built, test.inputs).front();
    const bool is_real = expected.element() == DataType::Float32;
    for (const cpu_acc::KernelTable& kernels : cpu_acc::supported_kernels()) {
      if (!is_wanted(kernels)) continue;
      for (const bool exact : {false, true}) {
        const int threads = exact == (seed % 2 == 0) ? 1 : 3;
        const Result result = run(test, kernels, exact, threads);
        std::string names;
        for (const StepReport& step : result.steps) {
          used.insert(step.kernel.substr(step.kernel.find(' ') + 1));
          names += step.kernel + "; ";
        }
        const bool rounds = !exact && is_quantized(expected.type());
        EXPECT_LE(max_difference(result.output, expected),
                  is_real ? test.share * largest_magnitude(expected) : (rounds ? test.steps : 0))
            << "seed " << seed << (exact ? ", exact, " : ", ") << threads << " threads, " << names << "\n"
            << to_string(test.built);
      }
    }
  }
  return used;
}

}  // namespace edgewise::testing
