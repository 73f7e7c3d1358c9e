// Convolutions, dense layers and matrix products.
#include <bit>

#include "aot/c_text.h"
#include "aot/schedulers.h"
#include "base/checked.h"
#include "micro/kernels/conv.h"
#include "micro/kernels/dense.h"
#include "micro/kernels/depthwise_3x3.h"
#include "micro/kernels/matmul.h"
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
    Address input =
        builder_.read_signed(node_.input(0), form_.transposed ? ScheduleBuilder::kApart : lead_of(window_, sweep));
    const Record linear = linear_parameters(weights, builder_.read_if_given(node_.input(2)), std::nullopt);
    Address output = builder_.write_signed(node_.output());
    allow_rows(false, input, output);
    if (is_real(input_.element)) {
      return builder_.call("conv_float.h", "ew_conv_f32",
                           {linear, form_.transposed, form_.clamp.min, form_.clamp.max, input, output});
    }
    builder_.call("conv_integer.h", "ew_conv_integer", {linear, integer_form(), zero_points(), input, output});
  }

  /// For a MatMul, whose window has one matrix's rows as its batch.
  void add_product(const ew_matmul& matmul) {
    for (const TensorId id : node_.inputs) builder_.require_form(id, true);
    const Record parameters{"ew_matmul",
                            {{"a_line", matmul.a_line},
                             {"a_step", matmul.a_step},
                             {"b_line", matmul.b_line},
                             {"b_step", matmul.b_step},
                             {"b_type", Symbol{type_constant(weights_.element)}},
                             {"b_zero_point", weights_.quantization.zero_point()},
                             {"matrices", matmul.matrices}}};
    const Address a = builder_.read_signed(node_.input(0));
    const Address b = builder_.read_signed(node_.input(1));
    const Address output = builder_.write_signed(node_.output());
    if (is_real(input_.element)) {
      return builder_.call("matmul.h", "ew_matmul_f32",
                           {parameters, linear_parameters(nullptr, nullptr, std::nullopt), -INFINITY, INFINITY, a, b,
                            output, builder_.scratch(ew_matmul_f32_scratch_bytes(&matmul, &window_))});
    }
    const bool shares_zero_point = std::ranges::count(zero_points_, zero_points_[0]) == channels_;
    if (input_.element != DataType::Int8 || weights_.element != DataType::Int8 || output_.element != DataType::Int8 ||
        !shares_zero_point) {
      return builder_.call("matmul.h", "ew_matmul_integer",
                           {parameters, linear_parameters(nullptr, nullptr, std::nullopt), integer_form(),
                            shares_zero_point ? nullptr : zero_points(), a, b, output});
    }
    filter_step_ = ew_round_up(depth_, 4);
    always_per_channel_ = true;
    builder_.call("matmul.h", "ew_matmul_s8",
                  {parameters, linear_parameters(nullptr, nullptr, Symbol{finish()}), a, b, output,
                   builder_.scratch(ew_matmul_s8_scratch_bytes(&window_))});
  }

 private:
  Record integer_form() const {
    const DataType bias_type = node_.input(2) != kNoTensor ? builder_.type(node_.input(2)).element : DataType::Int64;
    const bool wide = input_.element == DataType::Int16 && bias_type == DataType::Int64;
    const std::string rule = !is_quantized(builder_.type(node_.output())) ? "RAW"
                             : to_even()                                  ? "TO_EVEN"
                             : wide                                       ? "WIDE"
                                                                          : "NARROW";
    return {"ew_integer_layer",
            {{"input_type", Symbol{type_constant(input_.element)}},
             {"bias_type", Symbol{type_constant(bias_type)}},
             {"rule", Symbol{"EW_SUMS_" + rule}},
             {"transposed", form_.transposed}}};
  }

  Argument zero_points() { return is_symmetric() ? Argument(nullptr) : builder_.constant("zero_points", zero_points_); }

  void allow_rows(bool in_tiles, Address& input, Address& output, Address* other = nullptr) {
    if (window_.batch > 1 || form_.transposed || !builder_.graph().is_constant(node_.input(1)) ||
        (node_.input(2) != kNoTensor && !builder_.graph().is_constant(node_.input(2)))) {
      return;
    }
    const RowForm rows{.y = window_.y,
                       .row_pixels = in_tiles ? window_.x.output : 0,
                       .pixel_work = int64_t{taps_} * depth_ * channels_};
    builder_.allow_rows(rows, input, output, other);
  }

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
    if (is_depthwise() && add_depthwise_3x3()) return;
    const bool dense = !is_depthwise() && ew_suits_dense(&window_) != 0;
    const auto [pair_node, pair] = dense || is_depthwise() ? std::pair<const Node*, QuickPair>() : residual();
    const Record linear = packed_linear(dense);
    const bool in_place = builder_.target().isa == Isa::Helium && ew_is_pointwise(&window_) != 0;
    const bool rereads = (is_depthwise() || in_place) && channels_ > EW_BLOCK;
    const int64_t lead = dense ? (channels_ <= EW_BLOCK && window_.batch == 1 ? 0 : ScheduleBuilder::kApart)
                               : lead_of(window_, {.tile = EW_TILE, .rereads = rereads});
    Address input = builder_.read_signed(node_.input(0), lead);
    if (dense) {
      return builder_.call(interleaves() ? "packed_dense.h" : "dense.h",
                           interleaves() ? "ew_packed_dense_s8" : "ew_dense_s8",
                           {linear, input, builder_.write_signed(node_.output())});
    }
    if (is_depthwise()) {
      Address output = builder_.write_signed(node_.output());
      allow_rows(false, input, output);
      return builder_.call("depthwise.h", "ew_depthwise_s8",
                           {linear, input, output, builder_.scratch(ew_depthwise_scratch_bytes(&window_))});
    }
    const bool other_is_first = pair.second == node_.output();
    Address other;
    if (pair_node != nullptr) {
      builder_.absorb(*pair_node);
      other = builder_.read_signed(other_is_first ? pair.first : pair.second, 0);
    }
    Address output = builder_.write_signed((pair_node != nullptr ? *pair_node : node_).output());
    allow_rows(true, input, output, pair_node != nullptr ? &other : nullptr);
    Argument sum = nullptr;
    if (pair_node != nullptr) {
      sum = Record{"ew_residual",
                   {{"kernel", Symbol{std::string(pair.kernel)}},
                    {"parameters", pair.parameters},
                    {"other", other},
                    {"other_is_first", other_is_first},
                    {"tile", builder_.scratch(int64_t{EW_TILE} * channels_)}}};
    }
    const int32_t scratch = ew_conv_scratch_bytes(&window_, builder_.target().widens ? 1 : 0);
    builder_.call("conv.h", "ew_conv_s8", {linear, input, output, builder_.scratch(scratch), sum});
  }

  /// False if the layer does not suit that kernel.
  bool add_depthwise_3x3() {
    const ConstantValues stored(builder_.graph().tensors[node_.input(1)]);
    if (builder_.target().isa == Isa::Dsp || window_.y.size != 3 || window_.x.size != 3 || channels_ % 4 != 0 ||
        !takes_fractions() || stored->element() != DataType::Int8 ||
        std::ranges::count(stored->values<int8_t>(), INT8_MIN) > 0) {
      return false;
    }
    std::vector<int32_t> bias = stored_bias(channels_);
    std::vector<ew_depthwise_block> blocks((channels_ + EW_PACKED_CHANNELS - 1) / EW_PACKED_CHANNELS);
    for (int32_t c = 0; c < channels_; ++c) {
      ew_depthwise_block& block = blocks[c / EW_PACKED_CHANNELS];
      const int32_t lane = c % EW_PACKED_CHANNELS;
      for (int32_t tap = 0; tap < taps_; ++tap) {
        block.weights[tap][lane] = stored->data<int8_t>()[c * taps_ + tap];
        bias[c] = ew_wrapping_add(bias[c], block.weights[tap][lane] * input_offset_);
      }
      const ew_factor factor = fraction_of(rescales_[c]);
      block.bias[ew_packed_place(lane)] = bias[c];
      block.multipliers[ew_packed_place(lane)] = factor.multiplier;
      block.shifts[ew_packed_place(lane)] = static_cast<int8_t>(factor.shift);
    }
    Address input = builder_.read_signed(node_.input(0), lead_of(window_, {}));
    Address output = builder_.write_signed(node_.output());
    allow_rows(false, input, output);
    const std::string_view bytes(reinterpret_cast<const char*>(blocks.data()), blocks.size() * sizeof(blocks[0]));
    const std::vector<int8_t> padding(channels_, static_cast<int8_t>(input_.quantization.zero_point()));
    builder_.call(
        "depthwise_3x3.h", "ew_depthwise_3x3_s8",
        {layer_parameters(true), Symbol{range() == EW_RANGE_RELU ? "ew_depthwise_pixel_relu" : "ew_depthwise_pixel"},
         builder_.constant("blocks", DataType::Int32, bytes), builder_.constant("padding", padding), input, output});
    return true;
  }

  /// The sum or product that alone reads the result, if its other operand is already there.
  std::pair<const Node*, QuickPair> residual() {
    const Node* reader = builder_.sole_reader(node_.output());
    const std::optional<QuickPair> pair = reader != nullptr ? QuickPair::of(builder_, *reader) : std::nullopt;
    if (!pair || pair->broadcasts) return {};
    const TensorId other = pair->second == node_.output() ? pair->first : pair->second;
    if (!builder_.precedes(other, node_)) return {};
    builder_.require_form(other, true);
    return {reader, *pair};
  }

  /// Filled up with zeros.
  std::vector<int32_t> stored_bias(int32_t count) const {
    std::vector<int32_t> bias(count);
    if (node_.input(2) != kNoTensor)
      std::ranges::copy(ConstantValues(builder_.graph().tensors[node_.input(2)])->values<int32_t>(), bias.begin());
    return bias;
  }

  /// Lays the weights out for the quick kernels, and folds the input's zero point into the bias where they allow it.
  Record packed_linear(bool dense) {
    const ConstantValues stored(builder_.graph().tensors[node_.input(1)]);
    const int flip = stored->element() == DataType::UInt8 ? 0x80 : 0;
    const int32_t size = taps_ * depth_;
    filter_step_ = is_depthwise() ? 1 : dense ? size : ew_round_up(size, 4);
    if (is_depthwise()) tap_step_ = channels_;
    const bool interleaved = dense && interleaves();
    std::vector<int32_t> bias = stored_bias(interleaved ? ew_round_up(channels_, 4) : channels_);
    std::vector<int8_t> weights(bias.size() * std::max(size, filter_step_));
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

  bool takes_fractions() const {
    return !to_even() && std::ranges::all_of(rescales_, [](const Rescale& r) {
      return r.multiplier == 0 || ew_is_fraction(r.multiplier, r.shift);
    });
  }

  /// A factor of nothing becomes the least fraction, which also gives 0 for every 32-bit sum.
  static ew_factor fraction_of(const Rescale& rescale) {
    return rescale.multiplier == 0 ? ew_factor{1 << 30, -32} : factor_of(rescale);
  }

  int range() const {
    const ew_format format = format_of(output_, form_.clamp, form_.rounding);
    return ew_range_of(&format);
  }

  std::string finish() const {
    if (!takes_fractions()) return to_even() ? "ew_finish_to_even" : "ew_finish_any";
    return std::array{"ew_finish_relu", "ew_finish_whole", "ew_finish_part"}[range()];
  }

  Record layer_parameters(bool per_channel) const {
    return {"ew_layer",
            {{"window", TurnWindow{window_}},
             {"groups", form_.groups},
             {"filter_step", filter_step_},
             {"tap_step", tap_step_},
             {"input_zero_point", input_.quantization.zero_point()},
             {"input_offset", input_offset_},
             {"factor_step", per_channel},
             {"output", format_of(output_, form_.clamp, form_.rounding)}}};
  }

  /// Only the quick kernels have a `finish`.
  Record linear_parameters(const Argument& weights, const Argument& bias, const std::optional<Symbol>& finish) {
    const bool per_channel = weights_.quantization.per_axis() || to_even() || always_per_channel_;
    std::vector<float> factors;
    std::vector<int32_t> multipliers;
    std::vector<int8_t> shifts;
    for (size_t c = 0; is_quantized(output_) && c < (per_channel ? rescales_.size() : 1); ++c) {
      const ew_factor factor = finish ? fraction_of(rescales_[c]) : factor_of(rescales_[c]);
      factors.push_back(rescales_[c].factor);
      multipliers.push_back(factor.multiplier);
      shifts.push_back(static_cast<int8_t>(factor.shift));
    }
    Record linear{"ew_linear", {{"layer", layer_parameters(per_channel)}, {"weights", weights}, {"bias", bias}}};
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
  const TensorType& a = builder.type(node.input(0));
  const TensorType& b = builder.type(node.input(1));
  const TensorType& output = builder.type(node.output());
  require_supported(b.element == DataType::Float32 || (std::max(size_of(a.element), size_of(b.element)) <= 2 &&
                                                       (is_quantized(output) || output.element == DataType::Int32)),
                    "{} times {}", a.element, b.element);
  const auto depth = static_cast<int32_t>(a.shape.back());
  const auto columns = static_cast<int32_t>(output.shape.back());
  // With one B, all of A's matrices are rows of one.
  const bool shares_b = b.size() == int64_t{depth} * columns;
  const Shape batch(output.shape.begin(), shares_b ? output.shape.begin() : output.shape.end() - 2);
  const ew_walk matrices =
      walk_of(batch, broadcast_strides(a.shape, output.rank()), broadcast_strides(b.shape, output.rank()));
  const int64_t rows = shares_b ? output.size() / columns : output.shape[output.rank() - 2];
  LinearScheduler(builder, node, {.window = rows_window(rows, depth, columns), .rounding = op.rounding})
      .add_product({depth, 1, op.transpose_b ? depth : 1, op.transpose_b ? 1 : columns, 0, 0, matrices});
}

}  // namespace edgewise::aot
