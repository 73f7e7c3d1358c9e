// What measure.c needs from the model that it measures. `edgewise compile --measure` generates these.
#ifndef EDGEWISE_MICRO_BOARD_MEASURE_H_
#define EDGEWISE_MICRO_BOARD_MEASURE_H_

#include <stdint.h>

/// The size of each input and then of each output, with -1 after either list.
extern const int32_t ew_subject_sizes[];
/// All the inputs' values.
extern const uint8_t ew_subject_values[];

/// Returns the bytes of RAM that the model was given, or prints why it cannot run and exits.
uint32_t ew_subject_start(void);
void* ew_subject_input(int32_t index);
const void* ew_subject_output(int32_t index);
void ew_subject_run(void);
/// Runs it again, calling ew_layer_begins and ew_layer_ends around each layer.
void ew_subject_run_layers(void);

void ew_layer_begins(void);
void ew_layer_ends(void);

#endif  // EDGEWISE_MICRO_BOARD_MEASURE_H_
