// The parameters of layers that multiply by weights. A dense layer is a convolution of 1x1 images.
#ifndef EDGEWISE_MICRO_KERNELS_LINEAR_H_
#define EDGEWISE_MICRO_KERNELS_LINEAR_H_

#include "micro/kernels/window.h"

typedef struct {
  ew_window window;
  int32_t groups;
  /// A weight is at `output channel * filter_step + tap * tap_step + input channel of the group`.
  /// Any gap between filters holds zeros.
  int32_t filter_step, tap_step;
  int32_t input_zero_point;
  /// Added to each input: the zero point's negative, or 0 where that is folded into the bias.
  int32_t input_offset;
  int32_t factor_step;  ///< 1 if each output channel has its own factor, else 0.
  ew_format output;
} ew_layer;

typedef struct ew_linear ew_linear;

/// The quick int8 kernels work on tiles of 4 pixels by up to 32 output channels.
enum { EW_TILE = 4, EW_BLOCK = 32 };

/// Where a tile's sums lie: each instruction set has its quickest order.
#ifdef EW_HELIUM
#define EW_SUM(pixel, channel) ((pixel)*EW_BLOCK + (channel))
#else
#define EW_SUM(pixel, channel) ((channel)*EW_TILE + (pixel))
#endif

typedef struct {
  int32_t sums[EW_TILE * EW_BLOCK];
  int32_t first_channel, channels, pixels;
} ew_tile;

/// Turns a tile's sums into int8. `output` is the first pixel's first channel of the tile.
typedef void ew_finish(const ew_linear* linear, const ew_tile* tile, int8_t* output);

struct ew_linear {
  const ew_layer* layer;
  const void* weights;
  const void* bias;  ///< May be null.
  /// A Q31 multiplier and a shift, or the bits of a float where rounding is to even.
  const int32_t* multipliers;
  const int8_t* shifts;
  ew_finish* finish;  ///< For the quick int8 kernels.
};

/// One tap of a depthwise window, as offsets from the window's first input and from the first weight.
typedef struct {
  int32_t input, weight;
} ew_tap;

/// One pixel of a depthwise layer. Assembly reads the fields in this order.
typedef struct {
  const int8_t* input;
  const int8_t* weights;
  const int32_t* bias;
  int32_t* sums;  ///< At this pixel.
  const ew_tap* taps;
  int32_t tap_count;
  int32_t channels;
  int32_t input_offset;
} ew_depthwise_job;

/// The bias of a block of channels.
EW_INLINE const int32_t* ew_block_bias(const ew_linear* linear, int32_t first_channel) {
  static const int32_t kNoBias[EW_BLOCK] = {0};
  return linear->bias != NULL ? (const int32_t*)linear->bias + first_channel : kNoBias;
}

EW_INLINE int32_t ew_patch_size(const ew_window* window) {
  return window->y.size * window->x.size * window->input_channels;
}

/// Whether each patch is one input pixel, as it lies.
EW_INLINE int ew_is_pointwise(const ew_window* window) {
  const ew_axis *y = &window->y, *x = &window->x;
  return y->size == 1 && x->size == 1 && y->padding == 0 && x->padding == 0 && (y->output - 1) * y->stride < y->input &&
         (x->output - 1) * x->stride < x->input;
}

/// The scratch of ew_conv_s8: a tile's patches, and for the DSP extension or long products those widened.
EW_INLINE int32_t ew_conv_scratch_bytes(const ew_window* window, int widens) {
  const int32_t copies = !widens ? 1 : ew_is_pointwise(window) ? 2 : 3;
  return copies * EW_TILE * ew_round_up(ew_patch_size(window), 4);
}

/// The scratch of ew_depthwise_s8: a list of taps for each pixel of a tile.
EW_INLINE int32_t ew_depthwise_scratch_bytes(const ew_window* window) {
  return EW_TILE * window->y.size * window->x.size * (int32_t)sizeof(ew_tap);
}

#endif  // EDGEWISE_MICRO_KERNELS_LINEAR_H_
