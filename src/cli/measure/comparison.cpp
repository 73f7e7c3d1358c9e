#include "cli/measure/comparison.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/os/path.h"
#include "cli/common/text.h"
#include "cli/measure/bench.h"
#include "measure/statistics.h"

namespace edgewise::cli {
namespace {

template <typename Read>
Statistics over_rounds(const std::vector<Json>& rounds, Read read) {
  Series series;
  for (const Json& round : rounds) read(round, series);
  return series.statistics();
}

/// "31/32 CpuAcc, 1/32 CpuRef", in nodes.
std::string coverage_text(const Json& row) {
  int64_t total = 0;
  for (const Json& share : row["coverage"].items()) total += share["nodes"].integer();
  std::vector<std::string> parts;
  for (const Json& share : row["coverage"].items()) {
    parts.push_back(fmt::format("{}/{} {}", share["nodes"].integer(), total, share["backend"].text()));
  }
  return join(parts, ", ");
}

std::string margin_text(const Json& latency) {
  if (latency["high"].is_null()) return "";
  return "± " + percentage(latency["high"].number() / latency["median"].number() - 1);
}

}  // namespace

Combination Combination::of(const Json& result) {
  std::vector<std::string> names = texts_of(result["backends"]);
  if (names.size() > 1 && names.back() == "CpuRef") names.pop_back();
  const Json asked = result["requested"];
  const auto text = [&](std::string_view key) { return result[key].is_null() ? "" : result[key].text(); };
  if (!asked.is_null())
    return {text("model"), text("board"), asked["backends"].text(), static_cast<int>(asked["threads"].integer())};
  if (!result["failure"].is_null()) return {text("model"), text("board")};
  return {text("model"), text("board"), result["auto"].boolean() ? "auto" : join(names, ","),
          static_cast<int>(result["threads"].integer())};
}

std::string Combination::label() const {
  return fmt::format("{}{}, {}, {} thread{}", file_name_of(model), board.empty() ? "" : " on " + board, backends,
                     threads, threads == 1 ? "" : "s");
}

Json comparison_row(const Combination& combination, const std::vector<Json>& rounds, const std::string& failure) {
  Json row = {{"label", combination.label()},
              {"model", combination.model},
              {"requested", {{"backends", combination.backends}, {"threads", combination.threads}}}};
  if (!combination.board.empty()) row.set("board", combination.board);
  if (!failure.empty()) {
    row.set("failure", failure);
    return row;
  }
  row.update(rounds.front());
  const auto of_field = [&](std::string_view key) {
    return over_rounds(rounds, [&](const Json& round, Series& series) { series.add(round[key].number()); });
  };
  for (const char* key : {"init_ms", "load_ms", "prepare_ms", "first_run_ms", "cpu_ms"})
    row.set(key, of_field(key).median);
  for (const char* key : {"init_memory_bytes", "peak_memory_bytes"}) row.set(key, std::llround(of_field(key).median));
  row.set("runs", std::llround(of_field("runs").mean * static_cast<double>(rounds.size())));

  std::vector<double> medians;
  for (const Json& round : rounds) medians.push_back(round["latency_ms"]["median"].number());
  const auto [median, margin] = estimate(medians);
  const Statistics pooled = over_rounds(rounds, [](const Json& round, Series& series) {
    for (const Json& time : round["percentiles_ms"].items()) series.add(time.number());
  });
  row.update({{"latency_ms",
               {{"median", median},
                {"low", std::max(0.0, median - margin)},
                {"high", median + margin},
                {"min", pooled.min},
                {"p95", pooled.p95},
                {"max", pooled.max}}},
              {"round_medians_ms", medians},
              {"percentiles_ms", pooled.percentiles},
              {"noisy", is_noisy(pooled)}});
  return row;
}

std::vector<std::vector<std::string>> comparison_cells(const std::vector<Json>& rows) {
  const auto heading = [&](const char* key, const char* text) {
    return std::ranges::any_of(rows, [&](const Json& row) { return !row[key].is_null(); }) ? text : "";
  };
  std::vector<std::vector<std::string>> cells = {{"model", heading("board", "board"), "backends", "threads", "latency",
                                                  heading("round_medians_ms", "95% CI"), heading("baseline", "change"),
                                                  "start-up", "peak memory", heading("error", "error"), "nodes"}};
  for (const Json& row : rows) {
    const auto [model, board, backends, threads] = Combination::of(row);
    const std::string place = board.empty() && !cells[0][1].empty() ? "local" : board;
    auto& line = cells.emplace_back(std::vector{file_name_of(model), place, backends, std::to_string(threads)});
    const Json latency = row["latency_ms"];
    if (latency.is_null()) {
      line.emplace_back("failed");
      continue;
    }
    const Json change = row["baseline"]["change"];
    line.insert(line.end(), {duration(latency["median"].number()), margin_text(latency),
                             change.is_null() ? "" : fmt::format("{:+.1f}%", 100 * change.number()),
                             duration(row["init_ms"].number()), byte_count(row["peak_memory_bytes"].integer()),
                             error_text(row), coverage_text(row)});
  }
  return cells;
}

std::string comparison_text(const std::vector<Json>& rows) {
  Table table("lllrrrrrrr");
  for (std::vector<std::string>& cells : comparison_cells(rows)) table.add(std::move(cells));
  return table.text();
}

}  // namespace edgewise::cli
