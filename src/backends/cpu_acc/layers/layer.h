#pragma once

#include <memory>
#include <string>
#include <vector>

#include "backends/cpu_acc/element_op.h"

namespace edgewise::cpu_acc {

/// How a layer sees its tensors. Work is divided by rows, so it pays to have many.
enum class Geometry : uint8_t {
  Images,
  Pixels,     ///< One column of all the pixels.
  Sequences,  ///< Images of one row, stood on end. That moves nothing.
};

/// A tensor seen as images. One without spatial axes is a single image, one pixel wide.
struct ImageShape {
  int64_t images = 1;
  int64_t height = 1;
  int64_t width = 1;
  int64_t channels = 1;

  static ImageShape of_images(const Shape& shape) { return {shape[0], shape[1], shape[2], shape[3]}; }
  static ImageShape of_pixels(const Shape& shape);
  static ImageShape of(const Shape& shape, Geometry geometry);

  int64_t pixels() const { return images * height * width; }
  int64_t first_pixel(int64_t image, int64_t row) const { return (image * height + row) * width; }
};

struct Region {
  int64_t image;
  Range rows;
  Range channels;
};

/// Where a region's values go. `data` is its first element.
struct OutputBlock {
  std::byte* data;
  int64_t row_stride;
  int64_t pixel_stride;
};

/// Where a layer's channels may be divided among tasks, and the cycles that each cut repeats.
struct ChannelSplit {
  Panels panels;
  double weight_cycles;  ///< Each range of rows fetches all the weights.
  double input_cycles;   ///< Each range of channels fetches and stages all the input.

  /// Where only fetching is repeated. Input counts for more, since a cut by rows would find it in the core's own cache.
  static ChannelSplit of_bytes(Panels panels, int64_t weight_bytes, int64_t input_bytes) {
    return {panels, static_cast<double>(weight_bytes) / 32, static_cast<double>(input_bytes) / 8};
  }
};

/// A kernel that computes any range of its output's rows into any memory, and then runs an epilogue over them.
///
/// That one shape serves both threading, where each task is a range of rows, and depth-first fusion, where a layer
/// pulls rows from the layer before it straight into its own window, so that the tensor between them never exists.
class Layer {
 public:
  virtual ~Layer() = default;

  /// Once per run, on the calling thread, before any region.
  virtual void prepare(const Worker& worker) const;
  /// Once per run on each thread, before its first region.
  virtual void start(const Worker& worker) const;
  virtual void compute(const Worker& worker, const Region& region, const OutputBlock& target) const = 0;
  /// Asks an 8-bit layer to write its outputs as the other 8-bit type, or less their zero point as float32 or int16,
  /// which saves the layer that pulls from it a conversion. Returns whether it will.
  virtual bool write_steps_as(const Context& /*context*/, DataType /*working*/) { return false; }

  std::string kernel;  ///< For reports.
  ImageShape extent;
  int64_t element_size = 4;
  double cycles = 0;                          ///< A rough cost of the whole output.
  int64_t row_granule = 1;                    ///< Regions of a multiple of this many rows waste no work.
  std::optional<ChannelSplit> channel_split;  ///< Set if a region may have only some of the channels.
  std::vector<ElementOp> epilogue;
  std::unique_ptr<Layer> upstream;

 protected:
  /// The part of a target that begins so many rows and channels in.
  OutputBlock advanced(const OutputBlock& target, int64_t rows, int64_t channels = 0) const {
    return {target.data + (rows * target.row_stride + channels) * element_size, target.row_stride, target.pixel_stride};
  }

  /// Calls `visit(run, pixels before it in the region, its place in the target)` for each evenly strided run.
  template <typename Visitor>
  void for_each_run(const Region& region, const OutputBlock& target, Visitor visit) const {
    const int64_t rows = target.row_stride == extent.width * target.pixel_stride ? region.rows.size() : 1;
    for (int64_t row = 0; row < region.rows.size(); row += rows) {
      visit(PixelRun{extent.first_pixel(region.image, region.rows.begin + row), rows * extent.width, region.channels},
            row * extent.width, advanced(target, row).data);
    }
  }

  void run_epilogue(const Worker& worker, const PixelRun& run, std::byte* data, int64_t pixel_stride) const {
    for (const ElementOp& op : epilogue) op.apply(worker, run, data, pixel_stride, data, pixel_stride);
  }
  void run_epilogue(const Worker& worker, const Region& region, const OutputBlock& target) const;
};

/// A layer's place in a chain of fused ones.
struct ChainPosition {
  std::unique_ptr<Layer> upstream;  ///< Computes the first input, which then is no tensor.
  bool feeds_layer = false;
};

/// A range of the channels of a wider tensor.
struct Destination {
  TensorId tensor;
  int64_t first_channel;
};

/// The step that computes the last layer of a chain into its output tensor, on as many threads as pay.
Step layer_step(StepBuilder& builder, std::vector<NodeId> nodes, std::unique_ptr<Layer> layer,
                std::optional<Destination> destination);

}  // namespace edgewise::cpu_acc
