#include "backends/gpu_acc/kernel_writer.h"

namespace edgewise::gpu_acc {

std::string_view prelude() {
  return R"(
#ifdef cl_khr_fp16
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#endif
#ifdef cl_arm_integer_dot_product_int8
#pragma OPENCL EXTENSION cl_arm_integer_dot_product_int8 : enable
#endif

// Which of a slice's four places hold channels.
static int4 live(int slice, int channels) { return (int4)(0, 1, 2, 3) < (int4)(channels - 4 * slice); }

// Unlike min, max and clamp, these keep NaN.
static float4 smaller(float4 a, float4 b) { return select(b, a, (a < b) | (a != a)); }
static float4 larger(float4 a, float4 b) { return select(b, a, (a > b) | (a != a)); }
static float4 limited(float4 x, float low, float high) {
  const float4 raised = select(x, (float4)(low), x < (float4)(low));
  return select(raised, (float4)(high), raised > (float4)(high));
}

static float4 rounded_to_half(float4 x) {
  ushort4 bits;
  vstore_half4(x, 0, (__private half*)&bits);
  return vload_half4(0, (__private const half*)&bits);
}

// A whole number as an integer, large enough to saturate any 8-bit result. NaN gives 0.
static int4 whole(float4 x) { return convert_int4(select(limited(x, -1e6f, 1e6f), (float4)(0), x != x)); }

// From steps to a stored value; the limits are in steps.
static int4 stored(int4 steps, int low, int high, int zero_point) {
  return min(max(steps, (int4)(low)), (int4)(high)) + zero_point;
}

// ew_rescale of micro/fixed_point.h, without 64-bit integers.
static int4 rescale(int4 x, int4 multiplier, int4 shift) {
  const int4 left = max(shift, (int4)(0)), right = left - shift;
  const int4 shifted = x << left;
  const int4 raised = select(shifted, (x >> 31) ^ INT_MAX, (shifted >> left) != x);
  const uint4 low = as_uint4(raised) * as_uint4(multiplier);
  const int4 product = (mul_hi(raised, multiplier) << 1) + as_int4(((low >> 30) + 1u) >> 1);
  const int4 mask = ~((int4)(-1) << right), down = product >> right;
  return select(down, down + 1, (product & mask) > (mask >> 1) - (product >> 31));
}
)";
}

}  // namespace edgewise::gpu_acc
