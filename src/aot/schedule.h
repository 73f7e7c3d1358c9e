// A bundle's program as data: layers of kernel calls, with typed arguments. c_program.h turns it into C.
#pragma once

#include <optional>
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
  /// What it is to a layer that can run by rows. In a chain, the turn then says where those rows are.
  enum class Part { Whole, Input, Other, Output };

  Space space = Space::Arena;
  size_t index = 0;
  DataType element = DataType::Int8;  ///< What the offset counts.
  int64_t offset = 0;
  Part part = Part::Whole;

  Address advanced(DataType type, int64_t count) const { return {space, index, type, offset + count}; }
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
};

/// What differs from turn to turn, if the layer runs by rows: its window, how many elements of its input it takes, and
/// whether those are the first.
struct TurnWindow {
  ew_window whole;
};
struct TurnCount {
  int64_t whole;
};
struct IsFirstTurn {};

struct Field;

/// A struct or an array. With a type it is passed by address; without, it is part of the record that holds it.
struct Record {
  std::string_view type;
  std::vector<Field> fields;
};

/// The kernels' own structs are passed to a kernel by address, and are part of a record that holds them.
using Argument =
    std::variant<std::nullptr_t, bool, int64_t, float, Symbol, Address, Scalar, UnaryFunction, BinaryFunction,
                 TurnWindow, TurnCount, IsFirstTurn, ew_factor, ew_format, ew_walk, Record>;

struct Field {
  std::string_view name;  ///< Blank in an array.
  Argument value;
};

/// A call of a kernel, or part of the control flow around such calls.
struct Statement {
  enum class Kind {
    Call,
    CheckedCall,  ///< The run fails if the kernel returns 0.
    If,           ///< Takes the address of a bool.
    Else,
    Loop,
    LeaveUnless,  ///< Likewise.
    Chain,        ///< A loop over turns. Takes an array of ew_stage.
    Stage,        ///< What follows is for one stage's turns. Takes its number, and its input's rows.
    End,          ///< Of an If, a Loop, a Chain or a Stage.
  };

  Kind kind = Kind::Call;
  std::string header;  ///< The kernel's file in micro/; blank for the C library.
  std::string_view kernel;
  std::vector<Argument> arguments;
};

/// How a layer can run a band of rows at a time.
struct RowForm {
  ew_axis y;
  size_t input = 0;  ///< Buffers.
  std::optional<size_t> other;
  size_t output = 0;
  bool accumulates = false;  ///< Every row goes into one result.
  int32_t row_pixels = 0;    ///< For a kernel that works in tiles, which wastes what a turn leaves of the last.
  int64_t pixel_work = 0;    ///< Multiply-adds.
};

struct ScheduledLayer {
  std::string op;
  std::vector<std::string> names;  ///< Of the model's nodes that it stands for.
  std::vector<Statement> statements;
  std::optional<RowForm> rows;
  bool continues = false;  ///< Once the buffers are placed, it becomes part of the layer before it.
};

/// A member of the struct of weights.
struct ConstantArray {
  std::string name;
  DataType type;
  std::string bytes;  ///< Padded to a multiple of 4.
};

struct Schedule {
  std::vector<ScheduledLayer> layers;
  std::vector<Statement> reset;  ///< Gives the state its first values.
  std::vector<Buffer> buffers;
  std::vector<ConstantArray> constants;
  /// If a run can fail, the buffer of an int32 that is 0, or 1 more than the layer that did.
  std::optional<size_t> failure;

  /// Makes each layer that `continues` part of the one before it.
  void merge_layers();
};

}  // namespace edgewise::aot
