#include "backends/cpu_acc/layers/layer.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "base/checked.h"

namespace edgewise::cpu_acc {
namespace {

/// Into how many ranges of rows and of channels a layer is cut. Each pair is a task.
struct TaskGrid {
  int64_t rows = 1;
  int64_t channels = 1;
};

/// The grid of at most `tasks` that should end soonest. Rows come in `granules`.
TaskGrid choose_grid(const ChannelSplit& split, double cycles, int64_t granules, int64_t tasks, int threads) {
  // Cores differ in speed and start at different times, so the others wait for this much of one last task.
  constexpr double kStraggling = 0.3;
  const int64_t panels = split.panels.count();
  const auto largest_share = [](int64_t total, int64_t parts) {
    return static_cast<double>(divide_up(total, parts)) / static_cast<double>(total);
  };
  TaskGrid best;
  double best_cycles = std::numeric_limits<double>::infinity();
  for (int64_t channels = 1; channels <= std::min(panels, tasks); ++channels) {
    for (int64_t rows = 1; rows <= std::min(granules, tasks / channels); ++rows) {
      const double row_share = largest_share(granules, rows);
      const double channel_share = largest_share(panels, channels);
      const double repeated = split.weight_cycles * channel_share + split.input_cycles * row_share;
      const double largest = cycles * row_share * channel_share + repeated;
      const double average = cycles / static_cast<double>(rows * channels) + repeated;
      const auto rounds = static_cast<double>(divide_up(rows * channels, threads));
      const double total = (rounds - 1) * average + (1 + kStraggling) * largest;
      if (total >= best_cycles) continue;
      best = {rows, channels};
      best_cycles = total;
    }
  }
  return best;
}

/// Cuts a layer's output into tasks, and runs them.
class LayerRunner {
 public:
  LayerRunner(StepBuilder& builder, std::unique_ptr<Layer> last, std::optional<Destination> destination)
      : layer_(std::move(last)),
        first_channel_(destination ? destination->first_channel : 0),
        pixel_stride_(destination ? builder.graph.shape(destination->tensor).back() : layer_->extent.channels),
        threads_(builder.context.threads.size()),
        started_(builder.shared_scratch(threads_ * int64_t{kAlignment})) {
    double cycles = 0;
    for (const Layer* layer = layer_.get(); layer != nullptr; layer = layer->upstream.get()) {
      const auto elements = static_cast<double>(layer->extent.pixels() * layer->extent.channels);
      cycles += layer->cycles + elements * static_cast<double>(layer->epilogue.size()) / 4;
    }
    const ImageShape& extent = layer_->extent;
    rows_per_image_ = round_up(extent.height, layer_->row_granule);
    const int64_t granules = extent.images * rows_per_image_ / layer_->row_granule;
    if (const std::optional<ChannelSplit>& split = layer_->channel_split) {
      grid_ = choose_grid(*split, cycles, granules, builder.task_count(cycles, INT32_MAX), threads_);
    } else {
      grid_.rows = builder.task_count(cycles, granules);
    }
  }

  void operator()(const Worker& caller) const {
    layer_->prepare(caller);
    for (int thread = 0; thread < threads_; ++thread) caller.shared<bool>(started_)[thread * kAlignment] = false;
    caller.in_parallel(grid_.rows * grid_.channels, [&](const Worker& worker, int64_t task) {
      if (!std::exchange(worker.shared<bool>(started_)[worker.thread() * kAlignment], true)) layer_->start(worker);
      run_task(worker, task);
    });
  }

 private:
  void run_task(const Worker& worker, int64_t task) const {
    const ImageShape& extent = layer_->extent;
    Range channels{0, extent.channels};
    if (grid_.channels > 1) {
      const Panels& panels = layer_->channel_split->panels;
      const Range mine = part_of(panels.count(), grid_.channels, task % grid_.channels);
      channels = {panels.start(mine.begin), panels.start(mine.end)};
    }
    const Range all_rows =
        part_of(extent.images * rows_per_image_, grid_.rows, task / grid_.channels, layer_->row_granule);
    for (int64_t image = all_rows.begin / rows_per_image_; image * rows_per_image_ < all_rows.end; ++image) {
      const Range rows{std::max<int64_t>(all_rows.begin - image * rows_per_image_, 0),
                       std::min(all_rows.end - image * rows_per_image_, extent.height)};
      const int64_t offset = extent.first_pixel(image, rows.begin) * pixel_stride_ + first_channel_ + channels.begin;
      layer_->compute(worker, {image, rows, channels},
                      {worker.output() + offset * layer_->element_size, extent.width * pixel_stride_, pixel_stride_});
    }
  }

  std::shared_ptr<const Layer> layer_;
  int64_t first_channel_;
  int64_t pixel_stride_;
  int threads_;
  Slot started_;
  int64_t rows_per_image_;  ///< Rounded up to whole granules.
  TaskGrid grid_;
};

}  // namespace

ImageShape ImageShape::of_pixels(const Shape& shape) {
  const int64_t channels = shape.empty() ? 1 : shape.back();
  return {1, product(shape) / channels, 1, channels};
}

ImageShape ImageShape::of(const Shape& shape, Geometry geometry) {
  if (geometry == Geometry::Pixels) return of_pixels(shape);
  ImageShape extent = of_images(shape);
  if (geometry == Geometry::Sequences) std::swap(extent.height, extent.width);
  return extent;
}

void Layer::prepare(const Worker& worker) const {
  if (upstream) upstream->prepare(worker);
}

void Layer::start(const Worker& worker) const {
  if (upstream) upstream->start(worker);
}

void Layer::run_epilogue(const Worker& worker, const Region& region, const OutputBlock& target) const {
  if (epilogue.empty()) return;
  for_each_run(region, target, [&](const PixelRun& run, int64_t, std::byte* data) {
    run_epilogue(worker, run, data, target.pixel_stride);
  });
}

Step layer_step(StepBuilder& builder, std::vector<NodeId> nodes, std::unique_ptr<Layer> layer,
                std::optional<Destination> destination) {
  std::string kernel = layer->kernel;
  for (const Layer* earlier = layer->upstream.get(); earlier != nullptr; earlier = earlier->upstream.get()) {
    kernel = fmt::format("{} > {}", earlier->kernel, kernel);
  }
  LayerRunner runner(builder, std::move(layer), destination);
  Step step = builder.finish(std::move(nodes), kernel, std::move(runner));
  if (destination) step.outputs = {destination->tensor};
  return step;
}

}  // namespace edgewise::cpu_acc
