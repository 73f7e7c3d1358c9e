#include "backends/cpu_acc/element_op.h"

#include <cstring>
#include <numeric>

namespace edgewise::cpu_acc {

void ElementOp::set_channel_tables(std::initializer_list<const void*> tables, const KernelTable& kernels) {
  constexpr int64_t kShortestRow = 128;
  constexpr int64_t kLongestRow = 1024;
  const int64_t row = std::lcm<int64_t>(channels, kernels.lanes * 4 / out_size);
  repeats = row > kLongestRow ? 1 : row / channels * std::max<int64_t>(1, kShortestRow / row);
  layout = Layout::PerChannel;
  parameters.table_stride = repeats * channels;

  const size_t bytes = channels * y_size;
  const size_t total = tables.size() * repeats * bytes;
  const std::shared_ptr<std::byte> block = allocate(total);
  std::byte* next = block.get();
  for (const void* source : tables) {
    for (int64_t i = 0; i < repeats; ++i, next += bytes) std::memcpy(next, source, bytes);
  }
  table = {block, total};
}

void ElementOp::apply(const Worker& worker, const PixelRun& run, const std::byte* x, int64_t x_stride, std::byte* out,
                      int64_t out_stride, const ElementParameters* override) const {
  const ElementParameters& given = override != nullptr ? *override : parameters;
  const int64_t y_stride = layout == Layout::Full ? channels : (layout == Layout::PerPixel ? 1 : 0);
  const bool by_channel = layout == Layout::Full || layout == Layout::PerChannel;
  const std::byte* y = operand ? worker.input(*operand) : table.data();
  if (y != nullptr) y += (run.first * y_stride + (by_channel ? run.channels.begin : 0)) * y_size;

  const bool dense = run.channels.size() == channels && x_stride == channels && out_stride == channels;
  if (!dense || layout == Layout::PerPixel) {
    return kernel({x, x_stride, y, y_stride, out, out_stride, run.count, run.channels.size()}, given);
  }
  if (layout != Layout::PerChannel || run.count <= repeats)
    return kernel({x, 0, y, 0, out, 0, 1, run.count * channels}, given);
  const int64_t row = repeats * channels;
  const int64_t rows = run.count / repeats;
  kernel({x, row, y, 0, out, row, rows, row}, given);
  if (const int64_t done = rows * row; done < run.count * channels) {
    kernel({x + done * x_size, 0, y, 0, out + done * out_size, 0, 1, run.count * channels - done}, given);
  }
}

ElementParameters::Operand operand_of(const TensorType& type) {
  return {type.quantization.scale(), type.quantization.zero_point()};
}

Clamp clamp_of(IntegerRange range) { return {static_cast<float>(range.min), static_cast<float>(range.max)}; }

}  // namespace edgewise::cpu_acc
