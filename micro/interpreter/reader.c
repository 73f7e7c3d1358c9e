#include "micro/interpreter/reader.h"

#define EW_NO_HELIUM 1
#include "micro/kernels/common.h"

// The slots of the schema's tables.
enum { kModelVersion, kModelCodes, kModelGraphs, kModelBuffers = 4, kModelMetadata = 6 };
enum { kMetadataName, kMetadataBuffer };
enum { kGraphTensors, kGraphInputs, kGraphOutputs, kGraphOperators };
enum { kCodeAsByte, kCodeName, kCodeAsWord = 3 };
enum { kBufferData, kBufferOffset, kBufferSize };
enum { kTensorShape, kTensorType, kTensorBuffer, kTensorQuantization = 4, kTensorIsVariable, kTensorSparsity };
enum { kQuantizationScales = 2, kQuantizationZeroPoints, kQuantizationDetails, kQuantizationAxis = 6 };

int ew_check(ew_reader* reader, int condition, ew_status status, const char* reason) {
  if (!condition && reader->status == EW_OK) {
    reader->status = status;
    reader->reason = reason;
  }
  return reader->status == EW_OK;
}

static uint32_t damaged(ew_reader* reader) {
  ew_check(reader, 0, EW_INVALID_MODEL, "the file is damaged or cut short");
  return 0;
}

uint32_t ew_number_at(ew_reader* reader, uint32_t position, uint32_t size) {
  if (position > reader->size || size > reader->size - position) return damaged(reader);
  const uint8_t* bytes = reader->data + position;
  return size == 4 ? ew_load_word(bytes) : size == 2 ? (uint32_t)(bytes[0] | bytes[1] << 8) : bytes[0];
}

static uint32_t follow(ew_reader* reader, uint32_t position) {
  return position == 0 ? 0 : position + ew_number_at(reader, position, 4);
}

static uint32_t find_field(ew_reader* reader, uint32_t table, int32_t slot) {
  if (table == 0) return 0;
  const uint32_t layout = table - ew_number_at(reader, table, 4), entry = 4 + 2 * (uint32_t)slot;
  const uint32_t offset = entry < ew_number_at(reader, layout, 2) ? ew_number_at(reader, layout + entry, 2) : 0;
  return offset == 0 ? 0 : table + offset;
}

uint32_t ew_field(ew_reader* reader, uint32_t table, int32_t slot, uint32_t size, uint32_t otherwise) {
  const uint32_t position = find_field(reader, table, slot);
  return position == 0 ? otherwise : ew_number_at(reader, position, size);
}

uint32_t ew_table_field(ew_reader* reader, uint32_t table, int32_t slot) {
  return follow(reader, find_field(reader, table, slot));
}

ew_vector ew_vector_field(ew_reader* reader, uint32_t table, int32_t slot, uint32_t item_size) {
  const uint32_t position = ew_table_field(reader, table, slot);
  const uint32_t count = position == 0 ? 0 : ew_number_at(reader, position, 4);
  ew_vector vector = {position + 4, (int32_t)count};
  if (count > 0 && count > (reader->size - vector.start) / item_size) vector.count = (int32_t)damaged(reader);
  return vector;
}

int32_t ew_item(ew_reader* reader, ew_vector vector, int32_t index) {
  if (index < 0 || index >= vector.count) return (int32_t)damaged(reader);
  return (int32_t)ew_load_word(reader->data + vector.start + 4 * (size_t)index);
}

uint32_t ew_table_item(ew_reader* reader, ew_vector vector, int32_t index) {
  if (index < 0 || index >= vector.count) return damaged(reader);
  return follow(reader, vector.start + 4 * (uint32_t)index);
}

float ew_float_of(uint32_t bits) {
  float value;
  EW_MOVE(&value, &bits, sizeof(value));
  return value;
}

void ew_open(ew_reader* reader, const ew_model* model) {
  memset(reader, 0, sizeof(*reader));
  reader->data = (const uint8_t*)model->data;
  const int is_tflite =
      model->data != NULL && model->size >= 8 && ew_load_word(reader->data + 4) == ew_load_word("TFL3");
  if (!ew_check(reader, is_tflite && model->size < EW_IN_MODEL, EW_INVALID_MODEL, "this is no .tflite file")) return;
  reader->size = (uint32_t)model->size;
  ew_check(reader, (uintptr_t)model->data % 4 == 0, EW_MISALIGNED, "the model is not aligned to 4 bytes");
  const uint32_t root = ew_number_at(reader, 0, 4);
  ew_check(reader, ew_field(reader, root, kModelVersion, 4, 0) == 3, EW_UNSUPPORTED, "the schema's version is not 3");
  reader->codes = ew_vector_field(reader, root, kModelCodes, 4);
  reader->buffers = ew_vector_field(reader, root, kModelBuffers, 4);
  reader->graphs = ew_vector_field(reader, root, kModelGraphs, 4);
  ew_enter_graph(reader, 0);
}

void ew_enter_graph(ew_reader* reader, int32_t graph) {
  const uint32_t table = ew_table_item(reader, reader->graphs, graph);
  reader->graph = graph;
  reader->tensors = ew_vector_field(reader, table, kGraphTensors, 4);
  reader->inputs = ew_vector_field(reader, table, kGraphInputs, 4);
  reader->outputs = ew_vector_field(reader, table, kGraphOutputs, 4);
  reader->operators = ew_vector_field(reader, table, kGraphOperators, 4);
}

ew_vector ew_buffer_at(ew_reader* reader, int32_t index) {
  const uint32_t buffer = index == 0 ? 0 : ew_table_item(reader, reader->buffers, index);
  ew_vector data = ew_vector_field(reader, buffer, kBufferData, 1);
  // Some converters put the values after the FlatBuffer. An offset of 1 is their placeholder.
  const uint32_t offset = ew_field(reader, buffer, kBufferOffset, 4, 0);
  if (offset > 1) {
    const uint32_t size = ew_field(reader, buffer, kBufferSize, 4, 0);
    data.start = offset;
    data.count = (int32_t)(offset < reader->size && size <= reader->size - offset ? size : damaged(reader));
  }
  return data;
}

int ew_text_is(const ew_reader* reader, ew_vector bytes, const char* text, size_t length) {
  return (size_t)bytes.count == length && (length == 0 || memcmp(reader->data + bytes.start, text, length) == 0);
}

void ew_read_metadata(ew_reader* reader) {
  static const char kPlan[] = "OfflineMemoryAllocation", kCompression[] = "COMPRESSION_METADATA";
  enum { kPlanHeaderWords = 3, kCompressionVersion = 0, kCompressionGraphs };
  const ew_vector entries = ew_vector_field(reader, ew_number_at(reader, 0, 4), kModelMetadata, 4);
  for (int32_t i = 0; i < entries.count; ++i) {
    const uint32_t entry = ew_table_item(reader, entries, i);
    const ew_vector name = ew_vector_field(reader, entry, kMetadataName, 1);
    const int is_plan = ew_text_is(reader, name, kPlan, sizeof(kPlan) - 1);
    if (!is_plan && !ew_text_is(reader, name, kCompression, sizeof(kCompression) - 1)) continue;
    const ew_vector data = ew_buffer_at(reader, (int32_t)ew_field(reader, entry, kMetadataBuffer, 4, 0));
    if (is_plan) {
      reader->offsets.start = data.start + 4 * kPlanHeaderWords;
      reader->offsets.count = ew_max(data.count / 4 - kPlanHeaderWords, 0);
      ew_check(reader, reader->offsets.count >= reader->tensors.count, EW_INVALID_MODEL,
               "its memory plan is too short");
    } else {
      const uint32_t root = follow(reader, data.count > 0 ? data.start : 0);
      ew_check(reader, ew_field(reader, root, kCompressionVersion, 4, 1) == 1, EW_UNSUPPORTED, "its compression");
      reader->compression = ew_vector_field(reader, root, kCompressionGraphs, 4);
    }
  }
}

int32_t ew_operator_code(ew_reader* reader, uint32_t op, ew_vector* name) {
  const uint32_t code = ew_table_item(reader, reader->codes, (int32_t)ew_field(reader, op, 0, 4, 0));
  *name = ew_vector_field(reader, code, kCodeName, 1);
  // Old files have only the byte. New ones have both, with the byte stuck at 127.
  return ew_max((int8_t)ew_field(reader, code, kCodeAsByte, 1, 0), (int32_t)ew_field(reader, code, kCodeAsWord, 4, 0));
}

static void read_shape(ew_reader* reader, uint32_t table, ew_operand* operand) {
  ew_tensor* tensor = &operand->tensor;
  operand->shape = ew_vector_field(reader, table, kTensorShape, 4);
  if (!ew_check(reader, operand->shape.count <= EW_MAX_RANK, EW_UNSUPPORTED, "a tensor has over 6 dimensions")) return;
  tensor->rank = operand->shape.count;
  for (int32_t i = 0; i < tensor->rank; ++i) {
    const int32_t length = ew_item(reader, operand->shape, i);
    const int fits = length > 0 && length <= EW_MAX_BYTES / operand->element_size / operand->elements;
    if (!ew_check(reader, fits, EW_UNSUPPORTED, "a tensor is empty, or larger than 256 MiB")) return;
    tensor->shape[i] = length;
    operand->elements *= length;
  }
}

static void read_quantization(ew_reader* reader, uint32_t table, ew_operand* operand) {
  ew_tensor* tensor = &operand->tensor;
  ew_check(reader, ew_field(reader, table, kQuantizationDetails, 1, 0) == 0, EW_UNSUPPORTED, "block quantisation");
  operand->scales = ew_vector_field(reader, table, kQuantizationScales, 4);
  operand->zero_points = ew_vector_field(reader, table, kQuantizationZeroPoints, 8);
  operand->scale_axis = (int32_t)ew_field(reader, table, kQuantizationAxis, 4, 0);
  if (operand->scales.count == 0 || tensor->type == EW_FLOAT32 || tensor->type == EW_BOOL) return;
  tensor->scale = ew_float_of((uint32_t)ew_item(reader, operand->scales, 0));
  const int32_t zero_point = operand->zero_points.count > 0 ? ew_item(reader, operand->zero_points, 0) : 0;
  const int32_t least = tensor->type == EW_UINT8 ? 0 : tensor->type == EW_INT8 ? INT8_MIN : INT16_MIN;
  const int fits =
      operand->element_size > 2 || (zero_point >= least && zero_point < least + (1 << 8 * operand->element_size));
  if (ew_check(reader, fits, EW_INVALID_MODEL, "a zero point is outside its type")) tensor->zero_point = zero_point;
}

/// A tensor's entry in the list of compressed ones, or 0.
static uint32_t find_coding(ew_reader* reader, int32_t tensor) {
  if (reader->graph >= reader->compression.count) return 0;
  const ew_vector entries = ew_vector_field(reader, ew_table_item(reader, reader->compression, reader->graph), 0, 4);
  for (int32_t i = 0; i < entries.count; ++i) {
    const uint32_t entry = ew_table_item(reader, entries, i);
    if ((int32_t)ew_field(reader, entry, 0, 4, 0) == tensor) return entry;
  }
  return 0;
}

void ew_read_operand(ew_reader* reader, int32_t index, ew_operand* operand) {
  memset(operand, 0, sizeof(*operand));
  ew_tensor* tensor = &operand->tensor;
  for (int32_t i = 0; i < EW_MAX_RANK; ++i) tensor->shape[i] = 1;
  operand->index = index;
  operand->elements = operand->element_size = 1;
  operand->place = EW_NOWHERE;
  if (index == -1) return;

  const uint32_t table = ew_table_item(reader, reader->tensors, index);
  const int32_t type = (int32_t)ew_field(reader, table, kTensorType, 1, 0);
  tensor->type = type == EW_INT4 ? (int32_t)EW_INT8 : type;
  if (type == EW_RESOURCE) return;
  operand->element_size = ew_max(ew_size_of(tensor->type), 1);
  ew_check(reader, ew_size_of(tensor->type) > 0, EW_UNSUPPORTED, "a tensor's type, such as float16 or string");
  ew_check(reader, ew_table_field(reader, table, kTensorSparsity) == 0, EW_UNSUPPORTED, "a tensor is sparse");
  read_shape(reader, table, operand);
  tensor->bytes = (uint32_t)(operand->elements * operand->element_size);
  read_quantization(reader, ew_table_field(reader, table, kTensorQuantization), operand);
  operand->is_variable = (int32_t)ew_field(reader, table, kTensorIsVariable, 1, 0);

  const ew_vector data = ew_buffer_at(reader, (int32_t)ew_field(reader, table, kTensorBuffer, 4, 0));
  ew_check(reader, data.count > 0 || type != EW_INT4, EW_UNSUPPORTED, "computed int4 values");
  if (data.count == 0 || operand->is_variable) return;
  operand->coding = find_coding(reader, index);
  if (operand->coding != 0 || type == EW_INT4) {
    operand->codes = data;
    return;
  }
  ew_check(reader, (uint32_t)data.count >= tensor->bytes, EW_INVALID_MODEL, "a constant is smaller than its shape");
  ew_check(reader, data.start % (uint32_t)ew_min(operand->element_size, 4) == 0, EW_MISALIGNED,
           "a constant is misaligned");
  if (reader->status == EW_OK) operand->place = EW_IN_MODEL | data.start;
}

ew_tensor ew_read_intermediate(ew_reader* reader, int32_t index) {
  ew_operand operand;
  ew_read_operand(reader, -1, &operand);
  operand.tensor.type = EW_INT8;
  const uint32_t table = ew_table_item(reader, reader->tensors, index);
  read_quantization(reader, ew_table_field(reader, table, kTensorQuantization), &operand);
  return operand.tensor;
}
