// A format is a function from a block's bytes and an index to that element's value. Each comment lists the block's
// fields in order, with their sizes in bytes. Scales are float16 unless it says otherwise.
#include "ops/ggml_blocks.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "base/float16.h"
#include "ops/checks.h"

namespace edgewise {
namespace {

class GgmlBlock {
 public:
  explicit GgmlBlock(const uint8_t* bytes) : bytes_(bytes) {}

  template <typename T>
  T read(int offset) const {
    T value;
    std::memcpy(&value, bytes_ + offset, sizeof value);
    return value;
  }
  float half(int offset) const { return read<Float16>(offset); }

  /// Code `index` of an array of codes of `bits` bits. The array is cut into runs of `run` bytes. A run's first codes
  /// are the low bits of its bytes, its next codes the next bits of the same bytes, and so on.
  int code(int offset, int bits, int run, int index) const {
    const int per_run = run * 8 / bits;
    const int within = index % per_run;
    return bytes_[offset + index / per_run * run + within % run] >> (within / run * bits) & ((1 << bits) - 1);
  }

 private:
  const uint8_t* bytes_;
};

constexpr float kNonLinearLevels[] = {-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113};

float times(float scale, int steps) { return scale * static_cast<float>(steps); }

// scale 2, codes 16
float q4_0(GgmlBlock b, int i) { return times(b.half(0), b.code(2, 4, 16, i) - 8); }
// scale 2, offset 2, codes 16
float q4_1(GgmlBlock b, int i) { return times(b.half(0), b.code(4, 4, 16, i)) + b.half(2); }
// scale 2, fifth bits 4, codes 16
float q5_0(GgmlBlock b, int i) { return times(b.half(0), b.code(6, 4, 16, i) + 16 * b.code(2, 1, 1, i) - 16); }
// scale 2, offset 2, fifth bits 4, codes 16
float q5_1(GgmlBlock b, int i) { return times(b.half(0), b.code(8, 4, 16, i) + 16 * b.code(4, 1, 1, i)) + b.half(2); }
// scale 2, codes 32
float q8_0(GgmlBlock b, int i) { return times(b.half(0), b.read<int8_t>(2 + i)); }
// scale 2, the values' sum 2, codes 32
float q8_1(GgmlBlock b, int i) { return times(b.half(0), b.read<int8_t>(4 + i)); }

// for each 16 values a scale and a minimum 16, codes 64, the scales' scale 2, the minima's scale 2
float q2_k(GgmlBlock b, int i) {
  const uint8_t both = b.read<uint8_t>(i / 16);
  return times(times(b.half(80), both & 15), b.code(16, 2, 32, i)) - times(b.half(82), both >> 4);
}

// third bits 32, codes 64, for each 16 values a scale's low bits 8 and high bits 4, the scales' scale 2
float q3_k(GgmlBlock b, int i) {
  const int scale = b.code(96, 4, 8, i / 16) + 16 * b.code(104, 2, 4, i / 16) - 32;
  return times(times(b.half(108), scale), b.code(32, 2, 32, i) + 4 * b.code(0, 1, 32, i) - 4);
}

// What Q4_K and Q5_K begin with: the scales' scale 2, the minima's scale 2, then for each 32 values a scale and a
// minimum of 6 bits 12. The first four of each fill the low bits of a byte; the others take its two high bits.
float scaled_less_minimum(GgmlBlock b, int i, int code) {
  const int group = i / 32;
  const auto six_bits = [&](int which) {
    const uint8_t byte = b.read<uint8_t>(4 + 4 * which + group % 4);
    return group < 4 ? byte & 63 : b.code(12, 4, 4, 4 * which + group % 4) + 16 * (byte >> 6);
  };
  return times(times(b.half(0), six_bits(0)), code) - times(b.half(2), six_bits(1));
}
// that beginning 16, codes 128
float q4_k(GgmlBlock b, int i) { return scaled_less_minimum(b, i, b.code(16, 4, 32, i)); }
// that beginning 16, fifth bits 32, codes 128
float q5_k(GgmlBlock b, int i) { return scaled_less_minimum(b, i, b.code(48, 4, 32, i) + 16 * b.code(16, 1, 32, i)); }

// low bits 128, high bits 64, for each 16 values an int8 scale 16, the scales' scale 2
float q6_k(GgmlBlock b, int i) {
  return times(times(b.half(208), b.read<int8_t>(192 + i / 16)), b.code(0, 4, 64, i) + 16 * b.code(128, 2, 32, i) - 32);
}

// a float32 scale 4, codes 256, sums 32
float q8_k(GgmlBlock b, int i) { return times(b.read<float>(0), b.read<int8_t>(4 + i)); }
// scale 2, codes 16
float iq4_nl(GgmlBlock b, int i) { return b.half(0) * kNonLinearLevels[b.code(2, 4, 16, i)]; }

// the scales' scale 2, for each 32 values a scale's high bits 2 and low bits 4, codes 128
float iq4_xs(GgmlBlock b, int i) {
  const int scale = b.code(4, 4, 1, i / 32) + 16 * b.code(2, 2, 1, i / 32) - 32;
  return times(b.half(0), scale) * kNonLinearLevels[b.code(8, 4, 16, i)];
}

// codes 64, scale 2
float tq2_0(GgmlBlock b, int i) { return times(b.half(64), b.code(0, 2, 32, i) - 1); }

// an exponent with a bias of 127 1, 4-bit floats 16
float mxfp4(GgmlBlock b, int i) {
  constexpr float kMagnitudes[] = {0, 0.5F, 1, 1.5F, 2, 3, 4, 6};
  const int code = b.code(1, 4, 16, i);
  return std::ldexp(code > 8 ? -kMagnitudes[code % 8] : kMagnitudes[code % 8], b.read<uint8_t>(0) - 127);
}

struct GgmlFormat {
  std::string_view name;
  int elements;
  int bytes;
  float (*value)(GgmlBlock block, int index);
};

constexpr GgmlFormat kGgmlFormats[] = {
    {"q4_0", 32, 18, q4_0},     {"q4_1", 32, 20, q4_1},       {"q5_0", 32, 22, q5_0},    {"q5_1", 32, 24, q5_1},
    {"q8_0", 32, 34, q8_0},     {"q8_1", 32, 36, q8_1},       {"q2_k", 256, 84, q2_k},   {"q3_k", 256, 110, q3_k},
    {"q4_k", 256, 144, q4_k},   {"q5_k", 256, 176, q5_k},     {"q6_k", 256, 210, q6_k},  {"q8_k", 256, 292, q8_k},
    {"iq4_nl", 32, 18, iq4_nl}, {"iq4_xs", 256, 136, iq4_xs}, {"tq2_0", 256, 66, tq2_0}, {"mxfp4", 32, 17, mxfp4},
};

const GgmlFormat& ggml_format(std::string_view name) {
  const GgmlFormat* found = std::ranges::find(kGgmlFormats, name, &GgmlFormat::name);
  require_supported(found != std::end(kGgmlFormats), "the block format '{}' is not supported", name);
  return *found;
}

}  // namespace

void DequantizeGgml::infer(Inference& inference) const {
  const GgmlFormat& blocks = ggml_format(format);
  const TensorType& input = inference.input(0);
  require_type(input.element == DataType::UInt8, kName, input);
  validate(TensorType{DataType::Float32, shape});
  require(!shape.empty() && shape.back() % blocks.elements == 0, "the rows of {} are not whole blocks of {} values",
          Dims{shape}, blocks.elements);
  require_shape("blocks", input, {product(shape) / blocks.elements * blocks.bytes});
  inference.add_output(shape, DataType::Float32);
}

void DequantizeGgml::run(const Operands& operands) const {
  const GgmlFormat& blocks = ggml_format(format);
  auto* values = operands.output().data<float>();
  for (int64_t offset = 0; offset < operands.input(0).size(); offset += blocks.bytes) {
    const GgmlBlock block(operands.input(0).data<uint8_t>() + offset);
    for (int i = 0; i < blocks.elements; ++i) *values++ = blocks.value(block, i);
  }
}

}  // namespace edgewise
