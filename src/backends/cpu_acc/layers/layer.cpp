#include "backends/cpu_acc/layers/layer.h"

#include <algorithm>
#include <utility>

#include "base/checked.h"

namespace edgewise::cpu_acc {
namespace {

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
    if (layer_->channel_split) {
      // Each task prepares the whole input, so there are no more than threads.
      channel_parts_ = std::min<int64_t>(builder.task_count(cycles, layer_->channel_split->count()), threads_);
    }
    if (channel_parts_ == 1)
      row_parts_ = builder.task_count(cycles, extent.images * rows_per_image_ / layer_->row_granule);
  }

  void operator()(const Worker& caller) const {
    layer_->prepare(caller);
    for (int thread = 0; thread < threads_; ++thread) caller.shared<bool>(started_)[thread * kAlignment] = false;
    caller.in_parallel(row_parts_ * channel_parts_, [&](const Worker& worker, int64_t task) {
      if (!std::exchange(worker.shared<bool>(started_)[worker.thread() * kAlignment], true)) layer_->start(worker);
      run_task(worker, task);
    });
  }

 private:
  void run_task(const Worker& worker, int64_t task) const {
    const ImageShape& extent = layer_->extent;
    Range channels{0, extent.channels};
    if (channel_parts_ > 1) {
      const Range panels = part_of(layer_->channel_split->count(), channel_parts_, task);
      channels = {layer_->channel_split->start(panels.begin), layer_->channel_split->start(panels.end)};
    }
    const Range all_rows = part_of(extent.images * rows_per_image_, row_parts_, task, layer_->row_granule);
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
  int64_t row_parts_ = 1;
  int64_t channel_parts_ = 1;
};

}  // namespace

ImageShape ImageShape::of_pixels(const Shape& shape) {
  const int64_t channels = shape.empty() ? 1 : shape.back();
  return {1, product(shape) / channels, 1, channels};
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
