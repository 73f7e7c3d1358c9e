#include <algorithm>

#include "cli/common/text.h"
#include "cli/measure/bench.h"
#include "cli/run/run_text.h"
#include "graph/types.h"

namespace edgewise::cli {
namespace {

TensorType tensor_type_from(const Json& json) {
  TensorType type;
  while (type.element != DataType::Complex64 && name_of(type.element) != json["type"].text()) {
    type.element = static_cast<DataType>(static_cast<int>(type.element) + 1);
  }
  for (const Json& dimension : json["shape"].items()) type.shape.push_back(dimension.integer());
  return type;
}

std::string inputs_text(const Json& result) {
  std::vector<FedInput> inputs;
  for (const Json& input : result["inputs"].items()) {
    const Json source = input["source"];
    inputs.push_back({input["name"].text(), tensor_type_from(input),
                      source.is_null() ? std::nullopt : std::optional(source.text()), texts_of(input["notes"])});
  }
  return to_text(inputs);
}

Table figures_table(const Json& result) {
  const Json latency = result["latency_ms"];
  const auto time = [](const Json& ms) { return duration(ms.number()); };
  const auto size = [&](std::string_view key) { return byte_count(result[key].integer()); };
  const int64_t multiply_adds = result["multiply_adds"].integer();
  Table table;
  table.add({"machine", fmt::format("{}, cores {}", result["machine"]["cpu"].text(), result["cpus"].text())});
  for (const std::string& device : texts_of(result["machine"]["accelerators"])) table.add({"accelerator", device});
  table.add({"start-up", fmt::format("{} (load {}, prepare {})", time(result["init_ms"]), time(result["load_ms"]),
                                     time(result["prepare_ms"]))});
  table.add({"start-up memory", size("init_memory_bytes")});
  if (const Json decode = result["decode"]; decode.is_null()) {
    table.add({"first run", time(result["first_run_ms"])});
  } else {
    table.add({"first token", fmt::format("{} for a prompt of {} ({:.1f} tokens/s)", time(decode["first_token_ms"]),
                                          with_commas(decode["prompt_tokens"].integer()),
                                          decode["prompt_tokens_per_second"].number())});
    table.add({"decoding", fmt::format("{:.1f} tokens/s over {} more", decode["tokens_per_second"].number(),
                                       with_commas(decode["tokens"].integer()))});
  }
  table.add({"latency", fmt::format("min {}, median {}, p95 {}, deviation {} ({} runs)", time(latency["min"]),
                                    time(latency["median"]), time(latency["p95"]), time(latency["deviation"]),
                                    with_commas(result["runs"].integer()))});
  table.add({"CPU time", time(result["cpu_ms"]) + " per run"});
  table.add({"multiply-adds", fmt::format("{} ({:.1f} GMAC/s)", with_commas(multiply_adds),
                                          1e-6 * static_cast<double>(multiply_adds) / latency["median"].number())});
  table.add({"peak memory", fmt::format("{} (arena {})", size("peak_memory_bytes"), size("arena_bytes"))});
  if (!result["error"].is_null()) table.add({"error against CpuRef", error_text(result)});
  return table;
}

/// A row that starts with a cost's time, share and speed.
std::vector<std::string> cost_row(const Json& cost, std::initializer_list<std::string> rest) {
  const double gmacs = cost["gmacs"].number();
  std::vector<std::string> row = {fmt::format("{:.4f}", cost["ms"].number()), percentage(cost["share"].number()),
                                  gmacs > 0 ? fmt::format("{:.1f}", gmacs) : ""};
  row.insert(row.end(), rest);
  return row;
}

std::string profile_text(const Json& profile, bool all_steps) {
  constexpr size_t kCostliestSteps = 15;
  std::vector<Json> listed = profile["steps"].items();
  const size_t count = listed.size();
  if (!all_steps) {
    std::ranges::stable_sort(listed, std::greater(), [](const Json& step) { return step["ms"].number(); });
    listed.resize(std::min(count, kCostliestSteps));
  }
  Table steps("rrr");
  steps.add({"ms", "share", "GMAC/s", "operator", "backend", "kernel", "output", "node"});
  for (const Json& step : listed) {
    const double calls = step["calls"].number();
    const std::vector<Json> outputs = step["outputs"].items();
    steps.add(
        cost_row(step, {step["op"].text() + (calls == 1 ? "" : fmt::format(" x{:.4g}", calls)), step["backend"].text(),
                        step["kernel"].text(), outputs.empty() ? "" : to_string(tensor_type_from(outputs[0])),
                        abridged(texts_of(step["nodes"]))}));
  }
  Table operators("rrrr");
  operators.add({"ms", "share", "GMAC/s", "steps", "operator", "backend"});
  for (const Json& row : profile["operators"].items()) {
    operators.add(cost_row(row, {std::to_string(row["steps"].integer()), row["op"].text(), row["backend"].text()}));
  }
  operators.add({fmt::format("{:.4f}", profile["total_ms"].number()), "", "", std::to_string(count), "total"});
  const std::string order = all_steps ? "in the order in which they run"
                            : listed.size() == count
                                ? "costliest first"
                                : fmt::format("the costliest {} of {}; --all-steps lists them all", listed.size(),
                                              with_commas(static_cast<int64_t>(count)));
  return operators.section(
             fmt::format("Time per operator (means of {} further runs)", with_commas(profile["runs"].integer()))) +
         steps.section("Time per node, " + order);
}

}  // namespace

std::vector<std::string> texts_of(const Json& array) {
  std::vector<std::string> texts;
  for (const Json& item : array.items()) texts.push_back(item.text());
  return texts;
}

std::string bench_title(const Json& result) {
  const int64_t threads = result["threads"].integer();
  const Json board = result["board"];
  return fmt::format("{} on {}{}, {} thread{}{}", result["model"].text(), board.is_null() ? "" : board.text() + ", ",
                     result["auto"].boolean() ? "auto" : join(texts_of(result["backends"]), ","), threads,
                     threads == 1 ? "" : "s", result["exact"].boolean() ? ", exact" : "");
}

std::string error_text(const Json& result) {
  const Json error = result["error"];
  if (error.is_null()) return "";
  if (const Json steps = error["steps"]; !steps.is_null() && steps.number() > 0) {
    return fmt::format("{} step{}", steps.number(), steps.number() == 1 ? "" : "s");
  }
  return error["relative"].is_null() ? "unbounded" : fmt::format("{:.2g}", error["relative"].number());
}

std::string bench_text(const Json& result, bool all_steps) {
  const Json profile = result["profile"];
  return printable(bench_title(result)) + "\n" + inputs_text(result) + figures_table(result).section("Measured") +
         (profile.is_null() ? "" : profile_text(profile, all_steps));
}

}  // namespace edgewise::cli
