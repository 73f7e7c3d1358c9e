// Spots keywords in a stream of samples: a front end makes one row of features from each frame, and a classifier looks
// at the last second of them.
#include <classifier.h>
#include <front_end.h>
#include <string.h>

#include "micro/board/board.h"

enum {
  kFrame = FRONT_END_INPUT0_ELEMENTS,
  kStep = 320,  // 20 ms.
  kRow = FRONT_END_OUTPUT0_BYTES,
  kStepsPerLook = 5,
  kLooksToAgree = 3,
  kConfident = 103,  // 0.9, in the classifier's int8.
  kFirstKeyword = 2
};
static const char* const kLabels[CLASSIFIER_OUTPUT0_ELEMENTS] = {"silence\n", "unknown\n", "yes\n", "no\n"};

// From sound.S.
extern const int16_t sound_start[], sound_end[];

/// On a board, this waits for the microphone's next samples. False at the end of the stream.
static int read_samples(int16_t* samples) {
  static const int16_t* next = sound_start;
  if (sound_end - next < kStep) return 0;
  memcpy(samples, next, kStep * sizeof(*samples));
  next += kStep;
  return 1;
}

/// Says a keyword once, when several looks in a row have been sure of it.
static void consider(const int8_t* scores) {
  static int latest = 0, looks = 0;
  int heard = 0;
  for (int i = kFirstKeyword; i < CLASSIFIER_OUTPUT0_ELEMENTS; ++i) heard = scores[i] >= kConfident ? i : heard;
  looks = heard == latest ? looks + (looks <= kLooksToAgree) : 1;
  latest = heard;
  if (heard >= kFirstKeyword && looks == kLooksToAgree) ew_board_print(kLabels[heard]);
}

int main(void) {
  FRONT_END_DEFINE_ARENA(front_end_arena);
  CLASSIFIER_DEFINE_ARENA(classifier_arena);
  // A run uses up its input, so what the next one needs is kept here.
  static int16_t frame[kFrame];
  static int8_t features[CLASSIFIER_INPUT0_BYTES];
  front_end_reset(front_end_arena);
  classifier_reset(classifier_arena);

  // The first look waits for a whole second of features.
  for (int steps_left = CLASSIFIER_INPUT0_BYTES / kRow; read_samples(frame + kFrame - kStep);) {
    memcpy(front_end_input0(front_end_arena), frame, sizeof(frame));
    memmove(frame, frame + kStep, (kFrame - kStep) * sizeof(*frame));
    front_end_run(front_end_arena);
    memmove(features, features + kRow, sizeof(features) - kRow);
    memcpy(features + sizeof(features) - kRow, front_end_output0(front_end_arena), kRow);
    if (--steps_left > 0) continue;
    steps_left = kStepsPerLook;
    memcpy(classifier_input0(classifier_arena), features, sizeof(features));
    classifier_run(classifier_arena);
    consider(classifier_output0(classifier_arena));
  }
  return 0;
}
