/* Reads a stroke as a digit, with the model in examples/digits.
 *
 *     cc read_digit.c $(pkg-config --cflags --libs edgewise) -o read_digit
 *     ./read_digit examples/digits/digits_int8.tflite */

#include <edgewise/c_api.h>
#include <stdio.h>
#include <string.h>

enum { kSide = 28, kBlack = -128, kWhite = 127 };

static void draw_stroke(int8_t* pixels) {
  memset(pixels, kBlack, kSide * kSide);
  for (int row = 5; row < 23; ++row) memset(&pixels[row * kSide + 13], kWhite, 2);
}

static size_t highest(const int8_t* scores, size_t count) {
  size_t best = 0;
  for (size_t i = 1; i < count; ++i) {
    if (scores[i] > scores[best]) best = i;
  }
  return best;
}

/* Returns a message if it fails. */
static const char* read_digit(edgewise_session* session) {
  const edgewise_tensor* image;
  if (edgewise_session_input(session, 0, &image) != EDGEWISE_OK) return edgewise_last_error();
  if (image->type != EDGEWISE_INT8 || image->byte_size != kSide * kSide) return "the model does not take a digit";
  draw_stroke(image->data);

  const edgewise_tensor* scores;
  if (edgewise_session_run(session) != EDGEWISE_OK) return edgewise_last_error();
  if (edgewise_session_output(session, 0, &scores) != EDGEWISE_OK) return edgewise_last_error();
  printf("That is a %zu.\n", highest(scores->data, scores->byte_size));
  return NULL;
}

int main(int argc, char** argv) {
  if (argc != 2) {
    fputs("Usage: read_digit MODEL\n", stderr);
    return 2;
  }
  const edgewise_option options[] = {{"threads", "2"}, {"timeout_seconds", "10"}};
  edgewise_model* model = NULL;
  edgewise_session* session = NULL;
  const int ready = edgewise_model_load(argv[1], &model) == EDGEWISE_OK &&
                    edgewise_session_create(model, options, 2, &session) == EDGEWISE_OK;
  const char* failure = ready ? read_digit(session) : edgewise_last_error();
  if (failure != NULL) fprintf(stderr, "%s\n", failure);
  edgewise_session_free(session);
  edgewise_model_free(model);
  return failure != NULL;
}
