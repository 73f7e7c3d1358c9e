// Convolutions, dense layers and matrix products.
#include <bit>

#include "aot/c_text.h"
#include "aot/schedulers.h"
#include "base/checked.h"
#include "micro/kernels/conv.h"
#include "micro/kernels/dense.h"
#include "micro/kernels/packed_dense.h"
#include "ops/linear.h"

namespace edgewise::aot {
namespace {

/// What the four operators have in common. The weights are [output channels, taps, depth].
struct LinearForm {
  ew_window window;
  int32_t groups = 1;
  bool transposed = false;
  Clamp clamp;
  Rounding rounding;
};

ew_window rows_window(int64_t rows, int64_t depth, int64_t outputs) {
  return window_of({{}, {}}, {rows, 1, 1, depth}, {rows, 1, 1, outputs});
}

class LinearScheduler {
 public:
  LinearScheduler(ScheduleBuilder& builder, const Node& node, const LinearForm& form)
      : builder_(builder),
        node_(node),
        form_(form),
        window_(form.window),
        input_(signed_form(builder.type(node.input(0)))),
        weights_(signed_form(builder.type(node.input(1)))),
        output_(signed_form(builder.type(node.output()))),
        channels_(window_.output_channels),
        taps_(window_.y.size * window_.x.size),
        depth_(window_.input_channels / form.groups),
        filter_step_(taps_ * depth_),
        tap_step_(depth_),
        input_offset_(-input_.quantization.zero_point()) {
    require_supported(!is_real(input_.element) || is_real(weights_.element),
                      "dynamic-range quantisation (quantise the activations too)");
    require_supported(input_.element != DataType::UInt16, "uint16 values");
    if (is_real(input_.element)) return;
    for (int32_t c = 0; c < channels_; ++c) {
      rescales_.push_back(Rescale::of_sums(input_.quantization.scale(), weights_.quantization.scale(c),
                                           output_.quantization.scale(), form.rounding));
      zero_points_.push_back(static_cast<int8_t>(weights_.quantization.zero_point(c)));
    }
  }

  void add() {
    builder_.require_form(node_.input(0), true);
    if (is_quick()) return add_quick();
    builder_.require_form(node_.input(1), true);
    const Address weights = builder_.read_signed(node_.input(1));
    const Sweep sweep{.input_size = static_cast<int64_t>(size_of(input_.element)),
                      .output_size = static_cast<int64_t>(size_of(output_.element))};
    const Address input =
        builder_.read_signed(node_.input(0), form_.transposed ? ScheduleBuilder::kApart : lead_of(window_, sweep));
    const Argument bias = builder_.read_if_given(node_.input(2));
    add_direct(weights, bias, input, builder_.write_signed(node_.output()));
  }

  /// The addresses may step through a batch of matrices.
  void add_direct(Address weights, const Argument& bias, Address input, Address output, int64_t matrices = 1) {
    const Record linear = linear_parameters(weights, bias, std::nullopt);
    if (is_real(input_.element)) {
      return builder_.call("conv_float.h", "ew_conv_f32",
                           {linear, form_.transposed, form_.clamp.min, form_.clamp.max, input, output}, matrices);
    }
    const DataType bias_type = node_.input(2) != kNoTensor ? builder_.type(node_.input(2)).element : DataType::Int64;
    const bool wide = input_.element == DataType::Int16 && bias_type == DataType::Int64;
    const std::string rule = !is_quantized(builder_.type(node_.output())) ? "RAW"
                             : to_even()                                  ? "TO_EVEN"
                             : wide                                       ? "WIDE"
                                                                          : "NARROW";
    const Record form{"ew_integer_layer",
                      {{"input_type", Symbol{type_constant(input_.element)}},
                       {"bias_type", Symbol{type_constant(bias_type)}},
                       {"rule", Symbol{"EW_SUMS_" + rule}},
                       {"transposed", form_.transposed}}};
    const Argument zero_points = is_symmetric() ? Argument(nullptr) : builder_.constant("zero_points", zero_points_);
    builder_.call("conv_integer.h", "ew_conv_integer", {linear, form, zero_points, input, output}, matrices);
  }

 private:
  bool to_even() const { return form_.rounding == Rounding::NearestEven; }
  bool is_symmetric() const { return std::ranges::count(zero_points_, 0) == channels_; }
  bool is_depthwise() const { return form_.groups > 1 && form_.groups == channels_ && depth_ == 1; }

  /// For a layer that suits the dense kernels.
  bool interleaves() const { return builder_.target().isa == Isa::Dsp && taps_ * depth_ % 4 == 0 && channels_ >= 4; }

  bool is_quick() const {
    const Graph& graph = builder_.graph();
    const TensorId bias = node_.input(2);
    return input_.element == DataType::Int8 && output_.element == DataType::Int8 && !form_.transposed &&
           (form_.groups == 1 || is_depthwise()) && is_symmetric() && graph.is_constant(node_.input(1)) &&
           (bias == kNoTensor || (graph.is_constant(bias) && graph.type(bias).element == DataType::Int32));
  }

  void add_quick() {
    const bool dense = !is_depthwise() && ew_suits_dense(&window_) != 0;
    const auto [add_node, add] = dense || is_depthwise() ? std::pair<const Node*, QuickAdd>() : residual();
    const Record linear = packed_linear(dense);
    const bool in_place = builder_.target().isa == Isa::Helium && ew_is_pointwise(&window_) != 0;
    const bool rereads = (is_depthwise() || in_place) && channels_ > EW_BLOCK;
    const int64_t lead = dense ? (channels_ <= EW_BLOCK && window_.batch == 1 ? 0 : ScheduleBuilder::kApart)
                               : lead_of(window_, {.tile = EW_TILE, .rereads = rereads});
    const Address input = builder_.read_signed(node_.input(0), lead);
    if (dense) {
      return builder_.call(interleaves() ? "packed_dense.h" : "dense.h",
                           interleaves() ? "ew_packed_dense_s8" : "ew_dense_s8",
                           {linear, input, builder_.write_signed(node_.output())});
    }
    if (is_depthwise()) {
      return builder_.call("depthwise.h", "ew_depthwise_s8",
                           {linear, input, builder_.write_signed(node_.output()),
                            builder_.scratch(ew_depthwise_scratch_bytes(&window_))});
    }
    Argument sum = nullptr;
    if (add_node != nullptr) {
      builder_.absorb(*add_node);
      const bool other_is_coarse = add.fine == node_.output();
      const Address other = builder_.read_signed(other_is_coarse ? add.coarse : add.fine, 0);
      sum = Record{"ew_residual",
                   {{"kernel", Symbol{"ew_add_s8"}},
                    {"add", add.parameters},
                    {"other", other},
                    {"other_is_coarse", other_is_coarse},
                    {"tile", builder_.scratch(int64_t{EW_TILE} * channels_)}}};
    }
    const Address output = builder_.write_signed((add_node != nullptr ? *add_node : node_).output());
    const int32_t scratch = ew_conv_scratch_bytes(&window_, builder_.target().isa == Isa::Dsp ? 1 : 0);
    builder_.call("conv.h", "ew_conv_s8", {linear, input, output, builder_.scratch(scratch), sum});
  }

  /// The sum that alone reads the result, if its other operand is already there.
  std::pair<const Node*, QuickAdd> residual() {
    const Node* reader = builder_.sole_reader(node_.output());
    const std::optional<QuickAdd> add = reader != nullptr ? QuickAdd::of(builder_, *reader) : std::nullopt;
    if (!add) return {};
    const TensorId other = add->fine == node_.output() ? add->coarse : add->fine;
    if (!builder_.precedes(other, node_)) return {};
    builder_.require_form(other, true);
    return {reader, *add};
  }

  /// Lays the weights out for the quick kernels, and folds the input's zero point into the bias where they allow it.
  Record packed_linear(bool dense) {
    const ConstantValues stored(builder_.graph().tensors[node_.input(1)]);
    const int flip = stored->element() == DataType::UInt8 ? 0x80 : 0;
    const int32_t size = taps_ * depth_;
    filter_step_ = is_depthwise() ? 1 : dense ? size : ew_round_up(size, 4);
    if (is_depthwise()) tap_step_ = channels_;
    const bool interleaved = dense && interleaves();
    std::vector<int32_t> bias(interleaved ? ew_round_up(channels_, 4) : channels_);
    std::vector<int8_t> weights(bias.size() * std::max(size, filter_step_));
    if (node_.input(2) != kNoTensor) {
      std::ranges::copy(ConstantValues(builder_.graph().tensors[node_.input(2)])->values<int32_t>(), bias.begin());
    }
    for (int32_t c = 0; c < channels_; ++c) {
      for (int32_t k = 0; k < size; ++k) {
        const auto weight = static_cast<int8_t>(stored->data<uint8_t>()[c * size + k] ^ flip);
        weights[interleaved ? ew_packed_index(c, k, size) : c * filter_step_ + k * (is_depthwise() ? channels_ : 1)] =
            weight;
        if (!is_depthwise()) bias[c] = ew_wrapping_add(bias[c], weight * input_offset_);
      }
    }
    if (!is_depthwise()) input_offset_ = 0;
    always_per_channel_ = !dense;
    const Address bias_address = builder_.constant("bias", bias);
    return linear_parameters(builder_.constant("weights", weights), bias_address, Symbol{finish()});
  }

  std::string finish() const {
    if (to_even()) return "ew_finish_to_even";
    const auto is_fraction = [](const Rescale& r) {
      return r.multiplier == 0 || ew_is_fraction(r.multiplier, r.shift);
    };
    if (!std::ranges::all_of(rescales_, is_fraction)) return "ew_finish_any";
    const Quantizer quantizer = Quantizer::of(output_, form_.clamp, form_.rounding);
    const ew_format format{EW_INT8, quantizer.zero_point, quantizer.range.min, quantizer.range.max};
    return std::array{"ew_finish_relu", "ew_finish_whole", "ew_finish_part"}[ew_range_of(&format)];
  }

  /// Only the quick kernels have a `finish`.
  Record linear_parameters(Address weights, const Argument& bias, const std::optional<Symbol>& finish) {
    const bool per_channel = weights_.quantization.per_axis() || to_even() || always_per_channel_;
    std::vector<float> factors;
    std::vector<int32_t> multipliers;
    std::vector<int8_t> shifts;
    for (size_t c = 0; is_quantized(output_) && c < (per_channel ? rescales_.size() : 1); ++c) {
      // A factor of nothing becomes the least fraction, which also gives 0 for every 32-bit sum.
      const bool vanishes = rescales_[c].multiplier == 0 && finish.has_value();
      factors.push_back(rescales_[c].factor);
      multipliers.push_back(vanishes ? 1 << 30 : rescales_[c].multiplier);
      shifts.push_back(static_cast<int8_t>(vanishes ? -32 : rescales_[c].shift));
    }
    const Record layer{"ew_layer",
                       {{"window", window_},
                        {"groups", form_.groups},
                        {"filter_step", filter_step_},
                        {"tap_step", tap_step_},
                        {"input_zero_point", input_.quantization.zero_point()},
                        {"input_offset", input_offset_},
                        {"factor_step", per_channel},
                        {"output", format_of(output_, form_.clamp, form_.rounding)}}};
    Record linear{"ew_linear", {{"layer", layer}, {"weights", weights}, {"bias", bias}}};
    if (!factors.empty() && to_even()) {
      std::vector<int32_t> bits;
      for (const float factor : factors) bits.push_back(std::bit_cast<int32_t>(factor));
      linear.fields.push_back({"multipliers", builder_.constant("factors", bits)});
    } else if (!factors.empty()) {
      linear.fields.push_back({"multipliers", builder_.constant("multipliers", multipliers)});
      linear.fields.push_back({"shifts", builder_.constant("shifts", shifts)});
    }
    if (finish) linear.fields.push_back({"finish", *finish});
    return linear;
  }

  ScheduleBuilder& builder_;
  const Node& node_;
  LinearForm form_;
  ew_window window_;
  TensorType input_, weights_, output_;  ///< In their signed forms.
  int32_t channels_, taps_, depth_;
  int32_t filter_step_, tap_step_, input_offset_;
  bool always_per_channel_ = false;  ///< The tiles' quickest path steps through the factors.
  std::vector<Rescale> rescales_;
  std::vector<int8_t> zero_points_;
};

template <typename Convolution>
void schedule_convolution(ScheduleBuilder& builder, const Node& node, const Convolution& op) {
  const ew_window window = window_of(op.window, builder.type(node.input(0)).shape, builder.type(node.output()).shape);
  const bool transposed = std::is_same_v<Convolution, TransposedConv>;
  require_supported(!transposed || (window.y.dilation == 1 && window.x.dilation == 1), "dilation");
  LinearScheduler(builder, node, {window, static_cast<int32_t>(op.groups), transposed, op.clamp, op.rounding}).add();
}

}  // namespace

void schedule_conv(ScheduleBuilder& builder, const Node& node) {
  schedule_convolution(builder, node, *node.op.as<Conv>());
}

void schedule_transposed_conv(ScheduleBuilder& builder, const Node& node) {
  schedule_convolution(builder, node, *node.op.as<TransposedConv>());
}

void schedule_dense(ScheduleBuilder& builder, const Node& node) {
  if (feeds_gates(builder, node)) return;
  const Dense& op = *node.op.as<Dense>();
  const Shape& weights = builder.type(node.input(1)).shape;
  const ew_window window = rows_window(builder.type(node.input(0)).size() / weights[1], weights[1], weights[0]);
  LinearScheduler(builder, node, {.window = window, .clamp = op.clamp, .rounding = op.rounding}).add();
}

void schedule_matmul(ScheduleBuilder& builder, const Node& node) {
  const MatMul& op = *node.op.as<MatMul>();
  const TensorType a = signed_form(builder.type(node.input(0)));
  const TensorType b = signed_form(builder.type(node.input(1)));
  const TensorType output = signed_form(builder.type(node.output()));
  require_supported(b.element == DataType::Float32 || (a.element == DataType::Int8 && b.element == DataType::Int8 &&
                                                       (is_quantized(output) || output.element == DataType::Int32)),
                    "{} times {}", a.element, b.element);
  const int64_t depth = a.shape.back();
  const int64_t columns = output.shape.back();
  const int64_t matrices = b.size() / (depth * columns);
  const int64_t rows = output.size() / columns / matrices;
  const bool same_batch = a.size() == matrices * rows * depth && rows == a.shape[a.rank() - 2];
  require_supported(matrices == 1 || same_batch, "broadcasting between batches of matrices");

  for (const TensorId id : node.inputs) builder.require_form(id, true);
  const Address input = builder.read_signed(node.input(0));
  Address weights = builder.read_signed(node.input(1));
  if (!op.transpose_b) {
    const Address transposed = builder.scratch(static_cast<int64_t>(b.byte_size()));
    schedule_copy(builder, {matrices, columns, depth}, b.element, weights, {depth * columns, 1, columns}, transposed,
                  {depth * columns, depth, 1});
    weights = transposed;
  }
  const Address result = builder.write_signed(node.output());
  const auto each = [&](Address start, DataType element, int64_t size) {
    return matrices > 1 ? start.stepping(element, size) : start;
  };
  LinearScheduler(builder, node, {.window = rows_window(rows, depth, columns), .rounding = op.rounding})
      .add_direct(each(weights, b.element, depth * columns), nullptr, each(input, a.element, rows * depth),
                  each(result, output.element, rows * columns), matrices);
}

}  // namespace edgewise::aot
