// One row by packed float weights, passing over the row's zeros.

#include "backends/cpu_acc/kernels/block.h"

namespace edgewise::cpu_acc::EDGEWISE_ISA {
namespace {

/// For one panel, which starts `first` columns into the call's. Two sets of sums hide the latency of an addition.
template <int Vectors>
EDGEWISE_INLINE void multiply_panel(const SparseRowProduct& call, int64_t count, int64_t first, int64_t columns) {
  const float* panel = call.weights + first * call.depth;
  F32 sums[2][Vectors] = {};
  const auto add = [&](int set, int64_t place) EDGEWISE_INLINED {
    const float* weights = panel + place * Vectors * kLanes;
    unroll<Vectors>([&](int v) EDGEWISE_INLINED { sums[set][v] += load<F32>(weights + v * kLanes) * call.row[place]; });
  };
  int64_t i = 0;
  for (; i + 2 <= count; i += 2) {
    add(0, call.places[i]);
    add(1, call.places[i + 1]);
  }
  if (i < count) add(0, call.places[i]);
  unroll<Vectors>([&](int v) EDGEWISE_INLINED {
    const int64_t at = first + v * kLanes;
    const F32 sum = sums[0][v] + sums[1][v] + load<F32>(call.finish.bias + at);
    store_up_to(call.out + at, clamp(sum, call.finish.clamp.min, call.finish.clamp.max), columns - v * kLanes);
  });
}

void sparse_row_product(const SparseRowProduct& given) {
  const SparseRowProduct call = given;
  int64_t count = 0;
  for (int64_t place = 0; place < call.depth; ++place) {
    call.places[count] = static_cast<int32_t>(place);
    count += load<uint32_t>(call.row + place) != 0 ? 1 : 0;
  }
  for (Range panel{0, call.columns.begin}; panel.end < call.columns.end;) {
    panel = call.panels.at(panel.end);
    unroll<kPanelVectors + 1>([&](auto v) EDGEWISE_INLINED {
      if ((panel.size() - 1) / kLanes == v)
        multiply_panel<v + 1>(call, count, panel.begin - call.columns.begin, panel.size());
    });
  }
}

}  // namespace

void add_sparse_row(KernelTable& table) { table.sparse_row_product = sparse_row_product; }

}  // namespace edgewise::cpu_acc::EDGEWISE_ISA
