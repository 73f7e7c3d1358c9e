// The driver, its limits and its failures, and what is kept from one start to the next.
#include <atomic>
#include <cstdlib>
#include <thread>

#include <glob.h>
#include <gmock/gmock.h>
#include <unistd.h>

#include "backends/gpu_acc/gpu_acc.h"
#include "base/log.h"
#include "base/os/file.h"
#include "ops/convert.h"
#include "ops/cum_sum.h"
#include "ops/reduce.h"
#include "ops/unary.h"
#include "runtime/stage.h"
#include "runtime/workspace.h"
#include "tests/backends/gpu_acc/harness.h"
#include "tests/support/random_layers.h"
#include "tests/support/scoped_variable.h"

namespace edgewise::testing {
namespace {

using gpu_acc::Api;
using gpu_acc::Traits;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

/// Counts the calls of one of the driver's functions.
template <auto Function>
struct Calls {
  static inline std::atomic<int> count;

  static void watch(Api& api) {
    count = 0;
    api.*Function = [](auto... arguments) {
      ++count;
      return (real_driver().api.*Function)(arguments...);
    };
  }
};
using Builds = Calls<&Api::CreateProgramWithSource>;
using Launches = Calls<&Api::EnqueueNDRangeKernel>;
using Waits = Calls<&Api::Finish>;
using Allocations = Calls<&Api::CreateBuffer>;

/// Layers that share one kernel.
TensorId pointwise_layers(Case& c, int count = 3) {
  TensorId x = input_for(c, Form::Float, {1, 6, 6, 16});
  for (int i = 0; i < count; ++i) x = add_conv(c, Form::Float, x, same(1), 16);
  return x;
}

class GpuAccDevice : public ::testing::Test {
 protected:
  ~GpuAccDevice() override {
    for (const char* pattern : {"/*/*", "/*", ""}) {
      for (const std::string& path : find(pattern)) std::remove(path.c_str());
    }
  }

  std::vector<std::string> find(const std::string& pattern) const {
    glob_t found{};
    glob((folder + pattern).c_str(), 0, nullptr, &found);
    std::vector<std::string> paths(found.gl_pathv, found.gl_pathv + found.gl_pathc);
    globfree(&found);
    return paths;
  }

  /// As a new process would find it.
  static GpuSetup started(const std::function<void(Api&, Traits&)>& change = [](Api&, Traits&) {}) {
    return {imitation([&](Api& api, Traits& traits) {
      Builds::watch(api);
      Launches::watch(api);
      Waits::watch(api);
      Allocations::watch(api);
      traits.busy_items = 8;
      traits.is_gpu = false;
      change(api, traits);
    })};
  }

  /// Returns the kernels that ran.
  static std::set<std::string> check(const GpuSetup& setup) {
    const ScopedVariable once("EDGEWISE_TEST_SWEEP", "1");
    return check_on_gpu(
        1, [](Case& c) { return pointwise_layers(c); }, setup);
  }

  static Workspace workspace_for(const GpuSetup& setup) {
    return {std::make_shared<LoadedModel>("test", Bytes(), SourceModel{.graphs = {SourceGraph()}}),
            settings_for(setup)};
  }

  std::string pattern = ::testing::TempDir() + "edgewise_gpu_XXXXXX";
  const std::string folder = mkdtemp(pattern.data());
  const ScopedVariable cache{"EDGEWISE_CACHE_DIR", folder};
  std::vector<std::string> warnings;
  const WarningRedirect redirect{[this](const std::string& warning) { warnings.push_back(warning); }};
};

TEST_F(GpuAccDevice, ASecondStartBuildsAndTunesNothing) {
  const auto as_gpu = [](Api&, Traits& traits) { traits.is_gpu = true; };
  check(started(as_gpu));
  EXPECT_EQ(Builds::count, 1);
  EXPECT_GT(Launches::count, 6);
  check(started(as_gpu));
  EXPECT_EQ(Builds::count, 0);
  EXPECT_EQ(Launches::count, 3);
  EXPECT_EQ(Waits::count, 1);

  for (const std::string& entry : find("/*/*")) ASSERT_EQ(truncate(entry.c_str(), 85), 0);
  check(started(as_gpu));
  EXPECT_EQ(Builds::count, 1);
  EXPECT_GT(Launches::count, 6);
  EXPECT_THAT(warnings, ElementsAre());
}

TEST_F(GpuAccDevice, AnotherDriverBuildsItsOwnKernels) {
  check(started());
  check(started([](Api& api, Traits&) {
    api.CreateProgramWithBinary = [](auto, auto, auto, auto, auto, auto, cl_int* status) {
      *status = CL_INVALID_BINARY;
      return cl_program{};
    };
  }));
  EXPECT_EQ(Builds::count, 1);

  const std::shared_ptr<gpu_acc::Device> same = started().device;
  gpu_acc::DeviceInfo updated = same->info;
  updated.identity += " and later";
  check({std::make_shared<gpu_acc::Device>(same->api, updated)});
  EXPECT_EQ(Builds::count, 1);
}

TEST_F(GpuAccDevice, AFailedBuildWarnsOnceAndFallsBack) {
  GpuSetup broken = started([](Api& api, Traits&) {
    api.CreateProgramWithSource = [](cl_context context, auto, auto, auto, cl_int* status) {
      const char* text = "#error out of registers";
      return real_driver().api.CreateProgramWithSource(context, 1, &text, nullptr, status);
    };
  });
  broken.strict = false;
  const auto used = check_on_gpu(
      1, [](Case& c) { return c.add(Unary{}, {c.add(CumSum{}, {pointwise_layers(c)})}); }, broken);
  EXPECT_THAT(used, ElementsAre("reference"));
  EXPECT_THAT(warnings, ElementsAre(::testing::ContainsRegex("could not build.*out of registers")));
}

TEST_F(GpuAccDevice, WithoutADriverTheCpuTakesOver) {
  const SessionOptions options{.backends = {"GpuAcc"}, .strict = false, .opencl_library = folder + "/libOpenCL.so"};
  EXPECT_EQ(Settings(options).backends.front()->name(), "CpuAcc");
  EXPECT_THAT(warnings, ElementsAre(HasSubstr(options.opencl_library)));
  EXPECT_THAT(GpuAcc(options.opencl_library).devices(), ElementsAre());

  const ScopedVariable library("EDGEWISE_OPENCL_LIBRARY", "libm.so.6");
  EXPECT_THAT(error_of([] { Settings({.backends = {"GpuAcc"}, .strict = true}); }),
              HasSubstr("libm.so.6 is not an OpenCL 1.2 library"));
}

TEST_F(GpuAccDevice, ListsItsDevices) {
  EXPECT_THAT(GpuAcc().devices(), Contains(HasSubstr(real_driver().devices.front().name)));
}

TEST_F(GpuAccDevice, IsChosenByNumberOrName) {
  const std::vector<gpu_acc::DeviceInfo> devices = {{.name = "Mali-G610", .description = "Mali-G610 (GPU)"},
                                                    {.name = "llvmpipe", .description = "llvmpipe (a CPU)"}};
  for (const char* choice : {"", "0", "mali", "610"}) EXPECT_EQ(gpu_acc::choose_device(devices, choice), 0);
  for (const char* choice : {"1", "LLVM"}) EXPECT_EQ(gpu_acc::choose_device(devices, choice), 1);
  EXPECT_THAT(error_of([&] { gpu_acc::choose_device(devices, "6"); }), HasSubstr("0 (Mali-G610), 1 (llvmpipe)"));
  EXPECT_THAT(GpuAcc("", "no such").absence().value_or(""), HasSubstr("no OpenCL device 'no such'"));
}

TEST_F(GpuAccDevice, SaysWhenRusticlIsNotEnabled) {
  Api api = real_driver().api;
  api.GetDeviceIDs = [](auto...) { return CL_DEVICE_NOT_FOUND; };
  api.GetPlatformInfo = [](auto, auto, size_t size, void* text, size_t* needed) {
    if (needed != nullptr) *needed = sizeof "rusticl";
    std::copy_n("rusticl", size, static_cast<char*>(text));
    return CL_SUCCESS;
  };
  EXPECT_THAT(gpu_acc::advice_on_drivers(api).value_or(""), HasSubstr("RUSTICL_ENABLE"));
}

TEST_F(GpuAccDevice, WithAutoTheCpuAnswersWhileKernelsBuild) {
  static std::atomic<bool> may_build;
  may_build = false;
  Case c(0);
  c.built.outputs = {pointwise_layers(c)};
  Settings settings = settings_for({started([](Api& api, Traits&) {
                                      api.BuildProgram = [](auto... arguments) {
                                        may_build.wait(false);
                                        return real_driver().api.BuildProgram(arguments...);
                                      };
                                    }).device,
                                    false, false, /*strict=*/false});
  settings.measured = true;
  Workspace workspace(std::make_shared<LoadedModel>("test", Bytes(), SourceModel{.graphs = {SourceGraph()}}),
                      std::move(settings));
  const Stage early(c.built, workspace);
  EXPECT_THAT(early.placement().refusals(0), ElementsAre(HasSubstr("still being built")));
  EXPECT_EQ(Allocations::count, 0);

  may_build = true;
  may_build.notify_all();
  while (workspace.plan_generation == 0) workspace.begin_run();
  const Stage late(c.built, workspace);
  EXPECT_GT(Launches::count, 0);
  EXPECT_EQ(Builds::count, 1);
}

TEST_F(GpuAccDevice, KeepsWithinSmallWorkGroups) {
  const GpuSetup setup = started([](Api& api, Traits& traits) {
    traits.is_gpu = true;
    traits.largest_group = {4, 64, 1};
    api.GetKernelWorkGroupInfo = [](auto, auto, auto, auto, void* value, auto) {
      *static_cast<size_t*>(value) = 12;
      return CL_SUCCESS;
    };
    api.EnqueueNDRangeKernel = [](auto queue, auto kernel, auto rank, auto offset, const size_t* global,
                                  const size_t* local, auto... rest) {
      EXPECT_LE(local[0], 4);
      EXPECT_LE(local[0] * local[1] * local[2], 12);
      for (const int i : {0, 1, 2}) EXPECT_EQ(global[i] % local[i], 0);
      return real_driver().api.EnqueueNDRangeKernel(queue, kernel, rank, offset, global, local, rest...);
    };
  });
  check_on_gpu(
      1,
      [](Case& c) {
        return c.add(Reduce{ReduceKind::Max, {0, 1, 2}}, {pointwise_layers(c)});
      },
      setup);
}

TEST_F(GpuAccDevice, KeepsWithinItsMemory) {
  EXPECT_THAT(error_of([] { check(started([](Api&, Traits& traits) { traits.largest_buffer = 2000; })); }),
              HasSubstr("float32 [1, 6, 6, 16] is more than the device can hold"));
  EXPECT_THAT(error_of([] { check(started([](Api&, Traits& traits) { traits.memory = 6000; })); }),
              HasSubstr("and the device has"));
  EXPECT_EQ(Builds::count, 0);
}

TEST_F(GpuAccDevice, PlansShareWeightsAndWorkingMemory) {
  Case c(0);
  c.built.outputs = {pointwise_layers(c, 10)};
  Workspace workspace = workspace_for(started());
  const Stage first(c.built, workspace);
  EXPECT_EQ(Allocations::count.exchange(0), 10 + 9 + 2);  // Weights, distinct biases, and two buffers that take turns.
  const Stage second(c.built, workspace);
  EXPECT_EQ(Allocations::count, 0);
  EXPECT_EQ(Builds::count, 1);
}

TEST_F(GpuAccDevice, ProfilesReadTheDevicesClock) {
  Case c(0);
  c.built.outputs = {pointwise_layers(c, 1)};
  Workspace workspace = workspace_for(started([](Api& api, Traits&) {
    api.GetEventProfilingInfo = [](auto, cl_profiling_info moment, auto, void* value, auto) {
      *static_cast<cl_ulong*>(value) = moment == CL_PROFILING_COMMAND_END ? 3'000'000'000 : 1'000'000'000;
      return CL_SUCCESS;
    };
  }));
  workspace.set_profiling(true);
  Stage stage(c.built, workspace);
  const std::shared_ptr<std::byte> arena = allocate(stage.arena_bytes());
  stage.bind(std::array<const Tensor*, 1>{&c.inputs.front()}, arena.get());
  stage.run();
  EXPECT_LT(max_difference(*stage.outputs().front(), evaluate(c.built, c.inputs).front()), 1e-5);
  const std::vector<StepReport> steps = stage.report();
  ASSERT_EQ(steps.size(), 3);
  for (const StepReport& step : steps) EXPECT_DOUBLE_EQ(step.seconds, 2);
  EXPECT_EQ(steps.front().op, kTransferOp);
}

TEST_F(GpuAccDevice, SessionsShareADeviceAcrossThreads) {
  const GpuSetup setup = started();
  const auto run = [&] {
    check_on_gpu(
        1, [](Case& c) { return pointwise_layers(c); }, setup);
  };
  std::thread other(run);
  run();
  other.join();
  EXPECT_EQ(Builds::count, 1);
}

TEST_F(GpuAccDevice, RefusalsSayWhy) {
  const auto refusal = [](const std::function<TensorId(Case&)>& build, bool exact = false) {
    return error_of([&] { check_on_gpu(1, build, {.exact = exact}); });
  };
  const auto reals = [](Case& c) { return c.input({DataType::Float32, {4, 4}}); };
  EXPECT_THAT(refusal([&](Case& c) { return c.add(CumSum{}, {reals(c)}); }), HasSubstr("no GPU kernel for CumSum"));
  EXPECT_THAT(refusal([&](Case& c) { return c.add(Dense{}, {reals(c), reals(c)}); }), HasSubstr("needs constants"));
  EXPECT_THAT(refusal([](Case& c) { return c.add(Unary{}, {c.input({DataType::Int16, {4}})}); }), HasSubstr("int16"));
  EXPECT_THAT(refusal([](Case& c) {
                return c.add(Unary{}, {c.input({DataType::Int32, {4}})});
              }),
              HasSubstr("plain int32"));
  EXPECT_THAT(refusal([&](Case& c) { return c.add(Quantize{}, {reals(c)}, c.covering(DataType::Int8)); }, true),
              HasSubstr("exact mode is on"));
}

}  // namespace
}  // namespace edgewise::testing
