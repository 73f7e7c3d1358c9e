// Running random graphs on GpuAcc against the reference kernels, on this machine's OpenCL device and on imitations.
#pragma once

#include <functional>
#include <set>
#include <string>

#include "backends/gpu_acc/opencl/device.h"
#include "tests/support/random_graph.h"

namespace edgewise::testing {

/// Each distinct kernel takes the driver a while to compile, so quick runs vary sizes more than structure. A sweep, for
/// which EDGEWISE_TEST_SWEEP multiplies the number of cases, takes in every variant.
bool is_sweep();
DataType gpu_type(Case& c);

/// This machine's driver, or that of EDGEWISE_OPENCL_LIBRARY.
const gpu_acc::Driver& real_driver();
/// A device of its own that has built nothing yet, after `change` has had its way with the functions and the traits.
std::shared_ptr<gpu_acc::Device> imitation(const std::function<void(gpu_acc::Api&, gpu_acc::Traits&)>& change);

struct GpuSetup {
  std::shared_ptr<gpu_acc::Device> device;  ///< By default the real one, but plain, and so small that tests fill it.
  bool fp16 = false;
  bool exact = false;
  bool strict = true;
};

Settings settings_for(const GpuSetup& setup);

/// Adds this many outputs to one graph, so that the driver's compiler starts once, and checks each. Integers must be
/// exact unless `build` sets `steps`. Returns the kernels' labels.
std::set<std::string> check_on_gpu(int count, const std::function<TensorId(Case&)>& build, GpuSetup setup = {});

}  // namespace edgewise::testing
