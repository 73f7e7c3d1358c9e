// The C structures through which TFLite and a delegate talk, declared once for both of Edgewise's roles.
// They follow LiteRT's tflite/core/c/common.h field by field. A function that neither role uses is a plain pointer.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <span>

namespace edgewise::tflite::abi {

enum class Status : int { Ok, Error, DelegateError };
enum class Allocation : int { None, Constant, Arena, ArenaPersistent, Dynamic, PersistentReadOnly, Custom };
enum class Scheme : int { None, Affine, Blockwise };
/// Not the schema's numbers: see `to_abi`.
enum class Type : int {};

/// The `builtin_code` of a node that a delegate runs.
inline constexpr int32_t kDelegateCode = 51;
/// A delegate's flag: its kernels work out their own shapes, so it stays applied when an input is resized.
inline constexpr int64_t kAllowsDynamicTensors = 1;

/// The values follow the length in one block from malloc, which either side may be the one to free.
template <typename T>
struct Array {
  int size;

  std::span<T> values() { return {reinterpret_cast<T*>(this + 1), static_cast<size_t>(size)}; }
  std::span<const T> values() const { return {reinterpret_cast<const T*>(this + 1), static_cast<size_t>(size)}; }
};
using IntArray = Array<int>;

struct Free {
  void operator()(void* block) const { std::free(block); }
};
template <typename T>
using OwnedArray = std::unique_ptr<Array<T>, Free>;

template <typename T = int, typename Range>
OwnedArray<T> make_array(const Range& values) {
  OwnedArray<T> array(static_cast<Array<T>*>(std::malloc(sizeof(Array<T>) + std::size(values) * sizeof(T))));
  if (!array) throw std::bad_alloc();
  array->size = static_cast<int>(std::size(values));
  T* next = array->values().data();
  for (const auto value : values) *next++ = static_cast<T>(value);
  return array;
}

/// Empty for null.
template <typename T>
std::span<const T> values_of(const Array<T>* array) {
  return array != nullptr ? array->values() : std::span<const T>();
}

struct AffineQuantization {
  Array<float>* scales;
  IntArray* zero_points;
  int32_t axis;
};

struct BlockwiseQuantization {
  int32_t scales;  ///< A tensor's index, as is the next.
  int32_t zero_points;
  int32_t block_size;
};

struct SparseLevel {
  int compressed;
  int dense_size;
  IntArray* segments;
  IntArray* indices;
};

struct Sparsity {
  IntArray* traversal_order;
  IntArray* blocked_axes;
  SparseLevel* levels;
  int level_count;
};

struct Context;
struct Delegate;

struct Tensor {
  Type type;
  void* data;
  IntArray* dims;
  float scale;  ///< These two repeat a quantisation that has one scale.
  int32_t zero_point;
  Allocation allocation_type;
  size_t bytes;
  const void* allocation;
  const char* name;
  Delegate* delegate;
  int buffer_handle;
  bool data_is_stale;
  bool is_variable;
  struct {
    Scheme scheme;
    void* parameters;
  } quantization;
  Sparsity* sparsity;
  const IntArray* dims_signature;
};

struct Node {
  IntArray* inputs;
  IntArray* outputs;
  IntArray* intermediates;
  IntArray* temporaries;
  void* user_data;  ///< What the registration's `init` returned.
  void* builtin_data;
  const void* custom_initial_data;
  int custom_initial_data_size;
  Delegate* delegate;
  bool might_have_side_effect;
};

/// It is passed by value, and has grown over the years. So a host reads nothing after `version`, and a delegate
/// passes all of it, with zeros there.
struct Registration {
  void* (*init)(Context*, const char* buffer, size_t length);
  void (*free)(Context*, void* user_data);
  Status (*prepare)(Context*, Node*);
  Status (*invoke)(Context*, Node*);
  const void* profiling_string;
  int32_t builtin_code;
  const char* custom_name;
  int version;
  void* registration_external;
  void* async_kernel;
  uint64_t inplace_operator;
};

/// A partition. It is also the buffer that a delegate's `init` is given.
struct DelegateParams {
  Delegate* delegate;
  IntArray* nodes;
  IntArray* inputs;  ///< In ascending order, constants included.
  IntArray* outputs;
};

struct Context {
  size_t tensors_size;
  Status (*get_execution_plan)(Context*, IntArray** plan);
  Tensor* tensors;
  void* host;
  /// Takes over `dims`.
  Status (*resize_tensor)(Context*, Tensor*, IntArray* dims);
  void (*report_error)(Context*, const char* format, ...);
  Status (*add_tensors)(Context*, int count, int* first);
  Status (*get_node_and_registration)(Context*, int index, Node**, Registration**);
  Status (*replace_nodes)(Context*, Registration, const IntArray* nodes, Delegate*);
  int recommended_num_threads;
  void* (*get_external_context)(Context*, int kind);
  void (*set_external_context)(Context*, int kind, void* external);
  bool allow_fp16;
  void* profiler;
  const void* for_microcontrollers[5];
  /// The result lasts until the next call.
  Status (*preview_partitioning)(Context*, const IntArray* nodes, DelegateParams** partitions, int* count);
  const void* get_tensor;
  const void* get_eval_tensor;
  Status (*get_model_metadata)(const Context*, const char* name, const char** data, size_t* size);
  Status (*acquire_subgraph_context)(Context*, int subgraph, Context**);
  Status (*release_subgraph_context)(Context*, int subgraph);
};

struct Delegate {
  void* data;
  Status (*prepare)(Context*, Delegate*);
  const void* buffer_handle_functions[3];
  int64_t flags;
  void* opaque_delegate_builder;
};

/// A library's two entry points. `report_error` may be null, and so may the delegate that is destroyed.
using CreateDelegate = Delegate*(const char* const* keys, const char* const* values, size_t count,
                                 void (*report_error)(const char*));
using DestroyDelegate = void(Delegate*);

inline constexpr size_t kWord = sizeof(void*);
static_assert(sizeof(Tensor) == (kWord == 8 ? 112 : 64));
static_assert(sizeof(Node) == 10 * kWord);
static_assert(sizeof(Registration) == 10 * kWord + 8);
static_assert(offsetof(Context, replace_nodes) == 8 * kWord && sizeof(Context) == 25 * kWord);

}  // namespace edgewise::tflite::abi
