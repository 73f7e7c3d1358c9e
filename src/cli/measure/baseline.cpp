#include "cli/measure/baseline.h"

#include <algorithm>

#include "base/error.h"
#include "base/log.h"
#include "base/os/file.h"
#include "cli/common/json.h"
#include "cli/common/text.h"
#include "media/text_encoding.h"

namespace edgewise::cli {

Baseline::Baseline(std::string path) : path_(std::move(path)) {
  const Bytes file = map_file(path_);
  try {
    read(Json::parse(utf8_text(file.text())));
  } catch (const Error& error) {
    throw with_context(error, path_ + ": cannot use it as a baseline");
  }
}

void Baseline::read(const Json& document) {
  const Json version = document["format_version"];
  if (!version.is_null() && version.integer() > kJsonFormatVersion) {
    fail(ErrorKind::File, "its format is version {}, and this Edgewise knows up to {}", version.integer(),
         kJsonFormatVersion);
  }
  for (const Json& row : document["results"].is_null() ? std::vector{document} : document["results"].items()) {
    const Json median = row["latency_ms"]["median"];
    if (median.is_null() || !(median.number() > 0)) continue;
    entries_.push_back(
        {Combination::of(row), row["model_sha256"].text(), row["machine"]["cpu"].text(), median.number()});
  }
  if (entries_.empty()) fail(ErrorKind::File, "it holds no result of compare --json or bench --json");
}

/// The same model under any name, or else a model of the same name: a new version of it is gated too.
const Baseline::Entry* Baseline::counterpart(const Json& row) const {
  const Combination wanted = Combination::of(row);
  const Entry* best = nullptr;
  int best_score = 0;
  for (const Entry& entry : entries_) {
    const Combination& old = entry.combination;
    if (old.board != wanted.board || old.backends != wanted.backends || old.threads != wanted.threads) continue;
    const int score = (entry.model_hash == row["model_sha256"].text() ? 4 : 0) + (old.model == wanted.model ? 2 : 0) +
                      (old.label() == wanted.label() ? 1 : 0);
    if (score > best_score) best = &entry;
    best_score = std::max(best_score, score);
  }
  return best;
}

std::vector<std::string> Baseline::judge(std::vector<Json>& rows, std::optional<double> percent) const {
  std::vector<std::string> faults;
  bool any = false;
  for (Json& row : rows) {
    const Json latency = row["latency_ms"];
    if (latency.is_null()) continue;
    const Entry* old = counterpart(row);
    if (old == nullptr) {
      warn(fmt::format("{} has no row for {}", path_, row["label"].text()));
      continue;
    }
    any = true;
    if (old->cpu != row["machine"]["cpu"].text())
      warn(fmt::format("{} was measured on another CPU: {}", path_, old->cpu));
    const double change = latency["median"].number() / old->median_ms - 1;
    const bool over = percent && 100 * change > *percent;
    const bool regressed = over && latency["low"].number() > old->median_ms;
    row.set("baseline", {{"median_ms", old->median_ms}, {"change", change}, {"regressed", regressed}});
    const std::string finding =
        fmt::format("{} is {} slower than in {}", row["label"].text(), percentage(change), path_);
    if (regressed) faults.push_back(finding);
    if (over && !regressed) warn(finding + ", which is within the noise; more --rounds would tell");
  }
  if (!any && percent) faults.push_back(path_ + " has none of these combinations");
  return faults;
}

}  // namespace edgewise::cli
