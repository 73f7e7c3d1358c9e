// TFLite Micro's tensors, statuses and checks, under its own names.
#ifndef EDGEWISE_MICRO_TFLM_TENSOR_H_
#define EDGEWISE_MICRO_TFLM_TENSOR_H_

// Applications count on these coming along.
#include <algorithm>

#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "micro/tflm/platform.h"

enum TfLiteStatus { kTfLiteOk, kTfLiteError, kTfLiteAbort = 15 };

// clang-format off
enum TfLiteType {
  kTfLiteNoType, kTfLiteFloat32, kTfLiteInt32, kTfLiteUInt8, kTfLiteInt64, kTfLiteString, kTfLiteBool, kTfLiteInt16,
  kTfLiteComplex64, kTfLiteInt8, kTfLiteFloat16, kTfLiteFloat64, kTfLiteComplex128, kTfLiteUInt64, kTfLiteResource,
  kTfLiteVariant, kTfLiteUInt32, kTfLiteUInt16, kTfLiteInt4
};
// clang-format on

const char* TfLiteTypeGetName(TfLiteType type);

/// It is allocated with room for `size` items.
struct TfLiteIntArray {
  int size;
  __extension__ int data[];
};

struct TfLiteQuantizationParams {
  float scale;
  int32_t zero_point;
};

union TfLitePtrUnion {
  void* data;
  char* raw;
  const char* raw_const;
  bool* b;
  float* f;
  int8_t* int8;
  uint8_t* uint8;
  int16_t* i16;
  int32_t* i32;
  uint32_t* u32;
  int64_t* i64;
  uint64_t* u64;
};

struct TfLiteEvalTensor {
  TfLitePtrUnion data;
  TfLiteIntArray* dims;
  TfLiteType type;
};

struct TfLiteTensor : TfLiteEvalTensor {
  TfLiteQuantizationParams params;
  size_t bytes;
};

namespace tflite {

template <typename T>
T* GetTensorData(TfLiteEvalTensor* tensor) {
  return tensor != nullptr ? static_cast<T*>(tensor->data.data) : nullptr;
}
template <typename T>
const T* GetTensorData(const TfLiteEvalTensor* tensor) {
  return tensor != nullptr ? static_cast<const T*>(tensor->data.data) : nullptr;
}

inline int ElementCount(const TfLiteIntArray& dims) {
  int count = 1;
  for (int i = 0; i < dims.size; ++i) count *= dims.data[i];
  return count;
}
inline int64_t NumElements(const TfLiteEvalTensor* tensor) { return ElementCount(*tensor->dims); }
inline int NumDimensions(const TfLiteEvalTensor* tensor) { return tensor->dims->size; }
inline int SizeOfDimension(const TfLiteEvalTensor* tensor, int axis) { return tensor->dims->data[axis]; }

}  // namespace tflite

#define TF_LITE_ENSURE_STATUS(call)               \
  do {                                            \
    const TfLiteStatus ew_result = (call);        \
    if (ew_result != kTfLiteOk) return ew_result; \
  } while (false)
#define TF_LITE_ENSURE_OK(context, call) TF_LITE_ENSURE_STATUS(call)
#define TF_LITE_ENSURE_MSG(context, condition, ...) \
  TF_LITE_ENSURE_STATUS((condition) ? kTfLiteOk : (MicroPrintf(__VA_ARGS__), kTfLiteError))
#define TF_LITE_ENSURE(context, condition) \
  TF_LITE_ENSURE_MSG(context, condition, "%s:%d: %s does not hold", __FILE__, __LINE__, #condition)
#define TF_LITE_ENSURE_EQ(context, a, b) TF_LITE_ENSURE(context, (a) == (b))
#define TF_LITE_ENSURE_TYPES_EQ TF_LITE_ENSURE_EQ
#define TF_LITE_KERNEL_LOG(context, ...) MicroPrintf(__VA_ARGS__)

#define TFLITE_CHECK(condition) ((condition) ? (void)0 : abort())
#define TFLITE_CHECK_EQ(a, b) TFLITE_CHECK((a) == (b))
#define TFLITE_CHECK_NE(a, b) TFLITE_CHECK((a) != (b))
#define TFLITE_CHECK_LE(a, b) TFLITE_CHECK((a) <= (b))
#define TFLITE_CHECK_LT(a, b) TFLITE_CHECK((a) < (b))
#define TFLITE_CHECK_GE(a, b) TFLITE_CHECK((a) >= (b))
#define TFLITE_CHECK_GT(a, b) TFLITE_CHECK((a) > (b))
#ifdef NDEBUG
#define TFLITE_DCHECK(condition) ((void)sizeof(condition))
#else
#define TFLITE_DCHECK TFLITE_CHECK
#endif
#define TFLITE_DCHECK_EQ(a, b) TFLITE_DCHECK((a) == (b))
#define TFLITE_DCHECK_NE(a, b) TFLITE_DCHECK((a) != (b))

#endif  // EDGEWISE_MICRO_TFLM_TENSOR_H_
