// A kernel cannot fail, so it takes a bad index for the nearest good one, and the host then fails the run.
#include "ops/gather.h"

#include "backends/gpu_acc/kernels/kernels.h"
#include "ops/iota.h"

namespace edgewise::gpu_acc {

Refusal check_gather(const CompileContext& /*context*/, const Node& node) {
  return node.op.as<Gather>()->batch_axes == 0 ? Refusal() : "there is no GPU kernel for a Gather with batch axes";
}

KernelWriter write_gather(Recorder& recorder, const Node& node) {
  const Gather op = *node.op.as<Gather>();
  const DeviceTensor x = recorder.tensor(node.inputs[0]);
  const DeviceTensor indices = recorder.tensor(node.inputs[1]);
  const int64_t length = x.shape[op.axis];
  const int last = static_cast<int>(x.shape.size()) - 1;
  recorder.afterwards(node, {node.inputs[1]}, [op, length](const Operands& given) {
    for (int64_t i = 0; i < given.input(0).size(); ++i) position_at(given.input(0), i, length, op.wraps);
  });

  KernelWriter kernel(op.axis < last ? "gather slices" : "gather elements", recorder.graph.shape(node.output()),
                      x.element);
  kernel.input("x", x);
  kernel.input("indices", indices);
  kernel.integers({{"length", length}, {"count", product(indices.shape)}, {"index_channels", indices.channels()}});
  kernel.integers({{"index_filler", indices.slices() * 4 - indices.channels()}});
  kernel.define("index(i)", "(int)element_indices((i) + (i) / index_channels * index_filler)");
  kernel.define("place(i)", "clamp(index(i) + (index(i) < 0 ? length : 0), 0, length - 1)");
  kernel.start_per_slice();
  if (op.axis < last) {
    kernel.integers({{"inner", product(x.shape, op.axis + 1, last)}});
    kernel.add(R"(
    const int entry = pixel / inner, from = (entry / count * length + place(entry % count)) * inner + pixel % inner;
    store(pixel, slice, read_x(from * slices + slice));)");
    return kernel;
  }
  kernel.integers({{"pitch", x.slices() * 4}});
  kernel.define("pick(n)", "element_x((n) / count * pitch + place((n) % count))");
  kernel.add(R"(
    const int4 number = pixel * channels + min(4 * slice + (int4)(0, 1, 2, 3), (int4)(channels - 1));
    store(pixel, slice, ((VALUE)(pick(number.x), pick(number.y), pick(number.z), pick(number.w))));)");
  return kernel;
}

Refusal check_iota(const CompileContext& /*context*/, const Node& node) {
  const DataType element = node.op.as<Iota>()->element;
  return is_one_of(element, {DataType::Int32, DataType::Int64}) ? Refusal() : "the GPU counts only in int32 and int64";
}

KernelWriter write_iota(Recorder& recorder, const Node& node) {
  KernelWriter kernel("iota", recorder.graph.shape(node.output()), node.op.as<Iota>()->element);
  kernel.start_per_slice();
  kernel.add("store(pixel, slice, WIDENED(4 * slice + (int4)(0, 1, 2, 3)));");
  return kernel;
}

}  // namespace edgewise::gpu_acc
