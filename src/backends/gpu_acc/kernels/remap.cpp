#include "backends/gpu_acc/kernels/remap.h"

#include <algorithm>

namespace edgewise::gpu_acc {
namespace {

using Offsets = std::vector<int32_t>;

/// Whether each slice of the output is one slice of the input, or all padding. The channels' offsets come last.
bool moves_whole_slices(const std::vector<Offsets>& offsets) {
  const auto is_aligned = [](int32_t offset) { return offset < 0 || offset % 4 == 0; };
  const Offsets& channels = offsets.back();
  for (size_t i = 0; i < channels.size(); ++i) {
    const bool follows = i % 4 == 0 ? is_aligned(channels[i]) : channels[i] == channels[i - 1] + (channels[i - 1] >= 0);
    if (!follows) return false;
  }
  return std::all_of(offsets.begin(), offsets.end() - 1,
                     [&](const Offsets& axis) { return std::ranges::all_of(axis, is_aligned); });
}

/// The distance between neighbours, if it is always the same and none is padding. Such an axis needs no table, so a new
/// length uploads none.
std::optional<int32_t> even_step(const Offsets& offsets) {
  const int32_t step = offsets.size() > 1 ? offsets[1] - offsets[0] : 0;
  for (size_t i = 0; i < offsets.size(); ++i) {
    if (offsets[i] < 0 || (i > 0 && offsets[i] - offsets[i - 1] != step)) return std::nullopt;
  }
  return step;
}

}  // namespace

AxisSource AxisSource::counting(int axis, int64_t length, int64_t start, int64_t step) {
  AxisSource source{axis};
  for (int64_t i = 0; i < length; ++i) source.positions.push_back(static_cast<int32_t>(start + i * step));
  return source;
}

KernelWriter remapping(Recorder& recorder, const Node& node, const DeviceTensor& x,
                       const std::vector<AxisSource>& sources, double fill) {
  if (sources.empty()) return remapping(recorder, node, {{1}, x.element, x.constant, x.block}, {{0, {0}}});
  Shape padded = x.shape;
  padded.back() = x.slices() * 4;
  const Index strides = strides_of(padded);
  Shape shape;
  std::vector<Offsets> offsets;
  for (const auto& [axis, positions] : sources) {
    shape.push_back(std::ssize(positions));
    for (int32_t& offset : offsets.emplace_back(positions))
      offset = offset < 0 ? -1 : static_cast<int32_t>(offset * strides[axis]);
  }

  const bool floats = is_float(x.element);
  const bool whole_slices = !recorder.widths_vary(node) && moves_whole_slices(offsets);
  KernelWriter kernel(whole_slices ? "remap slices" : "remap elements", shape, x.element);
  kernel.input("x", x);
  kernel.define("fill", floats ? kernel.real(static_cast<float>(fill)) : kernel.integer(static_cast<int64_t>(fill)));
  kernel.start_per_slice();
  kernel.add("int rest = pixel, start = 0, outside = 0, offset;");
  Offsets table;
  if (const std::optional<int32_t> step = even_step(offsets.back())) {
    kernel.integers({{"first_channel", offsets.back().front()}, {"channel_step", *step}});
    kernel.add(
        "const int4 last = first_channel + min(4 * slice + (int4)(0, 1, 2, 3), (int4)(channels - 1)) * channel_step;");
  } else {
    table = offsets.back();
    table.resize(round_up(std::ssize(table), 4));
    kernel.add("const int4 last = read_offsets(slice);");
  }
  for (auto axis = offsets.rbegin() + 1; axis != offsets.rend(); ++axis) {
    if (*axis == Offsets{0}) continue;
    const std::string length = kernel.integer(std::ssize(*axis));
    if (const std::optional<int32_t> step = even_step(*axis)) {
      const std::string first = kernel.integer(axis->front());
      kernel.add(fmt::format("offset = {} + rest % {} * {};", first, length, kernel.integer(*step)));
    } else {
      kernel.add(fmt::format("offset = element_offsets({} + rest % {});", kernel.integer(std::ssize(table)), length));
      table.insert(table.end(), axis->begin(), axis->end());
    }
    kernel.add(fmt::format("rest /= {};\nstart += max(offset, 0);\noutside |= offset;", length));
  }
  if (!table.empty()) kernel.input("offsets", recorder.table(table));
  kernel.define("fetch(at)", whole_slices
                                 ? "read_x(at.s0 / 4)"
                                 : "(VALUE)(element_x(at.s0), element_x(at.s1), element_x(at.s2), element_x(at.s3))");
  kernel.add(R"(
    const int4 at = start + max(last, (int4)(0));
    store(pixel, slice, select(fetch(at), (VALUE)(fill), WIDENED((last | outside) < 0)));)");
  return kernel;
}

}  // namespace edgewise::gpu_acc
