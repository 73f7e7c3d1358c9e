// The Fourier transform of real int16 or int32 samples, with the very roundings of TFLite Micro's.
//
// The n pairs of samples are taken as complex numbers, and transformed in stages of radix 4, 2, 3 and 5, each of which
// first divides by its radix. A last stage splits that spectrum into the real signal's. Values wrap.
#ifndef EDGEWISE_MICRO_KERNELS_FIXED_FOURIER_H_
#define EDGEWISE_MICRO_KERNELS_FIXED_FOURIER_H_

#include <math.h>

#include "micro/kernels/common.h"

enum { EW_MOST_PAIRS = 1 << 16 };

/// Of the outermost stage, for n pairs. 0 if there is none.
EW_INLINE int32_t ew_radix_of(int32_t n) {
  return n % 4 == 0 ? 4 : n % 2 == 0 ? 2 : n % 3 == 0 ? 3 : n % 5 == 0 ? 5 : 0;
}

EW_INLINE int ew_has_fixed_fourier(int32_t length) {
  int32_t n = length / 2;
  if (length % 2 != 0 || n < 2 || n > EW_MOST_PAIRS) return 0;
  while (ew_radix_of(n) != 0) n /= ew_radix_of(n);
  return n == 1;
}

/// The table has n complex roots of unity, n / 2 more for the split, and the pair that each position starts from.
EW_INLINE int32_t ew_fixed_fourier_table_bytes(int32_t n, int32_t bits) { return (n + n / 2) * bits / 4 + 2 * n; }

EW_INLINE void ew_fill_fixed_fourier_table(int32_t n, int32_t bits, int inverse, void* table) {
  const double pi = 3.14159265358979323846, largest = ew_largest(bits);
  const int32_t type = bits == 16 ? EW_INT16 : EW_INT32, roots = n + n / 2;
  for (int32_t i = 0; i < roots; ++i) {
    const double angle = i < n ? 2 * pi * i / n : pi * ((double)(i - n + 1) / n + 0.5);
    const volatile double real = largest * cos(angle), imaginary = largest * sin(inverse ? angle : -angle);
    ew_store(type, table, 2 * i, (int32_t)floor(0.5 + real));
    ew_store(type, table, 2 * i + 1, (int32_t)floor(0.5 + imaginary));
  }
  uint16_t* order = (uint16_t*)(void*)((char*)table + roots * bits / 4);
  for (int32_t i = 0; i < n; ++i) {
    int32_t source = 0;
    for (int32_t size = n, rest = i; size > 1; rest %= size) {
      const int32_t stride = n / size;
      size /= ew_radix_of(size);
      source += rest / size * stride;
    }
    order[i] = (uint16_t)source;
  }
}

typedef struct {
  int32_t re, im;
} ew_complex;

EW_INLINE int32_t ew_wrap(int64_t x, int32_t bits) { return bits == 16 ? (int16_t)x : (int32_t)x; }

EW_INLINE ew_complex ew_complex_of(int64_t re, int64_t im, int32_t bits) {
  const ew_complex z = {ew_wrap(re, bits), ew_wrap(im, bits)};
  return z;
}

EW_INLINE ew_complex ew_complex_at(const void* data, int32_t index, int32_t bits) {
  const int32_t type = bits == 16 ? EW_INT16 : EW_INT32;
  return ew_complex_of(ew_load(type, data, 2 * index), ew_load(type, data, 2 * index + 1), bits);
}

EW_INLINE void ew_set_complex(void* data, int32_t index, ew_complex z, int32_t bits) {
  ew_store(bits == 16 ? EW_INT16 : EW_INT32, data, 2 * index, z.re);
  ew_store(bits == 16 ? EW_INT16 : EW_INT32, data, 2 * index + 1, z.im);
}

/// a * b + c * d in Q0, rounded.
EW_INLINE int32_t ew_two_products(int32_t a, int32_t b, int32_t c, int32_t d, int32_t bits) {
  if (bits == 16) return (int16_t)(((uint32_t)(a * b) + (uint32_t)(c * d) + (1U << 14)) >> 15);
  return (int32_t)(((uint64_t)((int64_t)a * b) + (uint64_t)((int64_t)c * d) + (1U << 30)) >> 31);
}

/// By a root of unity.
EW_INLINE ew_complex ew_turned(ew_complex z, ew_complex root, int32_t bits) {
  return ew_complex_of(ew_two_products(z.re, root.re, z.im, -root.im, bits),
                       ew_two_products(z.re, root.im, z.im, root.re, bits), bits);
}
EW_INLINE ew_complex ew_scaled(ew_complex z, int32_t factor, int32_t bits) {
  return ew_complex_of(ew_two_products(z.re, factor, 0, 0, bits), ew_two_products(z.im, factor, 0, 0, bits), bits);
}
EW_INLINE ew_complex ew_plus(ew_complex a, ew_complex b, int32_t bits) {
  return ew_complex_of((int64_t)a.re + b.re, (int64_t)a.im + b.im, bits);
}
EW_INLINE ew_complex ew_minus(ew_complex a, ew_complex b, int32_t bits) {
  return ew_complex_of((int64_t)a.re - b.re, (int64_t)a.im - b.im, bits);
}
EW_INLINE ew_complex ew_times_i(ew_complex z, int32_t bits) { return ew_complex_of(-(int64_t)z.im, z.re, bits); }
EW_INLINE ew_complex ew_conjugate(ew_complex z, int32_t bits) { return ew_complex_of(z.re, -(int64_t)z.im, bits); }

/// One butterfly of radix 3 or 5, in place. `first` and `second` are the roots of a turn's first two such parts.
EW_INLINE void ew_odd_butterfly(ew_complex* z, int32_t radix, ew_complex first, ew_complex second, int32_t bits) {
  const ew_complex start = z[0], outer = ew_plus(z[1], z[radix - 1], bits), gap = ew_minus(z[1], z[radix - 1], bits);
  ew_complex along[2], across[2];
  z[0] = ew_plus(start, outer, bits);
  if (radix == 3) {
    along[0] = ew_minus(start, ew_complex_of(outer.re >> 1, outer.im >> 1, bits), bits);
    across[0] = ew_scaled(gap, first.im, bits);
  } else {
    const ew_complex inner = ew_plus(z[2], z[3], bits), inner_gap = ew_minus(z[2], z[3], bits);
    z[0] = ew_plus(z[0], inner, bits);
    along[0] = ew_plus(start, ew_plus(ew_scaled(outer, first.re, bits), ew_scaled(inner, second.re, bits), bits), bits);
    along[1] = ew_plus(start, ew_plus(ew_scaled(outer, second.re, bits), ew_scaled(inner, first.re, bits), bits), bits);
    across[0] = ew_plus(ew_scaled(gap, first.im, bits), ew_scaled(inner_gap, second.im, bits), bits);
    across[1] = ew_minus(ew_scaled(gap, second.im, bits), ew_scaled(inner_gap, first.im, bits), bits);
  }
  for (int32_t i = 0; i < radix / 2; ++i) {
    z[1 + i] = ew_plus(along[i], ew_times_i(across[i], bits), bits);
    z[radix - 1 - i] = ew_minus(along[i], ew_times_i(across[i], bits), bits);
  }
}

/// Joins each `radix` transforms of length m.
EW_INLINE void ew_fourier_stage(void* data, const void* roots, int32_t n, int32_t radix, int32_t m, int inverse,
                                int32_t bits) {
  const int32_t stride = n / (radix * m), share = ew_largest(bits) / radix;
  for (int32_t start = 0; start < n; start += radix * m) {
    for (int32_t k = 0; k < m; ++k) {
#define EW_PART(q) ew_scaled(ew_complex_at(data, start + k + (q)*m, bits), share, bits)
#define EW_TURNED_PART(q) ew_turned(EW_PART(q), ew_complex_at(roots, (q)*k* stride, bits), bits)
#define EW_SET_PART(q, z) ew_set_complex(data, start + k + (q)*m, z, bits)
      const ew_complex first = EW_PART(0);
      if (radix == 4) {
        const ew_complex b = EW_TURNED_PART(1), c = EW_TURNED_PART(2), d = EW_TURNED_PART(3);
        const ew_complex even = ew_plus(first, c, bits), odd = ew_plus(b, d, bits);
        const ew_complex along = ew_minus(first, c, bits), across = ew_times_i(ew_minus(b, d, bits), bits);
        EW_SET_PART(0, ew_plus(even, odd, bits));
        EW_SET_PART(2, ew_minus(even, odd, bits));
        EW_SET_PART(inverse ? 1 : 3, ew_plus(along, across, bits));
        EW_SET_PART(inverse ? 3 : 1, ew_minus(along, across, bits));
        continue;
      }
      ew_complex z[5] = {{0, 0}};
      z[0] = first;
      for (int32_t q = 1; q < radix; ++q) z[q] = EW_TURNED_PART(q);
      if (radix == 2) {
        z[0] = ew_plus(first, z[1], bits);
        z[1] = ew_minus(first, z[1], bits);
      } else {
        ew_odd_butterfly(z, radix, ew_complex_at(roots, n / radix, bits), ew_complex_at(roots, 2 * n / radix, bits),
                         bits);
      }
      for (int32_t q = 0; q < radix; ++q) EW_SET_PART(q, z[q]);
    }
  }
}

#ifndef EW_PLAIN
// With the DSP extension, which Helium includes, an int16 complex number is one word.
#define EW_ON_HALVES(name, instruction)                                        \
  EW_INLINE uint32_t name(uint32_t a, uint32_t b) {                            \
    uint32_t result;                                                           \
    __asm__(instruction " %0, %1, %2" : "=r"(result) : "r"(a), "r"(b) : "cc"); \
    return result;                                                             \
  }
EW_ON_HALVES(ew_add_halves, "sadd16")
EW_ON_HALVES(ew_subtract_halves, "ssub16")
EW_ON_HALVES(ew_add_times_i, "sasx")
EW_ON_HALVES(ew_subtract_times_i, "ssax")

/// `doubled` is twice the factor, and `half` is 2^15.
EW_INLINE uint32_t ew_scaled_halves(uint32_t z, uint32_t doubled, uint32_t half) {
  uint32_t re;
  __asm__("smlabb %1, %0, %2, %3\n smlatb %0, %0, %2, %3\n pkhtb %0, %0, %1, asr #16"
          : "+&r"(z), "=&r"(re)
          : "r"(doubled), "r"(half));
  return z;
}

/// `quarter` is 2^14.
EW_INLINE uint32_t ew_turned_halves(uint32_t z, uint32_t root, uint32_t quarter) {
  uint32_t re;
  __asm__("smlsd %1, %0, %2, %3\n smladx %0, %0, %2, %3\n lsl %0, %0, #1\n pkhtb %0, %0, %1, asr #15"
          : "+&r"(z), "=&r"(re)
          : "r"(root), "r"(quarter));
  return z;
}

/// A forward stage of radix 4.
EW_KERNEL void ew_fourier_stage_halves(int16_t* data, const int16_t* roots, int32_t n, int32_t m) {
  const int32_t stride = n / (4 * m), gap = 2 * m;
  for (int32_t k = 0; k < m; ++k) {
    const uint32_t r1 = ew_load_word(roots + 2 * k * stride), r2 = ew_load_word(roots + 4 * k * stride);
    const uint32_t r3 = ew_load_word(roots + 6 * k * stride);
    for (int16_t *z = data + 2 * k, *end = z + 2 * n; z != end; z += 4 * gap) {
#define EW_QUARTER(q) ew_scaled_halves(ew_load_word(z + (q)*gap), 2 * (INT16_MAX / 4), 1U << 15)
      const uint32_t a = EW_QUARTER(0), c = ew_turned_halves(EW_QUARTER(2), r2, 1U << 14);
      const uint32_t b = ew_turned_halves(EW_QUARTER(1), r1, 1U << 14),
                     d = ew_turned_halves(EW_QUARTER(3), r3, 1U << 14);
      const uint32_t even = ew_add_halves(a, c), along = ew_subtract_halves(a, c);
      const uint32_t odd = ew_add_halves(b, d), across = ew_subtract_halves(b, d);
      ew_store_word(z, ew_add_halves(even, odd));
      ew_store_word(z + gap, ew_subtract_times_i(along, across));
      ew_store_word(z + 2 * gap, ew_subtract_halves(even, odd));
      ew_store_word(z + 3 * gap, ew_add_times_i(along, across));
    }
  }
}
#endif

/// Of n complex numbers, from `length` values and then zeros.
EW_INLINE void ew_fixed_fourier(int32_t n, const void* table, const void* input, int32_t length, void* output,
                                int inverse, int32_t bits) {
  const uint16_t* order = (const uint16_t*)(const void*)((const char*)table + (n + n / 2) * bits / 4);
  for (int32_t i = 0; i < n; ++i) {
    const int32_t source = order[i];
    if (source < length / 2) {
      EW_MOVE((char*)output + i * bits / 4, (const char*)input + source * bits / 4, (size_t)bits / 4);
    } else {
      const int32_t last = 2 * source < length ? ew_load(bits == 16 ? EW_INT16 : EW_INT32, input, 2 * source) : 0;
      ew_set_complex(output, i, ew_complex_of(last, 0, bits), bits);
    }
  }
  for (int32_t m = 1, radix; m < n; m *= radix) {
    int32_t size = n;
    while (size / (radix = ew_radix_of(size)) != m) size /= radix;
#ifndef EW_PLAIN
    if (bits == 16 && radix == 4 && !inverse) {
      ew_fourier_stage_halves((int16_t*)output, (const int16_t*)table, n, m);
      continue;
    }
#endif
    ew_fourier_stage(output, table, n, radix, m, inverse, bits);
  }
}

/// From `length` samples, at most 2 n, to n + 1 complex bins.
EW_INLINE void ew_fixed_real_fourier(int32_t n, const void* table, const void* input, int32_t length, void* bins,
                                     int32_t bits) {
  const int32_t half = ew_largest(bits) / 2;
  ew_fixed_fourier(n, table, input, length, bins, 0, bits);
  const ew_complex first = ew_scaled(ew_complex_at(bins, 0, bits), half, bits);
  ew_set_complex(bins, 0, ew_complex_of((int64_t)first.re + first.im, 0, bits), bits);
  ew_set_complex(bins, n, ew_complex_of((int64_t)first.re - first.im, 0, bits), bits);
  for (int32_t k = 1; k <= n / 2; ++k) {
    const ew_complex a = ew_scaled(ew_complex_at(bins, k, bits), half, bits);
    const ew_complex b = ew_scaled(ew_conjugate(ew_complex_at(bins, n - k, bits), bits), half, bits);
    const ew_complex even = ew_plus(a, b, bits);
    const ew_complex odd = ew_turned(ew_minus(a, b, bits), ew_complex_at(table, n + k - 1, bits), bits);
    const ew_complex sum = ew_plus(even, odd, 32), difference = ew_conjugate(ew_minus(even, odd, 32), 32);
    ew_set_complex(bins, k, ew_complex_of(sum.re >> 1, sum.im >> 1, bits), bits);
    ew_set_complex(bins, n - k, ew_complex_of(difference.re >> 1, difference.im >> 1, bits), bits);
  }
}

/// From n + 1 complex bins to 2 n samples. The scratch is as large as those.
EW_INLINE void ew_fixed_inverse_fourier(int32_t n, const void* table, const void* bins, void* samples, void* scratch,
                                        int32_t bits) {
  const int32_t half = ew_largest(bits) / 2;
  const int64_t first = ew_complex_at(bins, 0, bits).re, last = ew_complex_at(bins, n, bits).re;
  ew_set_complex(scratch, 0, ew_scaled(ew_complex_of(first + last, first - last, bits), half, bits), bits);
  for (int32_t k = 1; k <= n / 2; ++k) {
    const ew_complex a = ew_scaled(ew_complex_at(bins, k, bits), half, bits);
    const ew_complex b = ew_scaled(ew_conjugate(ew_complex_at(bins, n - k, bits), bits), half, bits);
    const ew_complex even = ew_plus(a, b, bits);
    const ew_complex odd = ew_turned(ew_minus(a, b, bits), ew_complex_at(table, n + k - 1, bits), bits);
    ew_set_complex(scratch, k, ew_plus(even, odd, bits), bits);
    ew_set_complex(scratch, n - k, ew_conjugate(ew_minus(even, odd, bits), bits), bits);
  }
  ew_fixed_fourier(n, table, scratch, 2 * n, samples, 1, bits);
}

#endif  // EDGEWISE_MICRO_KERNELS_FIXED_FOURIER_H_
