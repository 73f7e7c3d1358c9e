// A bundle's program as data: layers of kernel calls, with typed arguments. c_program.h turns it into C.
#pragma once

#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "aot/memory.h"
#include "micro/kernels/walk.h"
#include "micro/kernels/window.h"
#include "ops/binary.h"
#include "ops/unary.h"

namespace edgewise::aot {

/// A place in one of the schedule's buffers or constants.
struct Address {
  enum class Space { Arena, Weights };

  Space space = Space::Arena;
  size_t index = 0;
  DataType element = DataType::Int8;  ///< What the next two count.
  int64_t offset = 0;
  int64_t step = 0;  ///< From one repetition of a call to the next.

  Address advanced(DataType type, int64_t count) const { return {space, index, type, offset + count, step}; }
  Address stepping(DataType type, int64_t count) const { return {space, index, type, offset, count}; }
};

/// An enumerator or a function, of the kernels or of the C library.
struct Symbol {
  std::string name;
};

/// One element, passed by address.
struct Scalar {
  DataType type;
  std::string bytes;
};

/// Functions of one element and of two, which the bundle defines and a kernel calls.
struct UnaryFunction {
  Unary op;
};
struct BinaryFunction {
  BinaryKind kind;
  bool on_floats;  ///< Otherwise on int32.
};

struct Field;

/// A struct or an array. With a type it is passed by address; without, it is part of the record that holds it.
struct Record {
  std::string_view type;
  std::vector<Field> fields;
};

/// The kernels' own structs are passed to a kernel by address, and are part of a record that holds them.
using Argument = std::variant<std::nullptr_t, bool, int64_t, float, Symbol, Address, Scalar, UnaryFunction,
                              BinaryFunction, ew_factor, ew_format, ew_walk, ew_window, Record>;

struct Field {
  std::string_view name;  ///< Blank in an array.
  Argument value;
};

struct KernelCall {
  std::string_view header;  ///< The kernel's file in micro/kernels; blank for the C library.
  std::string_view kernel;
  std::vector<Argument> arguments;
  int64_t repetitions = 1;
};

struct ScheduledLayer {
  std::string op;
  std::vector<std::string> names;  ///< Of the model's nodes that it stands for.
  std::vector<KernelCall> calls;
};

/// A member of the struct of weights.
struct ConstantArray {
  std::string name;
  DataType type;
  std::string bytes;  ///< Padded to a multiple of 4.
};

struct Schedule {
  std::vector<ScheduledLayer> layers;
  std::vector<KernelCall> reset;  ///< Gives the state its first values.
  std::vector<Buffer> buffers;
  std::vector<ConstantArray> constants;
};

}  // namespace edgewise::aot
