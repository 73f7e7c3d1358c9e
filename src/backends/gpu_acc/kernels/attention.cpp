// Attention, and the caches that it reads.
//
// A team takes one query. Its members share the keys, and each keeps a running softmax, so no matrix of scores exists.
// With many queries a team is one work item, and neighbours read the same keys together.
#include "ops/attention.h"

#include "backends/gpu_acc/kernels/teams.h"
#include "ops/cache_append.h"
#include "ops/environment.h"
#include "ops/paged_cache.h"

namespace edgewise::gpu_acc {
namespace {

/// Of a query or of its result, that a work item keeps in registers. Wider values are computed a part at a time.
constexpr int64_t kMostPrivateSlices = 32;

/// Defines `NAME_row(head, key)`, the slice at which a row of the keys or the values begins.
void add_rows(Recorder& recorder, KernelWriter& kernel, const Node& node, Attention::Input input,
              const std::string& name) {
  const Shape& shape = recorder.graph.shape(node.inputs[input]);
  const std::optional<size_t>& cache = node.op.as<Attention>()->caches[input - Attention::kKeys];
  const DeviceTensor rows = cache ? recorder.cache(*cache, shape) : recorder.tensor(node.inputs[input]);
  kernel.input(name, rows);
  kernel.define(name + "_row(head, key)",
                fmt::format("((head) * {} + (key) * {})", kernel.integer(rows.slices() * (cache ? 1 : shape[2])),
                            kernel.integer(rows.slices() * (cache ? shape[0] * shape[1] : 1))));
  if (cache) kernel.add(fmt::format("end = min(end, {});", kernel.cache_capacity(*cache)));
}

/// Declares the keys `first` to `end` that the query sees, as Attention::visible gives them.
void add_visible_keys(Recorder& recorder, KernelWriter& kernel, const Node& node) {
  const Attention& op = *node.op.as<Attention>();
  const bool has_starts = node.input(Attention::kStarts) != kNoTensor;
  if (has_starts) kernel.input("starts", recorder.tensor(node.input(Attention::kStarts)));
  // A start may be any number. Beyond these bounds it changes nothing, and within them no sum overflows.
  kernel.add(has_starts ? "const int start = clamp(element_starts(batch), -(1 << 29), 1 << 29);"
                        : "const int start = 0;");
  const auto reach = [&](int64_t window) { return kernel.integer(std::min<int64_t>(window, 1 << 29)); };
  kernel.add(op.ends_with_queries ? "int end = min(keys, start + queries);" : "int end = keys;");
  if (op.window_after) kernel.add(fmt::format("end = min(end, start + query + {} + 1);", reach(*op.window_after)));
  kernel.add(op.window_before ? fmt::format("const int first = max(start + query - {}, 0);", reach(*op.window_before))
                              : "const int first = 0;");
}

/// Defines `finished(score, key)`, from the product of a query and a key.
void define_score(Recorder& recorder, KernelWriter& kernel, const Node& node) {
  const Attention& op = *node.op.as<Attention>();
  std::string score = fmt::format("(score) * {}", kernel.real(op.scale));
  if (op.softcap > 0) score = fmt::format("{0} * tanh({1} / {0})", kernel.real(op.softcap), score);
  if (node.input(Attention::kBias) != kNoTensor) {
    const DeviceTensor bias = recorder.tensor(node.input(Attention::kBias));
    const auto step = [&](int axis) {
      return kernel.integer(bias.shape[axis] > 1 ? product(bias.shape, axis + 1, 3) * bias.slices() * 4 : 0);
    };
    kernel.input("bias", bias);
    const std::string steps[] = {step(0), step(1), step(2)};
    kernel.add(fmt::format("const int bias_row = batch * {} + head * {} + query * {};", steps[0], steps[1], steps[2]));
    score += " + element_bias(bias_row + (key))";
  }
  kernel.define("finished(score, key)", fmt::format("({})", score));
}

/// Defines `start_of(head)`, the position at which a head's new rows go.
void define_append_start(Recorder& recorder, KernelWriter& kernel, const Node& node) {
  const Shape& past = recorder.graph.shape(node.inputs[0]);
  const DeviceTensor rows = recorder.tensor(node.inputs[1]);
  kernel.input("rows", rows);
  kernel.integers({{"old_length", past[2]}, {"new_rows", rows.shape[2]}});
  kernel.integers({{"length", recorder.graph.shape(node.output())[2]}, {"heads", past[0] * past[1]}});
  if (node.input(2) == kNoTensor) return kernel.define("start_of(head)", "old_length");
  kernel.input("starts", recorder.tensor(node.inputs[2]));
  kernel.define("start_of(head)",
                fmt::format("clamp(element_starts((head) / {}), 0, length)", kernel.integer(past[1])));
}

/// Calls `run` on the host with the node's operands, of which the past and the output have only types, and the rows
/// too unless it `needs_rows`.
void append_on_host(Recorder& recorder, const Node& node, bool needs_rows, std::function<void(const Operands&)> run) {
  const Graph& graph = recorder.graph;
  const auto blank = [&](TensorId id) { return std::make_shared<Tensor>(Tensor::borrow(graph.type(id), nullptr)); };
  recorder.afterwards(
      node, {needs_rows ? node.inputs[1] : kNoTensor, node.input(2)},
      [run = std::move(run), past = blank(node.inputs[0]), rows = blank(node.inputs[1]),
       output = blank(node.output())](const Operands& given) {
        const Tensor* inputs[] = {past.get(), given.inputs[0] ? given.inputs[0] : rows.get(), given.inputs[1]};
        Tensor* outputs[] = {output.get()};
        run({inputs, outputs, nullptr, given.environment});
      });
}

}  // namespace

KernelWriter write_attention(Recorder& recorder, const Node& node) {
  const Attention& op = *node.op.as<Attention>();
  const DeviceTensor queries = recorder.tensor(node.inputs[Attention::kQueries]);
  const Shape& keys = recorder.graph.shape(node.inputs[Attention::kKeys]);
  const Shape& shape = recorder.graph.shape(node.output());
  const int64_t parts = divide_up(slices_of(shape), kMostPrivateSlices);
  const bool is_cached = op.caches[0] || op.caches[1];

  KernelWriter kernel(is_cached ? "attention in place" : "attention", shape, true);
  form_teams(kernel, recorder.traits, queries.pixels() * parts, keys[2]);
  kernel.input("q", queries);
  kernel.integers({{"queries", shape[2]}, {"heads", shape[1]}, {"keys", keys[2]}, {"sharing", shape[1] / keys[1]}});
  kernel.define("PARTS", std::to_string(parts));
  kernel.define("SPAN", std::to_string(queries.slices()));
  kernel.define("WIDTH", std::to_string(divide_up(slices_of(shape), parts)));
  kernel.add(R"(
    const int row = job / PARTS, first_slice = job % PARTS * WIDTH, query = row % queries;
    const int head = row / queries % heads, batch = row / queries / heads, key_head = row / queries / sharing;)");
  add_visible_keys(recorder, kernel, node);
  add_rows(recorder, kernel, node, Attention::kKeys, "k");
  add_rows(recorder, kernel, node, Attention::kValues, "v");
  define_score(recorder, kernel, node);

  const bool holds_query = queries.slices() <= kMostPrivateSlices;
  if (holds_query) kernel.add("float4 held[SPAN];\nfor (int s = 0; s < SPAN; ++s) held[s] = read_q(row * SPAN + s);");
  kernel.define("query_slice(s)", holds_query ? "held[s]" : "read_q(row * SPAN + (s))");
  // While every score is minus infinity, weights are taken from 0, and so are 0 and not NaN.
  kernel.define("base_of(peak)", "((peak) == -INFINITY ? 0.0f : (peak))");
  kernel.add("float peak = -INFINITY, sum = 0.0f;");
  if (node.input(Attention::kSinks) != kNoTensor) {
    kernel.input("sinks", recorder.tensor(node.input(Attention::kSinks)));
    kernel.add(
        "if (member == 0) { peak = fmax(peak, element_sinks(head)); sum = exp(element_sinks(head) - base_of(peak)); }");
  }
  kernel.add(R"(
    float4 result[WIDTH];
    for (int s = 0; s < WIDTH; ++s) result[s] = (float4)(0);
    for (int key = first + member; key < end; key += team) {
      const int k_at = k_row(key_head, key), v_at = v_row(key_head, key);
      float4 products = (float4)(0);
      for (int s = 0; s < SPAN; ++s) products += query_slice(s) * read_k(k_at + s);
      const float score = finished(products.x + products.y + products.z + products.w, key);
      const float higher = fmax(peak, score), shrink = exp(peak - base_of(higher)), weight = exp(score - base_of(higher));
      peak = higher;
      sum = sum * shrink + weight;
      for (int s = 0; s < WIDTH; ++s) result[s] = result[s] * shrink + weight * read_v(v_at + min(first_slice + s, slices - 1));
    }
    float4 highest = (float4)(peak);)");
  combine(kernel, "highest", "fmax");
  kernel.add("const float share = exp(peak - base_of(highest.x));\nfloat4 total = (float4)(sum * share);");
  combine(kernel, "total", "plus");
  kernel.integers({{"zero_if_masked", op.undefined_rows != UndefinedRows::Nan},
                   {"zero_if_nan", op.undefined_rows == UndefinedRows::Zero}});
  kernel.add(R"(
    const bool is_zero = (zero_if_masked && total.x == 0.0f) || (zero_if_nan && isnan(total.x));
    for (int s = 0; s < WIDTH; ++s) {
      float4 part = result[s] * share;)");
  combine(kernel, "part", "plus");
  kernel.add(R"(
      if (member == 0 && !spare) store(row, first_slice + s, is_zero ? (float4)(0) : part / total);
    })");
  return kernel;
}

KernelWriter write_cache_append(Recorder& recorder, const Node& node) {
  const bool has_past = recorder.graph.type(node.inputs[0]).size() > 0;
  KernelWriter kernel("append", recorder.graph.shape(node.output()), true);
  define_append_start(recorder, kernel, node);
  kernel.input("past", recorder.tensor(node.inputs[has_past ? 0 : 1]));
  kernel.start_per_slice();
  kernel.add(R"(
    const int head = pixel / length, position = pixel - head * length, row = position - start_of(head);
    float4 value = (float4)(0);
    if (row >= 0 && row < new_rows) value = read_rows((head * new_rows + row) * slices + slice);
    else if (position < old_length) value = read_past((head * old_length + position) * slices + slice);
    store(pixel, slice, value);)");
  if (node.input(2) != kNoTensor) append_on_host(recorder, node, false, CacheAppend::check_starts);
  return kernel;
}

// The first work items write the new rows. The others clear the new positions that those leave.
KernelWriter write_append_in_place(Recorder& recorder, const Node& node) {
  const AppendInPlace op = *node.op.as<AppendInPlace>();
  const Shape& shape = recorder.graph.shape(node.output());
  const int64_t old_length = recorder.graph.shape(node.inputs[0])[2];
  const int64_t new_rows = recorder.graph.shape(node.inputs[1])[2];
  KernelWriter kernel("append in place", shape, true);
  kernel.target = recorder.cache(op.cache, shape, old_length);
  kernel.grid = {{slices_of(shape), shape[0] * shape[1] * (new_rows + shape[2] - old_length), 1}};
  define_append_start(recorder, kernel, node);
  kernel.define("capacity", kernel.cache_capacity(op.cache));
  kernel.add(R"(
    const int slice = get_global_id(0), head = get_global_id(1) % heads, turn = get_global_id(1) / heads;
    const int start = start_of(head), position = turn < new_rows ? start + turn : old_length + turn - new_rows;
    if (slice >= slices || position >= min(length, capacity)) return;
    if (turn < new_rows) store(position * heads + head, slice, read_rows((head * new_rows + turn) * slices + slice));
    else if (position < start || position >= start + new_rows) store(position * heads + head, slice, (float4)(0));)");
  append_on_host(recorder, node, true, [op](const Operands& operands) {
    op.run(operands);
    operands.environment->cache(op.cache).copied = operands.output().shape()[2];
  });
  return kernel;
}

}  // namespace edgewise::gpu_acc
