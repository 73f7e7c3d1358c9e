// GpuAcc's 1x1 convolution beside CLBlast's SGEMM, for MobileNet's shapes, on the device that GpuAcc would use.
//
//     gpu_pointwise [OPENCL_LIBRARY]
//
// Both take the same operands, which are already on the device, and must agree. Each is timed by the host's clock over
// batches of launches that end in one wait, in turn, and the quickest batch counts. Only GpuAcc adds a bias and clamps.

#include <algorithm>
#include <chrono>
#include <random>

#include "backends/gpu_acc/opencl/device.h"
#include "backends/gpu_acc/partition.h"
#include "backends/weight_cache.h"
#include "base/thread_pool.h"
#include "graph/builder.h"
#include "graph/constant_folder.h"
#include "ops/linear.h"

// After GpuAcc's headers, which choose the version of OpenCL.
#include <clblast_c.h>

namespace edgewise {
namespace {

struct Pointwise {
  const char* network;
  int64_t side;
  int64_t inputs;
  int64_t outputs;
};

constexpr Pointwise kShapes[] = {
    {"v1", 112, 32, 64}, {"v1", 56, 128, 128}, {"v1", 28, 256, 256}, {"v1", 14, 512, 512}, {"v1", 7, 1024, 1024},
    {"v2", 112, 16, 96}, {"v2", 56, 144, 24},  {"v2", 28, 32, 192},  {"v2", 14, 576, 96},  {"v2", 7, 320, 1280},
};
constexpr int kBatches = 5;
constexpr int kLaunchesPerBatch = 8;

Tensor random_floats(const Shape& shape) {
  static std::mt19937 random;
  Tensor tensor({DataType::Float32, shape});
  for (float& value : tensor.values<float>()) value = std::uniform_real_distribution<float>(-1, 1)(random);
  return tensor;
}

double seconds_per_launch(FunctionRef<void()> launch, FunctionRef<void()> wait) {
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < kLaunchesPerBatch; ++i) launch();
  wait();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / kLaunchesPerBatch;
}

/// [pixels, inputs] times [inputs, outputs].
class Sgemm {
 public:
  Sgemm(const gpu_acc::Device& device, const Tensor& x, const Tensor& weights)
      : api_(device.api),
        depth_(x.shape().back()),
        rows_(x.size() / depth_),
        columns_(weights.shape().front()),
        queue_(gpu_acc::create("make a queue", api_.ReleaseCommandQueue, api_.CreateCommandQueue, device.context.get(),
                               device.info.id, 0)),
        a_(device.make_buffer(x.byte_size(), x.data())),
        b_(device.make_buffer(weights.byte_size(), weights.data())),
        c_(device.make_buffer(rows_ * columns_ * sizeof(float))) {}

  void launch() const {
    cl_command_queue queue = queue_.get();
    gpu_acc::check(CLBlastSgemm(CLBlastLayoutRowMajor, CLBlastTransposeNo, CLBlastTransposeYes, rows_, columns_, depth_,
                                1, a_.get(), 0, depth_, b_.get(), 0, depth_, 0, c_.get(), 0, columns_, &queue, nullptr),
                   "run CLBlast");
  }

  void wait() const { api_.Finish(queue_.get()); }

  float difference_from(const Tensor& other) const {
    std::vector<float> own(other.size());
    api_.EnqueueReadBuffer(queue_.get(), c_.get(), CL_TRUE, 0, other.byte_size(), own.data(), 0, nullptr, nullptr);
    float worst = 0;
    for (size_t i = 0; i < own.size(); ++i) {
      const float difference = std::abs(own[i] - other.data<float>()[i]);
      worst = std::isnan(difference) ? INFINITY : std::max(worst, difference);
    }
    return worst;
  }

 private:
  const gpu_acc::Api& api_;
  size_t depth_;
  size_t rows_;
  size_t columns_;
  gpu_acc::Handle<cl_command_queue> queue_;
  gpu_acc::Buffer a_;
  gpu_acc::Buffer b_;
  gpu_acc::Buffer c_;
};

void race(const std::shared_ptr<gpu_acc::Queue>& queue, const Pointwise& shape) {
  const Tensor x = random_floats({1, shape.side, shape.side, shape.inputs});
  const Tensor weights = random_floats({shape.outputs, 1, 1, shape.inputs});
  Graph graph;
  ConstantFolder folder;
  GraphBuilder builder(graph, folder);
  graph.outputs = {builder.add(Conv{Window(2)}, {builder.add_input(x.type()), builder.add_constant(weights)})};
  WeightCache cache;
  ThreadPool threads(1);
  const std::vector<Step> steps = gpu_acc::compile_partition({graph, cache, threads, false}, std::array{0}, queue);
  const Step& convolution = steps[1];
  Tensor y(graph.type(graph.outputs.front()));
  for (const Step& step : steps) step.run({std::array{&x}, std::array{&y}});

  const Sgemm sgemm(queue->device(), x, weights);
  sgemm.launch();
  const float difference = sgemm.difference_from(y);
  require(difference < 1e-3F, "the results differ by {}", difference);

  double own = INFINITY;
  double peer = INFINITY;
  for (int batch = 0; batch < kBatches; ++batch) {
    own = std::min(own, seconds_per_launch([&] { convolution.run({}); }, [&] { queue->run({.waits = true}, {}); }));
    peer = std::min(peer, seconds_per_launch([&] { sgemm.launch(); }, [&] { sgemm.wait(); }));
  }
  const auto billions = static_cast<double>(graph.nodes.front().multiply_adds) / 1e9;
  fmt::print("| {0} | {1}x{1} | {2} to {3} | {4:.3f} | {5:.1f} | {6:.3f} | {7:.1f} | {8:.2f} |\n", shape.network,
             shape.side, shape.inputs, shape.outputs, own * 1e3, billions / own, peer * 1e3, billions / peer,
             peer / own);
}

}  // namespace
}  // namespace edgewise

int main(int argc, char** argv) try {
  using namespace edgewise;
  const auto queue = std::make_shared<gpu_acc::Queue>(gpu_acc::Device::shared(argc > 1 ? argv[1] : "", ""));
  fmt::print("{}\n\n", queue->device().info.description);
  fmt::print("| MobileNet | Image | Channels | GpuAcc ms | GMAC/s | CLBlast ms | GMAC/s | Speed-up |\n");
  fmt::print("|---|---|---|--:|--:|--:|--:|--:|\n");
  for (const Pointwise& shape : kShapes) race(queue, shape);
} catch (const edgewise::Error& error) {
  fmt::print(stderr, "gpu_pointwise: {}\n", error.what());
  return 1;
}
