// Convolutions, transposed ones and dense layers. A work item keeps a tile of sums in registers, and for each slice of
// the input multiplies every row's four values by every column's block of weights. It uses no local memory, which on
// Mali is only more global memory.
#include "backends/gpu_acc/kernels/teams.h"
#include "backends/gpu_acc/kernels/weights.h"

namespace edgewise::gpu_acc {
namespace {

enum class Arithmetic : uint8_t {
  Float,
  Half,   ///< Four products at a time are summed in float16, and those sums in float32.
  Steps,  ///< Integers less their zero points.
  Dot,    ///< Signed bytes, four at a time. The bias makes up for the input's zero point.
};
constexpr std::string_view kArithmeticNames[] = {"f32", "f16", "i32", "dot"};

enum class Walk : uint8_t {
  Pointwise,
  Shared,  ///< Pointwise, with so few outputs that a team shares each sum.
  Window,
  Transposed,
};
constexpr std::string_view kWalkNames[] = {"pointwise", "gemv", "conv", "transposed"};

constexpr int64_t kSlicesPerRun = 32;

bool has_zero_points(const LinearView& layer) {
  return std::ranges::any_of(layer.weights.quantization.zero_points, [](int32_t zero) { return zero != 0; });
}

/// Whether a slice of outputs meets inputs of another group than its own. Their weights are zero, but a float kernel
/// must skip them too: zero times NaN or infinity is NaN.
bool must_mask_groups(const LinearView& layer) {
  return layer.has_float_input() && layer.groups > 1 &&
         (layer.depth() % 4 != 0 || layer.outputs() / layer.groups % 4 != 0);
}

Arithmetic arithmetic_for(const Recorder& recorder, const LinearView& layer) {
  if (layer.has_float_input()) {
    const bool halves = recorder.context.fp16 && recorder.traits.half_arithmetic && !must_mask_groups(layer);
    return halves ? Arithmetic::Half : Arithmetic::Float;
  }
  const bool symmetric = layer.weights.element == DataType::Int8 && !has_zero_points(layer);
  // The padding is a byte that holds the zero point, and every tap has to be summed.
  const int32_t zero_point = layer.input.quantization.zero_point();
  const bool can_pad =
      stored_range(layer.input, {}, layer.rounding).clamp(zero_point) == zero_point && !layer.transposed;
  return recorder.traits.dot_products && symmetric && can_pad ? Arithmetic::Dot : Arithmetic::Steps;
}

/// A layer whose size changes between calls keeps one kernel for all but a single row.
Walk walk_for(const Recorder& recorder, const LinearView& layer) {
  if (layer.transposed) return Walk::Transposed;
  if (std::ranges::any_of(layer.window, [](const WindowAxis& axis) { return axis != WindowAxis{}; }))
    return Walk::Window;
  const int64_t pixels = pixels_of(layer.output.shape);
  const bool is_small = recorder.graph.varies(layer.node.output())
                            ? pixels == 1
                            : pixels * slices_of(layer.output.shape) < recorder.traits.busy_items;
  return is_small ? Walk::Shared : Walk::Pointwise;
}

/// 4 x 2 loads 12 slices for 128 multiply-adds, and its 32 sums leave room for them in Mali's 64 registers.
Tile tile_for(const Recorder& recorder, const LinearView& layer, Walk walk) {
  if (walk == Walk::Shared) return {1, 1};
  const int64_t slices = slices_of(layer.output.shape);
  const Tile large{4, layer.groups == 1 && slices > 1 ? 2 : 1};
  const int64_t items = divide_up(pixels_of(layer.output.shape), large.rows) * divide_up(slices, large.columns);
  return items >= recorder.traits.busy_items || recorder.graph.varies(layer.node.output()) ? large : Tile{2, 1};
}

class ConvolutionWriter {
 public:
  ConvolutionWriter(Recorder& recorder, const LinearView& layer, const DeviceTensor& x)
      : recorder_(recorder),
        layer_(layer),
        x_(x),
        arithmetic_(arithmetic_for(recorder, layer)),
        walk_(walk_for(recorder, layer)),
        tile_(tile_for(recorder, layer, walk_)),
        weights_(recorder, layer, arithmetic_ == Arithmetic::Dot),
        kernel_(fmt::format("{} {} {}x{}", kWalkNames[static_cast<int>(walk_)],
                            kArithmeticNames[static_cast<int>(arithmetic_)], tile_.rows, 4 * tile_.columns),
                layer.output.shape, layer.has_float_input()) {}

  KernelWriter write() && {
    define_arithmetic();
    kernel_.integers({{"span", weights_.span}, {"taps", layer_.taps()}});
    kernel_.define("start", layer_.groups == 1
                                ? "0"
                                : fmt::format("element_{}(slice0)", kernel_.input(recorder_.table(weights_.starts))));
    if (walk_ == Walk::Pointwise || walk_ == Walk::Shared) {
      write_pointwise();
    } else {
      write_windowed();
    }
    return std::move(kernel_);
  }

 private:
  void add(std::string_view lines) { kernel_.add(lines, tile_); }

  /// Defines the type FACTOR, and how to read, pad and multiply it.
  void define_arithmetic() {
    const bool halves = arithmetic_ == Arithmetic::Half;
    const bool bytes = arithmetic_ == Arithmetic::Dot;
    kernel_.input("source", x_, bytes ? Reading() : recorder_.repeated_reading(x_, halves));
    kernel_.input("weights", weights_.blocks, {.as_half = halves});
    const int32_t zero_point = layer_.input.quantization.zero_point();
    if (bytes) return define_dot_products(zero_point);
    kernel_.input("bias", bias_of(recorder_, layer_));
    kernel_.define("FACTOR", halves ? "half4" : "VALUE");
    kernel_.define("padding", "(FACTOR)(0)");
    kernel_.define("factor(at)", layer_.has_float_input()
                                     ? "read_source(at)"
                                     : fmt::format("(read_source(at) - {})", kernel_.integer(zero_point)));
    std::string weight = "read_weights(at)";
    const bool is_stored = !is_float(weights_.blocks.element);
    if (is_stored && has_zero_points(layer_)) {
      kernel_.input("zero_points", zero_points_of(recorder_, layer_.weights.quantization, layer_.outputs()));
      weight = "(read_weights(at) - read_zero_points(slice))";
    }
    if (is_stored && layer_.has_float_input()) {
      std::vector<float> scales;
      for (int64_t i = 0; i < layer_.outputs(); ++i) scales.push_back(layer_.weights.quantization.scale(i));
      kernel_.input("scales", recorder_.table(scales));
      weight = fmt::format("{}(convert_float4({}) * read_scales(slice))", halves ? "convert_half4" : "", weight);
    }
    kernel_.define("weight(at, slice)", weight);
    if (must_mask_groups(layer_)) return define_masked_products();
    kernel_.define("accumulate(sum, in, a, b, c, d)",
                   halves ? "sum += convert_float4(in.s0 * a + in.s1 * b + in.s2 * c + in.s3 * d)"
                   : layer_.has_float_input()
                       ? "sum += in.s0 * a; sum += in.s1 * b; sum += in.s2 * c; sum += in.s3 * d"
                       : "sum = mad24(in.s3333, d, mad24(in.s2222, c, mad24(in.s1111, b, mad24(in.s0000, a, sum))))");
  }

  /// A grouped layer's tile has one column. `lag` is how far the input slice `s` begins past each output's own group.
  void define_masked_products() {
    kernel_.integers({{"group_depth", layer_.depth()}, {"group_outputs", layer_.outputs() / layer_.groups}});
    kernel_.define("lag", "(4 * (start + s) - (4 * slice0 + (int4)(0, 1, 2, 3)) / group_outputs * group_depth)");
    kernel_.define("own(in, place)",
                   "select((float4)(0), (float4)(in), as_uint4(lag + place) < (uint4)((uint)group_depth))");
    kernel_.define("accumulate(sum, in, a, b, c, d)",
                   "sum += own(in.s0, 0) * a; sum += own(in.s1, 1) * b; sum += own(in.s2, 2) * c; "
                   "sum += own(in.s3, 3) * d");
  }

  void define_dot_products(int32_t zero_point) {
    const int32_t flip = x_.element == DataType::UInt8 ? 128 : 0;
    std::vector<int32_t> corrections = weight_sums(recorder_, layer_);
    for (int32_t& sum : corrections) sum = static_cast<int32_t>(int64_t{sum} * (flip - zero_point));
    kernel_.input("bias", bias_of(recorder_, layer_, corrections));
    kernel_.define("FACTOR", "char4");
    kernel_.define("padding", fmt::format("(char4)((char){})", kernel_.integer(zero_point - flip)));
    kernel_.define("factor(at)", flip != 0 ? "as_char4(source[at] ^ (uchar4)(128))" : "source[at]");
    kernel_.define("weight(at, slice)", "weights[at]");
    kernel_.define("accumulate(sum, in, a, b, c, d)",
                   "sum += (int4)(arm_dot(in, a), arm_dot(in, b), arm_dot(in, c), arm_dot(in, d))");
  }

  /// Rows and columns past the output's edge repeat the last one.
  void start_tile(int64_t positions, int64_t phases) {
    kernel_.grid = {
        {divide_up(slices_of(layer_.output.shape), tile_.columns), divide_up(positions, tile_.rows), phases}};
    kernel_.integers({{"positions", positions}});
    add(fmt::format("const int first_slice = get_global_id(0) * {}, first = get_global_id(1) * {};", tile_.columns,
                    tile_.rows));
    add(R"(
    if (first_slice >= slices || first >= positions) return;
    const int slice$c = min(first_slice + $c, slices - 1);
    const int position$r = min(first + $r, positions - 1);
    VALUE sum$r_$c = read_bias(slice$c);)");
  }

  /// Adds one tap, given where each row's slices begin. `load` reads the slice `s` of a row.
  void add_tap(std::string_view load) {
    if (walk_ == Walk::Shared) return add_slices("int s = member; s < span; s += team", load);
    if (arithmetic_ != Arithmetic::Float || weights_.span <= kSlicesPerRun)
      return add_slices("int s = 0; s < span; ++s", load);
    // One long float sum would lose a few bits more than other engines do.
    kernel_.define("RUN", std::to_string(kSlicesPerRun));
    add("for (int run = 0; run < span; run += RUN) {\nconst VALUE earlier$r_$c = sum$r_$c;\nsum$r_$c = (VALUE)(0);");
    add_slices("int s = run; s < min(span, run + RUN); ++s", load);
    add("sum$r_$c += earlier$r_$c;\n}");
  }

  void add_slices(std::string_view loop, std::string_view load) {
    add(fmt::format(R"(
        const int block$c = (slice$c * taps + tap) * span;
        for ({}) {{
          const FACTOR in$r = {};
          const int w$c = (block$c + s) * 4;
          const FACTOR a$c = weight(w$c, slice$c), b$c = weight(w$c + 1, slice$c);
          const FACTOR c$c = weight(w$c + 2, slice$c), d$c = weight(w$c + 3, slice$c);
          accumulate(sum$r_$c, in$r, a$c, b$c, c$c, d$c);
        }})",
                    loop, load));
  }

  void write_pointwise() {
    const int64_t pixels = pixels_of(layer_.output.shape);
    kernel_.integers({{"in_slices", x_.slices()}});
    if (walk_ == Walk::Shared) {
      form_teams(kernel_, recorder_.traits, pixels * slices_of(layer_.output.shape), weights_.span);
      add("const int position0 = job / slices, slice0 = job - position0 * slices;\nVALUE sum0_0 = (VALUE)(0);");
    } else {
      start_tile(pixels, 1);
    }
    add("const int tap = 0;\nconst int at$r = position$r * in_slices + start;");
    add_tap("factor(at$r + s)");
    if (walk_ == Walk::Pointwise) return add("store(first + $r, first_slice + $c, sum$r_$c);");
    combine(kernel_, "sum0_0", "plus");
    add("if (member == 0 && !spare) store(position0, slice0, sum0_0 + read_bias(slice0));");
  }

  /// A transposed convolution is computed one phase of its stride at a time, since those pixels use the same taps.
  void write_windowed() {
    const bool transposed = walk_ == Walk::Transposed;
    const Shape& shape = layer_.output.shape;
    const int64_t phases_y = transposed ? std::min(layer_.window[0].stride, shape[1]) : 1;
    const int64_t phases_x = transposed ? std::min(layer_.window[1].stride, shape[2]) : 1;
    const int64_t rows = divide_up(shape[1], phases_y);
    const int64_t columns = divide_up(shape[2], phases_x);
    add_window(kernel_, layer_.window, x_);
    kernel_.integers({{"rows", rows}, {"columns", columns}});
    start_tile(shape[0] * rows * columns, phases_y * phases_x);
    add(R"(
    const int line$r = position$r / columns, image$r = line$r / rows;
    const int row$r = line$r - image$r * rows, column$r = position$r - line$r * columns;)");
    if (transposed) {
      kernel_.integers({{"phases_x", phases_x}, {"out_height", shape[1]}, {"out_width", shape[2]}});
      add("const int phase_y = (int)get_global_id(2) / phases_x, phase_x = (int)get_global_id(2) % phases_x;");
    }
    add(R"(
    for (int ky = 0; ky < size_y; ++ky) {
      for (int kx = 0; kx < size_x; ++kx) {
        const int tap = ky * size_x + kx, dy = ky * dilation_y - pad_y, dx = kx * dilation_x - pad_x;)");
    add(transposed ? R"(
        if ((phase_y - dy) % stride_y != 0 || (phase_x - dx) % stride_x != 0) continue;
        const int y$r = row$r + (phase_y - dy) / stride_y, x$r = column$r + (phase_x - dx) / stride_x;)"
                   : "const int y$r = row$r * stride_y + dy, x$r = column$r * stride_x + dx;");
    add(R"(
        const bool inside$r = (uint)y$r < (uint)height && (uint)x$r < (uint)width;
        const int at$r = inside$r ? ((image$r * height + y$r) * width + x$r) * in_slices + start : 0;)");
    add_tap("inside$r ? factor(at$r + s) : padding");
    add("}\n}");
    add(transposed ? R"(
    const int out_y$r = row$r * stride_y + phase_y, out_x$r = column$r * stride_x + phase_x;
    const bool exists$r = first + $r < positions && out_y$r < out_height && out_x$r < out_width;
    if (exists$r) store((image$r * out_height + out_y$r) * out_width + out_x$r, first_slice + $c, sum$r_$c);)"
                   : "store(first + $r, first_slice + $c, sum$r_$c);");
  }

  Recorder& recorder_;
  const LinearView& layer_;
  const DeviceTensor& x_;
  Arithmetic arithmetic_;
  Walk walk_;
  Tile tile_;
  WeightBlocks weights_;
  KernelWriter kernel_;
};

}  // namespace

KernelWriter convolution(Recorder& recorder, const LinearView& layer, const DeviceTensor& x) {
  return ConvolutionWriter(recorder, layer, x).write();
}

}  // namespace edgewise::gpu_acc
