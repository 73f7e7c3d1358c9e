// TFLite's sigmoid and tanh on int16. Freestanding C99.
#ifndef EDGEWISE_MICRO_LOGISTIC_TABLE_H_
#define EDGEWISE_MICRO_LOGISTIC_TABLE_H_

#include <stdint.h>

/// Sigmoid, or tanh(x) as 2 * sigmoid(2 * x) - 1, to Q0.15. `x * multiplier >> shift` is in steps of 1 / 12288.
static inline int32_t ew_logistic_by_table(int32_t x, int32_t multiplier, int shift, int is_tanh) {
  // 65536 / (1 + exp(-i / 24)), each entry nudged to lessen the error of interpolation. These are TFLite's values.
  static const uint16_t kLogistic[256] = {
      32768, 33451, 34133, 34813, 35493, 36169, 36843, 37513, 38180, 38841, 39498, 40149, 40794, 41432, 42064, 42688,
      43304, 43912, 44511, 45102, 45683, 46255, 46817, 47369, 47911, 48443, 48964, 49475, 49975, 50464, 50942, 51409,
      51865, 52311, 52745, 53169, 53581, 53983, 54374, 54755, 55125, 55485, 55834, 56174, 56503, 56823, 57133, 57433,
      57724, 58007, 58280, 58544, 58800, 59048, 59288, 59519, 59743, 59959, 60168, 60370, 60565, 60753, 60935, 61110,
      61279, 61441, 61599, 61750, 61896, 62036, 62172, 62302, 62428, 62549, 62666, 62778, 62886, 62990, 63090, 63186,
      63279, 63368, 63454, 63536, 63615, 63691, 63765, 63835, 63903, 63968, 64030, 64090, 64148, 64204, 64257, 64308,
      64357, 64405, 64450, 64494, 64536, 64576, 64614, 64652, 64687, 64721, 64754, 64786, 64816, 64845, 64873, 64900,
      64926, 64950, 64974, 64997, 65019, 65039, 65060, 65079, 65097, 65115, 65132, 65149, 65164, 65179, 65194, 65208,
      65221, 65234, 65246, 65258, 65269, 65280, 65291, 65301, 65310, 65319, 65328, 65337, 65345, 65352, 65360, 65367,
      65374, 65381, 65387, 65393, 65399, 65404, 65410, 65415, 65420, 65425, 65429, 65433, 65438, 65442, 65445, 65449,
      65453, 65456, 65459, 65462, 65465, 65468, 65471, 65474, 65476, 65479, 65481, 65483, 65485, 65488, 65489, 65491,
      65493, 65495, 65497, 65498, 65500, 65501, 65503, 65504, 65505, 65507, 65508, 65509, 65510, 65511, 65512, 65513,
      65514, 65515, 65516, 65517, 65517, 65518, 65519, 65520, 65520, 65521, 65522, 65522, 65523, 65523, 65524, 65524,
      65525, 65525, 65526, 65526, 65526, 65527, 65527, 65528, 65528, 65528, 65529, 65529, 65529, 65529, 65530, 65530,
      65530, 65530, 65531, 65531, 65531, 65531, 65531, 65532, 65532, 65532, 65532, 65532, 65532, 65533, 65533, 65533,
      65533, 65533, 65533, 65533, 65533, 65534, 65534, 65534, 65534, 65534, 65534, 65534, 65534, 65534, 65534, 65535};
  const int64_t steps = ((int64_t)x * multiplier + ((int64_t)1 << shift >> 1)) >> shift;
  const int64_t size = steps < 0 ? -steps : steps;
  const int bits = is_tanh ? 8 : 9;
  int32_t upper = (is_tanh ? 0xffff : 0xfffe) << bits;
  if (size < 255 << bits) {
    const uint16_t* pair = kLogistic + ((int32_t)size >> bits);
    upper = (pair[0] << bits) + ((int32_t)size & ((1 << bits) - 1)) * (pair[1] - pair[0]);
  }
  const int32_t value = steps >= 0 ? upper : (65536 << bits) - upper - 1;
  return is_tanh ? (value - (32768 << 8) + 128) >> 8 : (value + 512) >> 10;
}

/// Whether a scale is 2^exponent, for an exponent from -30 to 0, as closely as TFLite asks.
static inline int ew_is_power_of_two(float scale, int exponent) {
  const float ratio = scale * (float)((int32_t)1 << -exponent);
  return ratio > 0.999307F && ratio < 1.000693F;
}

/// The multiplier, of about 15 bits, and the shift for inputs of this scale.
static inline int32_t ew_to_logistic_steps(float scale, int is_tanh, int* shift) {
  *shift = 0;
  if (ew_is_power_of_two(scale, -12)) return 3;
  if (is_tanh && ew_is_power_of_two(scale, -11)) return 6;
  double multiplier = (double)scale * 12288;
  for (; multiplier <= 32767 / 2.0 && *shift <= 30; ++*shift) multiplier *= 2;
  return multiplier < INT32_MAX ? (int32_t)multiplier : INT32_MAX;
}

#endif  // EDGEWISE_MICRO_LOGISTIC_TABLE_H_
