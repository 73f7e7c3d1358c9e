#include "tests/backends/gpu_acc/harness.h"

#include <cstdlib>

#include <gtest/gtest.h>

#include "backends/gpu_acc/gpu_acc.h"

/// PoCL and its compiler never free some of what they allocate.
extern "C" [[gnu::visibility("default")]] const char* __lsan_default_suppressions() {
  return "leak:libpocl\nleak:libLLVM\nleak:libclang-cpp\n";
}

namespace edgewise::testing {

bool is_sweep() { return std::getenv("EDGEWISE_TEST_SWEEP") != nullptr; }

DataType gpu_type(Case& c) { return is_sweep() ? c.usual_type() : c.one_of({DataType::Float32, DataType::Int8}); }

const gpu_acc::Driver& real_driver() {
  static const gpu_acc::Driver driver = [] {
    setenv("POCL_WORK_GROUP_SPECIALIZATION", "0", 0);  // Or it compiles each kernel again for each shape of group.
    const char* library = std::getenv("EDGEWISE_OPENCL_LIBRARY");
    return gpu_acc::find_driver(library != nullptr ? library : "");
  }();
  return driver;
}

std::shared_ptr<gpu_acc::Device> imitation(const std::function<void(gpu_acc::Api&, gpu_acc::Traits&)>& change) {
  gpu_acc::Driver driver = real_driver();
  change(driver.api, driver.devices.front().traits);
  driver.devices.front().identity += "in a test";  // Real sessions must not find these kernels in the cache.
  return std::make_shared<gpu_acc::Device>(driver.api, driver.devices.front());
}

Settings settings_for(const GpuSetup& setup) {
  static const auto* const small = new auto(imitation([](gpu_acc::Api&, gpu_acc::Traits& traits) {
    traits.busy_items = 32;
    traits.is_gpu = traits.half_arithmetic = traits.dot_products = false;
    traits.image_slices = 0;
  }));
  Settings settings({.backends = {"CpuAcc"}, .exact = setup.exact, .strict = setup.strict, .fp16 = setup.fp16});
  settings.backends.front() = std::make_unique<GpuAcc>(setup.device != nullptr ? setup.device : *small);
  return settings;
}

std::set<std::string> check_on_gpu(int count, const std::function<TensorId(Case&)>& build, GpuSetup setup) {
  if (const char* sweep = std::getenv("EDGEWISE_TEST_SWEEP")) count *= std::atoi(sweep);
  struct Allowance {
    int steps;
    double share;
  };
  Case test(1);
  std::vector<Allowance> allowances;
  std::vector<size_t> first_nodes{0};
  for (int i = 0; i < count; ++i) {
    test.steps = 0;
    test.share = setup.fp16 ? 0.01 : 2e-5;
    test.built.outputs.push_back(build(test));
    allowances.push_back({setup.exact ? 0 : test.steps, test.share});
    first_nodes.push_back(test.built.nodes.size());
  }
  const std::vector<Tensor> expected = evaluate(test.built, test.inputs);
  const StageRun run = run_stage(test, settings_for(setup));
  for (int i = 0; i < count; ++i) {
    Graph own{test.built.tensors, {&test.built.nodes[first_nodes[i]], test.built.nodes.data() + first_nodes[i + 1]}};
    const bool is_real = expected[i].element() == DataType::Float32;
    EXPECT_LE(max_difference(run.outputs[i], expected[i]),
              is_real ? allowances[i].share * largest_magnitude(expected[i]) : allowances[i].steps)
        << "output " << i << "\n"
        << to_string(own);
  }
  std::set<std::string> used;
  for (const StepReport& step : run.steps) used.insert(step.kernel);
  return used;
}

}  // namespace edgewise::testing
