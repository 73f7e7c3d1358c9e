#include "compat/benchmark_model/messages.h"

#include <cmath>

#include <protozero/pbf_writer.hpp>

namespace edgewise::compat::benchmark {
namespace {

using Writer = protozero::pbf_writer;

void add_model_profile(Writer message, const NodeProfile& profile) {
  Writer graph(message, 1);
  graph.add_string(1, "Primary graph");
  graph.add_int32(2, 0);
  int64_t order = 0;
  for (const NodeProfile::Row& row : profile.rows) {
    Writer op(graph, 3);
    op.add_string(1, printable(row.type));
    {
      const double count = row.calls * static_cast<double>(profile.runs.count());
      Writer time(op, 2);
      time.add_int64(1, std::llround(row.first));
      time.add_int64(3, std::llround(row.mean));
      time.add_int64(8, std::llround(row.mean * count));
      time.add_int64(9, std::llround(count));
    }
    op.add_int64(4, std::llround(row.calls));
    op.add_string(5, printable(row.name));
    op.add_int64(6, ++order);
  }
}

void add_feature(Writer feature, const Tensor& values) {
  const bool real = is_float(values.element());
  Writer list(feature, real ? 2 : 3);
  for (int64_t i = 0; i < values.size(); ++i) {
    if (real) {
      list.add_float(1, static_cast<float>(number_at(values, i)));
    } else {
      list.add_int64(1, integer_at(values, i));
    }
  }
}

}  // namespace

std::string result_message(const Results& results) {
  const Statistics timed = results.timed.statistics();
  const double p5 = timed.count > 0 ? timed.percentiles[5] : 0;
  std::string bytes;
  Writer message(bytes);
  message.add_string(1, printable(results.name));
  {
    Writer latency(message, 2);
    protozero::pbf_tag_type field = 0;
    for (const double microseconds :
         {timed.mean, timed.min, timed.max, timed.deviation, timed.median, p5, timed.p95, results.init_microseconds,
          results.warm_up.first(), results.warm_up.statistics().mean}) {
      latency.add_float(++field, static_cast<float>(microseconds / 1e3));
    }
  }
  {
    Writer memory(message, 3);
    memory.add_int64(1, results.init_bytes / 1024);
    memory.add_int64(2, results.overall_bytes / 1024);
    memory.add_float(3, static_cast<float>(results.peak_bytes) / 0x1p20F);
  }
  {
    Writer other(message, 4);
    other.add_float(1, static_cast<float>(results.model_megabytes));
    other.add_int32(2, static_cast<int32_t>(timed.count));
    other.add_int32(3, static_cast<int32_t>(results.warm_up.count()));
    if (timed.mean > 0) other.add_float(4, static_cast<float>(results.input_bytes / 0x1p20 * 1e6 / timed.mean));
  }
  return bytes;
}

std::string profile_message(const std::string& model, const NodeProfile& start_up, const NodeProfile& runs) {
  std::string bytes;
  Writer message(bytes);
  message.add_string(1, printable(model));
  add_model_profile(Writer(message, 2), start_up);
  add_model_profile(Writer(message, 3), runs);
  return bytes;
}

std::string outputs_message(const Runner& runner) {
  std::string bytes;
  Writer example(bytes);
  {
    Writer features(example, 1);
    for (size_t i = 0; i < runner.outputs().size(); ++i) {
      Writer entry(features, 1);
      entry.add_string(1, printable(runner.outputs()[i].name));
      add_feature(Writer(entry, 2), runner.output(i));
    }
  }
  return bytes;
}

}  // namespace edgewise::compat::benchmark
