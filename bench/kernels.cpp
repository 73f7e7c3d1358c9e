// Typical layers on each instruction set that this CPU has, in multiply-adds per second and as a share of the peak.
//
// The peak is measured in the same run: the layer's kind of matrix product on operands that stay in the first-level
// cache. Winograd does fewer multiplications than it is credited with, so it can pass 100%.

#include <algorithm>
#include <chrono>
#include <cstring>

#include <benchmark/benchmark.h>

#include "backends/cpu_acc/cpu_acc.h"
#include "backends/cpu_acc/kernel_table.h"
#include "graph/builder.h"
#include "ops/linear.h"
#include "runtime/stage.h"
#include "runtime/workspace.h"

namespace edgewise {
namespace {

struct Layer {
  const char* name;
  int64_t side;
  int64_t inputs;
  int64_t outputs;
  int64_t window = 1;
  int64_t stride = 1;
  bool depthwise = false;
};

constexpr Layer kLayers[] = {
    {"first 3x3", 224, 3, 32, 3, 2},
    {"expand 16 to 96", 112, 16, 96},
    {"project 144 to 24", 56, 144, 24},
    {"pointwise 512", 14, 512, 512},
    {"depthwise 3x3", 56, 144, 144, 3, 1, true},
    {"depthwise 3x3 stride 2", 112, 96, 96, 3, 2, true},
    {"depthwise 5x5", 14, 240, 240, 5, 1, true},
    {"3x3 by 64", 56, 64, 64, 3},
    {"3x3 by 512", 7, 512, 512, 3},
    {"matrix by vector", 1, 1280, 1000},
};

template <typename Action>
double seconds_for(Action action) {
  const auto start = std::chrono::steady_clock::now();
  action();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

double peak_rate(const cpu_acc::GemmKernel& gemm) {
  constexpr int64_t kGroups = 128;
  constexpr int64_t kSegments[] = {0};
  const int64_t columns = int64_t{gemm.lanes} * gemm.panel_vectors;
  const int64_t rows = 200 * int64_t{gemm.mr};
  const Tensor zeros({DataType::Int32, {kGroups, columns}});
  Tensor sums({DataType::Int32, {columns}});
  // With strides of zero, every row reads and writes the same memory.
  const cpu_acc::GemmCall call{.a = zeros.data(),
                               .rows = rows,
                               .segments = kSegments,
                               .groups = kGroups,
                               .b = zeros.data(),
                               .panels = gemm.panels(columns),
                               .columns = {0, columns},
                               .c = sums.data()};
  double best = 1;
  for (int i = 0; i < 200; ++i) best = std::min(best, seconds_for([&] { gemm.run(call); }));
  return static_cast<double>(rows * columns * kGroups * gemm.group_size()) / best;
}

Graph graph_of(const Layer& layer, DataType element, ConstantFolder& folder) {
  const ElementType type(element, element == DataType::Int8 ? Quantization{{0.02F}, {0}} : Quantization());
  Graph graph;
  GraphBuilder builder(graph, folder);
  const TensorId x = builder.add_input(type.with_shape({1, layer.side, layer.side, layer.inputs}));
  const Tensor weights(
      type.with_shape({layer.outputs, layer.window, layer.window, layer.depthwise ? 1 : layer.inputs}));
  const WindowAxis axis{layer.window, layer.stride, 1, layer.window / 2, layer.window / 2};
  graph.outputs = {
      builder.add(Conv{{axis, axis}, layer.depthwise ? layer.inputs : 1, {0, 6}}, {x, builder.add_constant(weights)})};
  return graph;
}

void run_layer(benchmark::State& state, const cpu_acc::KernelTable* kernels, Layer layer, DataType element) {
  Settings settings({.backends = {"CpuAcc"}, .exact = false});
  settings.backends.front() = std::make_unique<CpuAcc>(*kernels);
  Workspace workspace(std::make_shared<LoadedModel>(layer.name, Bytes(), SourceModel{.graphs = {SourceGraph()}}),
                      std::move(settings));
  const Graph graph = graph_of(layer, element, workspace.model().folder());
  Stage stage(graph, workspace);
  const Tensor input(graph.type(graph.inputs.front()));
  const std::shared_ptr<std::byte> arena = allocate(stage.arena_bytes());
  stage.bind(std::array{&input}, arena.get());

  const double seconds = seconds_for([&] {
    while (state.KeepRunning()) stage.run();
  });
  const cpu_acc::GemmKernel* gemm = kernels->gemm.find(element, element);
  const double peak =
      peak_rate(gemm != nullptr && gemm->largest_weight == 0 ? *gemm : kernels->gemm.of(DataType::Int16));
  const double rate = static_cast<double>(graph.nodes.front().multiply_adds * state.iterations()) / seconds;
  state.SetLabel(fmt::format("{:6.1f} G/s, {:3.0f}% of {:.1f}; {}", rate / 1e9, 100 * rate / peak, peak / 1e9,
                             stage.report().front().kernel));
}

}  // namespace
}  // namespace edgewise

int main(int argc, char** argv) {
  using namespace edgewise;
  for (const cpu_acc::KernelTable& kernels : cpu_acc::supported_kernels()) {
    for (const DataType element : {DataType::Float32, DataType::Int8}) {
      for (const Layer& layer : kLayers) {
        const std::string name = fmt::format("{}/{}/{}", kernels.name, element, layer.name);
        benchmark::RegisterBenchmark(name.c_str(), run_layer, &kernels, layer, element)->Unit(benchmark::kMicrosecond);
      }
    }
  }
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
  benchmark::RunSpecifiedBenchmarks();
}
