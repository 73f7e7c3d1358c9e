// Writing one OpenCL kernel.
//
// A kernel is a body, which computes a tile of its output, and an epilogue, through which the body passes each slice by
// calling `store(pixel, slice, value)`. Values are float4, long4 for int64, or else int4. The epilogue drops what lies
// outside the output, so a body need only keep its reads within bounds.
//
// Only structure goes into the text. Sizes, scales and limits are parameters, so that layers share kernels, and nothing
// that a model names ever reaches the compiler. `pixels`, `slices` and `channels` are always there, and describe the
// output.
#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "backends/gpu_acc/device_tensor.h"
#include "backends/gpu_acc/opencl/programs.h"
#include "backends/gpu_acc/opencl/work_groups.h"

namespace edgewise::gpu_acc {

/// The functions that kernels may call.
std::string_view prelude();

/// OpenCL's names for one stored value, and for the four that a kernel computes with.
std::string_view scalar_type(DataType element);
std::string_view value_type(DataType element);

struct TensorArgument {
  DeviceTensor tensor;
  bool as_image = false;
};
struct CacheCapacity {
  size_t cache;
};
using Argument = std::variant<int32_t, float, TensorArgument, CacheCapacity>;

struct Launch {
  std::string label;  ///< For reports.
  KernelSource source;
  std::vector<Argument> arguments;
  Grid grid;
};

/// How many slices one work item computes.
struct Tile {
  int rows = 1;     ///< Pixels.
  int columns = 1;  ///< Slices of each.
};

struct Reading {
  bool as_image = false;
  bool as_half = false;  ///< Gives half4, on a device that has it.
};

class KernelWriter {
 public:
  /// The body stores values of this element. The grid starts as one work item per slice.
  KernelWriter(std::string label, Shape shape, DataType element);
  KernelWriter(std::string label, Shape shape, bool floats)
      : KernelWriter(std::move(label), std::move(shape), floats ? DataType::Float32 : DataType::Int32) {}

  const Shape& shape() const { return shape_; }

  void integers(std::initializer_list<std::pair<std::string_view, int64_t>> named);
  /// These add a parameter and return its name.
  std::string integer(int64_t value);
  std::string real(float value);
  /// How many positions a cache's copy has room for. It is 0 in the launches that warm a kernel up and time it.
  std::string cache_capacity(size_t cache);
  /// Defines `read_NAME(slice number)` and, unless it is an image, `element_NAME(element number)`.
  void input(std::string_view name, const DeviceTensor& tensor, Reading reading = {});
  /// The same under a new name, which it returns.
  std::string input(const DeviceTensor& tensor);
  /// A macro for this kernel alone. VALUE is already the type that the body stores, and WIDENED(x) makes an int4 as
  /// wide.
  void define(std::string_view macro, std::string_view text);

  /// Appends to the body. A line with `$r` or `$c` is repeated for each row or column of the tile.
  void add(std::string_view lines, Tile tile = {});
  /// Starts a body that computes one slice, by declaring `pixel` and `slice`.
  void start_per_slice();

  /// Appends to the epilogue, where `pixel` and `slice` are known too. Returns the name of the new value.
  std::string let(DataType element, std::string_view expression);
  std::string let(bool floats, std::string_view expression) {
    return let(floats ? DataType::Float32 : DataType::Int32, expression);
  }
  /// The same, and makes it the result.
  void then(bool floats, std::string_view expression) { result = let(floats, expression); }

  Launch finish(const DeviceTensor& output) &&;

  Grid grid;
  std::optional<DeviceTensor> target;  ///< Where it stores, if not to a new tensor.
  std::string result = "value";        ///< What the epilogue stores.

 private:
  std::string parameter(std::string_view type, std::string_view name, Argument argument);

  std::string label_;
  Shape shape_;
  std::vector<std::string> declarations_;
  std::vector<std::string> names_;
  std::vector<Argument> arguments_;
  std::string definitions_;
  std::string undefinitions_;
  std::string body_;
  std::string epilogue_;
  int values_ = 0;
};

}  // namespace edgewise::gpu_acc
