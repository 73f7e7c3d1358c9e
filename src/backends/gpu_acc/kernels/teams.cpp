#include "backends/gpu_acc/kernels/teams.h"

namespace edgewise::gpu_acc {
namespace {

constexpr std::string_view kLaneLoop =
    "for (int i = member, at = start + member * inner; i < count; i += team, at += team * inner)";

struct Fold {
  std::string_view operation;
  std::string_view first;
};

Fold fold_of(ReduceKind kind, bool floats) {
  if (kind == ReduceKind::Min) return floats ? Fold{"smaller", "INFINITY"} : Fold{"min", "INT_MAX"};
  if (kind == ReduceKind::Max) return floats ? Fold{"larger", "-INFINITY"} : Fold{"max", "INT_MIN"};
  return kind == ReduceKind::Product ? Fold{"times", "1"} : Fold{"plus", "0"};
}

}  // namespace

void form_teams(KernelWriter& kernel, const Traits& traits, int64_t jobs, int64_t length) {
  // Teams grow until the device is full, as long as each member keeps a few turns of the loop.
  int team = 1;
  while (team < kLargestTeam && jobs * team < 2 * traits.busy_items && int64_t{team} * 8 <= length) team *= 2;
  kernel.grid = {{jobs, 1, 1}, team};
  kernel.integers({{"jobs", jobs}, {"wanted_team", team}});
  kernel.define("LARGEST_TEAM", std::to_string(kLargestTeam));
  kernel.define("plus(a, b)", "((a) + (b))");
  kernel.define("times(a, b)", "((a) * (b))");
  kernel.add(R"(
    __local VALUE parts[LARGEST_TEAM];
    const int own = get_local_id(0), team = min(wanted_team, (int)get_local_size(0)), member = own & (team - 1);
    const int job = min((int)get_global_id(0) / team, jobs - 1);
    const bool spare = (int)get_global_id(0) / team >= jobs;)");
}

void combine(KernelWriter& kernel, std::string_view variable, std::string_view operation) {
  kernel.add(fmt::format(R"(
    parts[own] = {0};
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int reach = team / 2; reach > 0; reach /= 2) {{
      if (member < reach) parts[own] = {1}(parts[own], parts[own + reach]);
      barrier(CLK_LOCAL_MEM_FENCE);
    }}
    {0} = parts[own - member];
    barrier(CLK_LOCAL_MEM_FENCE);)",
                         variable, operation));
}

Lanes::Lanes(KernelWriter& kernel, const Traits& traits, const DeviceTensor& x, int first_axis, int last_axis,
             bool floats)
    : kernel_(kernel), floats_(floats), across_channels_(last_axis + 1 == std::ssize(x.shape)) {
  Shape in_slices = x.shape;
  in_slices.back() = x.slices();
  const int64_t count = product(in_slices, first_axis, last_axis + 1);
  form_teams(kernel, traits, x.all_slices() / count, count);
  kernel.input("x", x);
  kernel.integers({{"count", count},
                   {"inner", product(in_slices, last_axis + 1, static_cast<int>(in_slices.size()))},
                   {"in_slices", x.slices()},
                   {"in_channels", x.channels()}});
  kernel.define("here", floats ? "convert_float4(read_x(at))" : "read_x(at)");
  kernel.add("const int start = job / inner * count * inner + job % inner;");
}

void Lanes::fold(std::string_view variable, ReduceKind kind, std::string_view term) {
  const auto [operation, first] = fold_of(kind, floats_);
  const std::string counted =
      across_channels_ ? fmt::format("select((VALUE)({}), {}, WIDENED(live(at % in_slices, in_channels)))", first, term)
                       : std::string(term);
  kernel_.add(fmt::format("VALUE {0} = (VALUE)({1});\n{2} {0} = {3}({0}, {4});", variable, first, kLaneLoop, operation,
                          counted));
  if (across_channels_)
    kernel_.add(fmt::format("{0} = {1}({0}, {0}.zwxy);\n{0} = {1}({0}, {0}.yxwz);", variable, operation));
  combine(kernel_, variable, operation);
}

void Lanes::store_each(std::string_view term) {
  kernel_.add(fmt::format("if (!spare) {} store(at / slices, at % slices, {});", kLaneLoop, term));
}

KernelWriter reduction(Recorder& recorder, DeviceTensor x, std::vector<int> axes, ReduceKind kind) {
  if (axes.empty()) return reshaping(x, x.shape);
  // One launch for each run of neighbouring axes. The channels go last and alone, which leaves more lanes to the rest.
  const bool floats = is_float(x.element);
  size_t run = 1;
  while (run < axes.size() && axes[run] == axes[run - 1] + 1 && axes[run] + 1 < std::ssize(x.shape)) ++run;
  Shape shape = x.shape;
  for (size_t i = 0; i < run; ++i) shape[axes[i]] = 1;
  const DataType sums = x.element == DataType::Int64 ? x.element : floats ? DataType::Float32 : DataType::Int32;
  KernelWriter kernel("reduce", shape, sums);
  Lanes(kernel, recorder.traits, x, axes.front(), axes[run - 1], floats).fold("total", kind, "here");
  kernel.add("if (member == 0 && !spare) store(job / slices, job % slices, total);");
  axes.erase(axes.begin(), axes.begin() + static_cast<int>(run));
  if (axes.empty()) return kernel;
  return reduction(recorder, recorder.emit(std::move(kernel), sums), axes, kind);
}

}  // namespace edgewise::gpu_acc
