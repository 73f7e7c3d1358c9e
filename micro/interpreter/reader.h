// Reading a .tflite file in place. Every read is checked: one that leaves the file gives 0, and records a failure.
#ifndef EDGEWISE_MICRO_INTERPRETER_READER_H_
#define EDGEWISE_MICRO_INTERPRETER_READER_H_

#include "micro/interpreter/interpreter.h"

#ifdef __cplusplus
extern "C" {
#endif

enum { EW_MAX_RANK = 6, EW_MAX_BYTES = 1 << 28 };
/// From the schema: two types that no kernel meets, and the code of all custom operators.
enum { EW_RESOURCE = 13, EW_INT4 = 17, EW_CUSTOM = 32 };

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
  ew_vector codes, buffers, graphs;
  ew_vector offsets;      ///< An offline memory plan's, for each tensor. -1 leaves one to the planner.
  ew_vector compression;  ///< For each graph, its tensors that are indices into tables.
  int32_t graph;          ///< The one being read, which has these:
  ew_vector tensors, inputs, outputs, operators;
} ew_reader;

/// The slots of the table Operator.
enum {
  EW_OPERATOR_INPUTS = 1,
  EW_OPERATOR_OUTPUTS,
  EW_OPERATOR_OPTIONS_TAG,
  EW_OPERATOR_OPTIONS,
  EW_OPERATOR_CUSTOM_OPTIONS,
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
  ew_ref place;     ///< Set by the reader only for a constant that can be read as it lies.
  ew_vector codes;  ///< The bytes of one that cannot. Int4 values count as such, and have the type int8.
  uint32_t coding;  ///< Its entry in `compression`; 0 for int4.
  ew_vector shape, scales, zero_points;
  int32_t scale_axis;
  int32_t is_variable;
} ew_operand;

/// Records a failure unless the condition holds. True while there has been none.
int ew_check(ew_reader* reader, int condition, ew_status status, const char* reason);

/// At the main graph.
void ew_open(ew_reader* reader, const ew_model* model);
void ew_enter_graph(ew_reader* reader, int32_t graph);
/// Finds the offline plan and the compressed tensors.
void ew_read_metadata(ew_reader* reader);

/// Of 1, 2 or 4 bytes.
uint32_t ew_number_at(ew_reader* reader, uint32_t position, uint32_t size);
/// An unsigned field of 1 or 4 bytes.
uint32_t ew_field(ew_reader* reader, uint32_t table, int32_t slot, uint32_t size, uint32_t otherwise);
uint32_t ew_table_field(ew_reader* reader, uint32_t table, int32_t slot);
ew_vector ew_vector_field(ew_reader* reader, uint32_t table, int32_t slot, uint32_t item_size);
/// Of a vector of 4-byte items.
int32_t ew_item(ew_reader* reader, ew_vector vector, int32_t index);
uint32_t ew_table_item(ew_reader* reader, ew_vector vector, int32_t index);
float ew_float_of(uint32_t bits);

/// The bytes of one of the model's buffers.
ew_vector ew_buffer_at(ew_reader* reader, int32_t index);
int ew_text_is(const ew_reader* reader, ew_vector bytes, const char* text, size_t length);

/// The schema's BuiltinOperator, and for EW_CUSTOM the name.
int32_t ew_operator_code(ew_reader* reader, uint32_t op, ew_vector* name);
/// After a failure, the operand is still safe to compute with: its lengths are positive.
void ew_read_operand(ew_reader* reader, int32_t index, ew_operand* operand);
/// Only the scale and the zero point of a tensor that stands for an int8 value inside an operator.
ew_tensor ew_read_intermediate(ew_reader* reader, int32_t index);

#ifdef __cplusplus
}
#endif

#endif  // EDGEWISE_MICRO_INTERPRETER_READER_H_
