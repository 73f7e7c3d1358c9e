// Reading a .tflite file in place. Every read is checked: one that leaves the file gives 0, and records a failure.
#ifndef EDGEWISE_MICRO_INTERPRETER_READER_H_
#define EDGEWISE_MICRO_INTERPRETER_READER_H_

#include "micro/interpreter/interpreter.h"

#ifdef __cplusplus
extern "C" {
#endif

enum { EW_MAX_RANK = 6, EW_MAX_BYTES = 1 << 28 };

/// Positions count bytes from the file's start. A table at 0 is absent, and has only defaults.
typedef struct {
  uint32_t start;
  int32_t count;
} ew_vector;

typedef struct {
  const uint8_t* data;
  uint32_t size;
  ew_status status;  ///< The first failure.
  const char* reason;
  ew_vector codes, buffers;
  ew_vector tensors, inputs, outputs, operators;  ///< Of the main graph.
} ew_reader;

/// The slots of the table Operator.
enum {
  EW_OPERATOR_INPUTS = 1,
  EW_OPERATOR_OUTPUTS,
  EW_OPERATOR_OPTIONS_TAG,
  EW_OPERATOR_OPTIONS,
  EW_OPERATOR_INTERMEDIATES = 8
};

/// A place in the arena or, with EW_IN_MODEL, in the file.
typedef uint32_t ew_ref;
#define EW_IN_MODEL 0x80000000U
#define EW_NOWHERE 0xFFFFFFFFU

typedef struct {
  ew_tensor tensor;  ///< Without its data. The scale and the zero point are the first.
  int32_t index;     ///< -1 for an omitted one.
  int32_t elements, element_size;
  ew_ref place;  ///< Set by the reader only for a constant.
  ew_vector shape, scales, zero_points;
  int32_t scale_axis;
  int32_t is_variable;
} ew_operand;

/// Records a failure unless the condition holds. True while there has been none.
int ew_check(ew_reader* reader, int condition, ew_status status, const char* reason);

void ew_open(ew_reader* reader, const ew_model* model);

/// An unsigned field of 1 or 4 bytes.
uint32_t ew_field(ew_reader* reader, uint32_t table, int32_t slot, uint32_t size, uint32_t otherwise);
uint32_t ew_table_field(ew_reader* reader, uint32_t table, int32_t slot);
ew_vector ew_vector_field(ew_reader* reader, uint32_t table, int32_t slot, uint32_t item_size);
/// Of a vector of 4-byte items.
int32_t ew_item(ew_reader* reader, ew_vector vector, int32_t index);
uint32_t ew_table_item(ew_reader* reader, ew_vector vector, int32_t index);
float ew_float_of(uint32_t bits);

/// The schema's BuiltinOperator.
int32_t ew_operator_code(ew_reader* reader, uint32_t op);
/// After a failure, the operand is still safe to compute with: its lengths are positive.
void ew_read_operand(ew_reader* reader, int32_t index, ew_operand* operand);
/// Only the scale and the zero point of a tensor that stands for an int8 value inside an operator.
ew_tensor ew_read_intermediate(ew_reader* reader, int32_t index);

#ifdef __cplusplus
}
#endif

#endif  // EDGEWISE_MICRO_INTERPRETER_READER_H_
