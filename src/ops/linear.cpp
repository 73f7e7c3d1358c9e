// Conv, TransposedConv and Dense are one computation: a dense layer is a convolution without spatial axes.
#include "ops/linear.h"

#include "base/checked.h"
#include "graph/tracing.h"
#include "ops/checks.h"
#include "ops/dot.h"
#include "ops/elements.h"

namespace edgewise {
namespace {

/// What the three operators' attributes have in common.
struct LinearAttributes {
  std::string_view name;
  std::span<const WindowAxis> window;
  bool transposed;
  int64_t groups;
  Clamp clamp;
  Rounding rounding;
  InputQuantization input_quantization;
};

template <typename Convolution>
LinearAttributes layer_of(const Convolution& op) {
  const bool transposed = std::is_same_v<Convolution, TransposedConv>;
  return {op.kName, op.window, transposed, op.groups, op.clamp, op.rounding, op.input_quantization};
}

LinearAttributes layer_of(const Dense& op) {
  return {op.kName, {}, false, 1, op.clamp, op.rounding, op.input_quantization};
}

ElementType checked_elements(const LinearAttributes& layer, const Inference& inference) {
  const TensorType& input = inference.input(0);
  const TensorType& weights = inference.input(1);
  ElementType output = inference.requested_or(input);
  require_arithmetic(layer.name, input);
  require_arithmetic(layer.name, output.with_shape({}));
  const bool integer_weights = is_8_bit(weights.element) && weights.quantization.axis == 0;
  const DataType bias = inference.has_input(2)   ? inference.input(2).element
                        : is_real(input.element) ? input.element
                                                 : DataType::Int32;
  bool supported = false;
  if (layer.input_quantization != InputQuantization::None) {
    supported = input.element == DataType::Float32 && integer_weights && bias == input.element && output == input;
  } else if (is_real(input.element)) {
    supported = weights.element == input.element && bias == input.element && output == input;
  } else {
    supported = is_integer(input.element) && size_of(input.element) <= 2 && integer_weights &&
                (bias == DataType::Int32 || bias == DataType::Int64) &&
                (!output.quantization.empty() || output.element == DataType::Int32);
  }
  require_supported(supported, "{} does not support {} input with {} weights{}, {} bias and {} output", layer.name,
                    input.element, weights.element,
                    weights.quantization.axis != 0 ? " quantised along an inner axis" : "", bias, output.element);
  return output;
}

/// `shape` is the output's, but for its channels.
void trace_layer(Tracing& tracing, Extents shape) {
  shape.back() = tracing.shape(1).front();
  tracing.add_output(std::move(shape));
}

void infer_layer(const LinearAttributes& layer, Shape shape, Inference& inference) {
  const TensorType& input = inference.input(0);
  const TensorType& weights = inference.input(1);
  require(input.rank() >= 1 && weights.shape.size() == layer.window.size() + 2,
          "the weights {} do not fit the input {}", weights, input);
  const int64_t outputs = weights.shape.front();
  require(layer.groups >= 1 && outputs % layer.groups == 0, "{} output channels cannot form {} groups", outputs,
          layer.groups);
  require(checked_multiply(weights.shape.back(), layer.groups) == input.shape.back(),
          "the input {} has {} channels, but the weights {} expect {}", input, input.shape.back(), weights,
          checked_multiply(weights.shape.back(), layer.groups));
  for (size_t i = 0; i < layer.window.size(); ++i) {
    require(layer.window[i].size == weights.shape[i + 1], "the weights {} do not match a window of size {}", weights,
            layer.window[i].size);
  }
  if (inference.has_input(2)) {
    require(inference.input(2).size() == outputs, "the bias {} does not fit {} output channels", inference.input(2),
            outputs);
  }
  shape.back() = outputs;
  inference.add_output(std::move(shape), checked_elements(layer, inference));
  validate(inference.outputs[0]);
  const TensorType& dense_side = layer.transposed ? input : inference.outputs[0];
  inference.multiply_adds = product(dense_side.shape, 0, dense_side.rank() - 1) * weights.size();
  if (!is_real(weights.element)) {
    inference.scratch_bytes = outputs * (2 * sizeof(int64_t) + sizeof(Rescale)) + input.size() * sizeof(int32_t);
  }
}

/// The loops of a layer. A "pixel" is one position of one image, with all its channels.
class LayerWalk {
 public:
  LayerWalk(const LinearAttributes& layer, const Operands& operands)
      : channels(operands.input(0).shape().back()),
        outputs(operands.output().shape().back()),
        depth(channels / layer.groups),
        groups_(layer.groups),
        taps_(product(operands.input(1).shape(), 1, operands.input(1).rank() - 1)),
        walk_{layer.window, std::span(operands.input(0).shape()).subspan(1, layer.window.size()),
              std::span(operands.output().shape()).subspan(1, layer.window.size()), layer.transposed} {
    pixels = operands.output().size() / outputs;
    image_pixels = product(walk_.output);
    image_size = product(walk_.input) * channels;
  }

  /// Sets each output channel's sum for one pixel, from `product(input offset, weight offset, output channel)`, which
  /// covers `depth` elements.
  template <typename Sum, typename Product>
  void sum(int64_t pixel, Sum* sums, const Product& product) const {
    std::fill_n(sums, outputs, Sum{0});
    if (depth == 0) return;
    const int64_t image_start = pixel / image_pixels * image_size;
    const int64_t group_outputs = outputs / groups_;
    walk_.for_each_tap(pixel % image_pixels, [&](int64_t tap, int64_t input_pixel) {
      for (int64_t group = 0, o = 0; group < groups_; ++group) {
        const int64_t input = image_start + input_pixel * channels + group * depth;
        for (const int64_t end = o + group_outputs; o < end; ++o)
          sums[o] += product(input, (o * taps_ + tap) * depth, o);
      }
    });
  }

  int64_t channels;
  int64_t outputs;
  int64_t depth;         ///< Input channels per group.
  int64_t pixels;        ///< Of the whole output.
  int64_t image_pixels;  ///< Of one output image.
  int64_t image_size;    ///< The elements of one input image.

 private:
  int64_t groups_;
  int64_t taps_;
  WindowWalk walk_;
};

template <typename Real>
void run_floats(const LinearAttributes& layer, const Operands& operands) {
  const LayerWalk walk(layer, operands);
  const Real* input = operands.input(0).data<Real>();
  const Real* weights = operands.input(1).data<Real>();
  const Real* bias = operands.optional_input(2) != nullptr ? operands.input(2).data<Real>() : nullptr;
  for (int64_t pixel = 0; pixel < walk.pixels; ++pixel) {
    Real* sums = operands.output().data<Real>() + pixel * walk.outputs;
    walk.sum(pixel, sums, [&](int64_t x, int64_t w, int64_t) { return dot(input + x, weights + w, walk.depth); });
    for (int64_t o = 0; o < walk.outputs; ++o)
      sums[o] = layer.clamp.apply(bias != nullptr ? sums[o] + bias[o] : sums[o]);
  }
}

/// The layers with 8-bit weights. They first write their input, less its zero point, to `steps_`.
class IntegerLayer {
 public:
  IntegerLayer(const LinearAttributes& layer, const Operands& operands)
      : layer_(layer),
        walk_(layer, operands),
        input_(operands.input(0)),
        weights_(operands.input(1)),
        bias_(operands.optional_input(2)),
        output_(operands.output()),
        sums_(reinterpret_cast<int64_t*>(operands.scratch)),
        biases_(sums_ + walk_.outputs),
        rescales_(reinterpret_cast<Rescale*>(biases_ + walk_.outputs)),
        steps_(reinterpret_cast<int32_t*>(rescales_ + walk_.outputs)) {}

  void run_quantized() {
    prepare_quantized();
    const bool raw = !is_quantized(output_.type());
    const bool wide = !is_8_bit(input_.element()) && (bias_ == nullptr || bias_->element() == DataType::Int64 ||
                                                      layer_.rounding == Rounding::NearestEven);
    const Quantizer quantizer = Quantizer::of(output_.type(), layer_.clamp, layer_.rounding);
    for (int64_t pixel = 0; pixel < walk_.pixels; ++pixel) {
      sum(pixel);
      for (int64_t o = 0; o < walk_.outputs; ++o) {
        const auto total = static_cast<int64_t>(static_cast<uint64_t>(sums_[o]) + biases_[o]);
        const auto narrow = static_cast<int32_t>(total);
        sums_[o] = quantizer.from_steps(raw    ? narrow
                                        : wide ? rescales_[o].apply_wide(total, layer_.rounding)
                                               : rescales_[o].apply(narrow, layer_.rounding));
      }
      save_stored(output_, {pixel * walk_.outputs, walk_.outputs}, sums_);
    }
  }

  void run_dynamic_range() {
    const bool whole = layer_.input_quantization == InputQuantization::AsymmetricTensor;
    const int64_t row_pixels = whole ? walk_.pixels : walk_.image_pixels;
    const size_t row_size = whole ? input_.size() : walk_.image_size;
    float scale = 1;
    for (int64_t pixel = 0; pixel < walk_.pixels; ++pixel) {
      if (pixel % row_pixels == 0) {
        const size_t start = pixel / row_pixels * row_size;
        scale =
            DynamicRange::quantize({input_.data<float>() + start, row_size}, layer_.input_quantization, steps_ + start);
      }
      sum(pixel);
      float* results = output_.data<float>() + pixel * walk_.outputs;
      for (int64_t o = 0; o < walk_.outputs; ++o) {
        const float value = static_cast<float>(sums_[o]) * (scale * weights_.quantization().scale(o));
        results[o] = layer_.clamp.apply(bias_ != nullptr ? value + bias_->data<float>()[o] : value);
      }
    }
  }

 private:
  void prepare_quantized() {
    for_each_chunk(input_.size(), [&](int64_t start, int64_t count) {
      int64_t stored[kChunk];
      load_stored(input_, {start, count}, stored);
      const int32_t zero_point = input_.quantization().zero_point();
      for (int64_t i = 0; i < count; ++i) steps_[start + i] = static_cast<int32_t>(stored[i] - zero_point);
    });
    std::fill_n(biases_, walk_.outputs, 0);
    if (bias_ != nullptr) load_stored(*bias_, {0, walk_.outputs}, biases_);
    for (int64_t o = 0; o < walk_.outputs; ++o) {
      rescales_[o] = Rescale::of_sums(input_.quantization().scale(), weights_.quantization().scale(o),
                                      output_.quantization().scale(), layer_.rounding);
    }
  }

  void sum(int64_t pixel) {
    if (weights_.element() == DataType::Int8) {
      sum<int8_t>(pixel);
    } else {
      sum<uint8_t>(pixel);
    }
  }

  template <typename Weight>
  void sum(int64_t pixel) {
    const Weight* weights = weights_.data<Weight>();
    walk_.sum(pixel, sums_, [&](int64_t x, int64_t w, int64_t output) {
      const int32_t zero_point = weights_.quantization().zero_point(output);
      int64_t total = 0;
      for (int64_t i = 0; i < walk_.depth; ++i) total += steps_[x + i] * (weights[w + i] - zero_point);
      return total;
    });
  }

  const LinearAttributes& layer_;
  LayerWalk walk_;
  const Tensor& input_;
  const Tensor& weights_;
  const Tensor* bias_;
  Tensor& output_;
  int64_t* sums_;
  int64_t* biases_;
  Rescale* rescales_;
  int32_t* steps_;
};

void run_layer(const LinearAttributes& layer, const Operands& operands) {
  if (operands.input(1).element() == DataType::Float32) return run_floats<float>(layer, operands);
  if (operands.input(1).element() == DataType::Float64) return run_floats<double>(layer, operands);
  IntegerLayer integer(layer, operands);
  if (layer.input_quantization == InputQuantization::None) {
    integer.run_quantized();
  } else {
    integer.run_dynamic_range();
  }
}

}  // namespace

void Conv::infer(Inference& inference) const {
  infer_layer(layer_of(*this), windowed_shape(window, inference.input(0).shape), inference);
}

void Conv::trace(Tracing& tracing) const { trace_layer(tracing, windowed_extents(window, tracing.shape(0))); }

void Conv::run(const Operands& operands) const { run_layer(layer_of(*this), operands); }

void TransposedConv::infer(Inference& inference) const {
  infer_layer(layer_of(*this), windowed_shape(window, inference.input(0).shape, /*transposed=*/true), inference);
}

void TransposedConv::trace(Tracing& tracing) const {
  trace_layer(tracing, windowed_extents(window, tracing.shape(0), /*transposed=*/true));
}

void TransposedConv::run(const Operands& operands) const { run_layer(layer_of(*this), operands); }

void Dense::infer(Inference& inference) const { infer_layer(layer_of(*this), inference.input(0).shape, inference); }

void Dense::trace(Tracing& tracing) const { trace_layer(tracing, tracing.shape(0)); }

void Dense::run(const Operands& operands) const { run_layer(layer_of(*this), operands); }

}  // namespace edgewise
