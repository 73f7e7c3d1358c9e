/* Edgewise for C99, and for other languages' foreign function interfaces.
 *
 * The ABI is stable: functions and enumerators are only added, and edgewise_tensor only grows at its end.
 * A function that returns a status leaves its result null, and a message for edgewise_last_error(), if it fails. */
#ifndef EDGEWISE_C_API_H
#define EDGEWISE_C_API_H

#include <stddef.h>
#include <stdint.h>

#if !defined(_WIN32)
#define EDGEWISE_C_API __attribute__((visibility("default")))
#elif defined(EDGEWISE_BUILDS_C_API)
#define EDGEWISE_C_API __declspec(dllexport)
#else
#define EDGEWISE_C_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

typedef enum edgewise_status {
  EDGEWISE_OK = 0,
  EDGEWISE_ERROR_FILE = 1,             /* A file cannot be opened or read. */
  EDGEWISE_ERROR_INVALID_MODEL = 2,    /* The model is damaged, or its tensors do not fit together. */
  EDGEWISE_ERROR_UNSUPPORTED = 3,      /* The model needs something that Edgewise lacks, or exceeds a limit. */
  EDGEWISE_ERROR_INVALID_ARGUMENT = 4, /* A wrong name, index, shape or option, or a null pointer. */
  EDGEWISE_ERROR_RUNTIME = 5,          /* A run failed on the values that it met, or memory ran out. */
  EDGEWISE_ERROR_CANCELLED = 6         /* A run was cancelled, or passed its timeout. */
} edgewise_status;

typedef enum edgewise_type {
  EDGEWISE_FLOAT32 = 0,
  EDGEWISE_FLOAT16 = 1,
  EDGEWISE_FLOAT64 = 2,
  EDGEWISE_INT8 = 3,
  EDGEWISE_UINT8 = 4,
  EDGEWISE_INT16 = 5,
  EDGEWISE_UINT16 = 6,
  EDGEWISE_INT32 = 7,
  EDGEWISE_UINT32 = 8,
  EDGEWISE_INT64 = 9,
  EDGEWISE_UINT64 = 10,
  EDGEWISE_BOOL = 11,
  EDGEWISE_COMPLEX64 = 12
} edgewise_type;

/* Immutable: any thread may use one. */
typedef struct edgewise_model edgewise_model;
/* Owns the inputs, the outputs, the working memory and any state. For one thread at a time. */
typedef struct edgewise_session edgewise_session;

/* An input or an output, which the session owns. Values are dense and row-major. */
typedef struct edgewise_tensor {
  const char* name;
  edgewise_type type;
  size_t rank;
  const int64_t* shape;
  void* data; /* Write only to an input's. */
  size_t byte_size;
  /* real = scale * (stored - zero_point). There are no pairs, one, or one per index of quantized_axis. */
  size_t scale_count;
  const float* scales;
  const int32_t* zero_points;
  size_t quantized_axis;
} edgewise_tensor;

/* A session's setting, as text. The keys are the members of SessionOptions in edgewise/session.h, which gives their
 * meanings and defaults.
 *
 *   a number, as for threads       in decimal
 *   a switch, as for exact         0 or 1
 *   a list, as for backends        names with commas between them
 *   npu_option (not npu_options)   KEY=VALUE; may be repeated
 *   carry                          OUTPUT=INPUT; may be repeated */
typedef struct edgewise_option {
  const char* key;
  const char* value;
} edgewise_option;

/* "major.minor.patch" */
EDGEWISE_C_API const char* edgewise_version(void);
/* Names the file, the node and the cause of this thread's last failure. Valid until its next one. */
EDGEWISE_C_API const char* edgewise_last_error(void);
/* For the whole process. edgewise/limits.h has the names. */
EDGEWISE_C_API edgewise_status edgewise_set_limit(const char* name, int64_t value);

/* Maps a .tflite or .onnx file, which must not change while the model or a session of it lives. */
EDGEWISE_C_API edgewise_status edgewise_model_load(const char* path, edgewise_model** model);
/* Copies the bytes. */
EDGEWISE_C_API edgewise_status edgewise_model_from_bytes(const void* bytes, size_t size, edgewise_model** model);
/* Its sessions may outlive it. Null is allowed. */
EDGEWISE_C_API void edgewise_model_free(edgewise_model* model);

EDGEWISE_C_API edgewise_status edgewise_session_create(const edgewise_model* model, const edgewise_option* options,
                                                       size_t option_count, edgewise_session** session);
/* Null is allowed. */
EDGEWISE_C_API void edgewise_session_free(edgewise_session* session);

EDGEWISE_C_API size_t edgewise_session_input_count(const edgewise_session* session);
EDGEWISE_C_API size_t edgewise_session_output_count(const edgewise_session* session);
/* Fill its data in place; the values last from run to run. A free dimension starts as 1.
 * Valid until that input is resized. */
EDGEWISE_C_API edgewise_status edgewise_session_input(edgewise_session* session, size_t index,
                                                      const edgewise_tensor** input);
/* Changes an input's shape and zeroes it. */
EDGEWISE_C_API edgewise_status edgewise_session_resize_input(edgewise_session* session, size_t index,
                                                             const int64_t* shape, size_t rank);
EDGEWISE_C_API edgewise_status edgewise_session_run(edgewise_session* session);
/* Valid until the next run. */
EDGEWISE_C_API edgewise_status edgewise_session_output(edgewise_session* session, size_t index,
                                                       const edgewise_tensor** output);
/* Ends the run in progress, if there is one, before its next kernel. Any thread may call this. */
EDGEWISE_C_API void edgewise_session_cancel(edgewise_session* session);
/* Returns variables and recurrent state to their initial values. */
EDGEWISE_C_API edgewise_status edgewise_session_reset_state(edgewise_session* session);

#ifdef __cplusplus
}
#endif

#endif
