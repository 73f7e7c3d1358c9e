#include "tests/backends/cpu_acc/harness.h"

#include <algorithm>
#include <cstdlib>

#include <gtest/gtest.h>

#include "backends/cpu_acc/cpu_acc.h"

namespace edgewise::testing {
namespace {

/// The kernels as a core of this kind would run them.
cpu_acc::KernelTable scheduled_for(cpu_acc::KernelTable kernels, int pipeline) {
  for (cpu_acc::GemmKernel& gemm : kernels.gemm.all()) std::ranges::fill(gemm.schedules, +gemm.schedules[pipeline]);
  return kernels;
}

StageRun run(const Case& test, const cpu_acc::KernelTable& kernels, bool exact, int threads) {
  Settings settings({.backends = {"CpuAcc"},
                     .threads = threads,
                     .exact = exact,
                     .strict = !test.may_fall_back && !(exact && test.may_fall_back_when_exact),
                     .fp16 = test.fp16});
  settings.backends.front() = std::make_unique<CpuAcc>(kernels);
  return run_stage(test, std::move(settings));
}

}  // namespace

bool is_under_test(const cpu_acc::KernelTable& kernels) {
  const char* names = std::getenv("EDGEWISE_TEST_ISAS");
  return names == nullptr || fmt::format(",{},", names).find(fmt::format(",{},", kernels.name)) != std::string::npos;
}

std::set<std::string> check_random_graphs(int count, const std::function<TensorId(Case&)>& build) {
  std::set<std::string> used;
  for (int seed = 0; seed < count && !::testing::Test::HasFailure(); ++seed) {
    Case test(seed);
    test.built.outputs = {build(test)};
    const Tensor expected = evaluate(test.built, test.inputs).front();
    const bool is_real = expected.element() == DataType::Float32;
    for (const cpu_acc::KernelTable& kernels : cpu_acc::supported_kernels()) {
      if (!is_under_test(kernels)) continue;
      for (const bool exact : {false, true}) {
        const int threads = exact == (seed % 2 == 0) ? 1 : 2 + seed / 2 % 7;
        const StageRun result =
            run(test, scheduled_for(kernels, (seed + (exact ? 1 : 0)) % kPipelineCount), exact, threads);
        std::string names;
        for (const StepReport& step : result.steps) {
          used.insert(step.kernel.substr(step.kernel.find(' ') + 1));
          names += step.kernel + "; ";
        }
        const bool rounds = !exact && is_quantized(expected.type());
        EXPECT_LE(max_difference(result.outputs.front(), expected),
                  is_real ? test.share * largest_magnitude(expected) : (rounds ? test.steps : 0))
            << "seed " << seed << (exact ? ", exact, " : ", ") << threads << " threads, " << names << "\n"
            << to_string(test.built);
      }
    }
  }
  return used;
}

}  // namespace edgewise::testing
