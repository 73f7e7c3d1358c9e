#include "evaluate/class_matching.h"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "base/text.h"
#include "evaluate/names.h"

namespace edgewise {
namespace {

std::optional<int64_t> whole_number(const std::string& text) {
  int64_t number = 0;
  const auto [end, problem] = std::from_chars(text.data(), text.data() + text.size(), number);
  return problem == std::errc() && end == text.data() + text.size() ? std::optional(number) : std::nullopt;
}

std::vector<int64_t> classes_by_number(const std::vector<std::string>& names, const ModelClasses& model, Notes& notes) {
  constexpr int64_t kImageNetWithBackground = 1001;
  std::vector<int64_t> classes;
  for (const std::string& name : names) {
    const int64_t number = whole_number(name).value_or(0);
    require_input(
        model.count == 0 || (number >= -model.first && number < model.count - model.first),
        "the data has class {}, but the model's {} count from 0: give --labels with the data's names in order", name,
        model.count - model.first);
    classes.push_back(number + model.first);
  }
  notes.push_back(
      fmt::format("the data's numbers are the model's classes{}", model.first > 0 ? ", after its background" : ""));
  if (model.count == kImageNetWithBackground && model.first == 0) notes.emplace_back("so 0 is its background");
  return classes;
}

std::vector<int64_t> classes_in_sorted_order(const std::vector<std::string>& names, const ModelClasses& model,
                                             Notes& notes) {
  require_input(std::ssize(names) == model.count,
                "the data has {} classes, such as '{}', and the model {}: --labels names the model's, and --no-labels "
                "only compares the models",
                names.size(), names.front(), model.count);
  std::vector<std::string> sorted = names;
  std::ranges::sort(sorted);
  std::vector<int64_t> classes;
  for (const std::string& name : names) classes.push_back(std::ranges::lower_bound(sorted, name) - sorted.begin());
  notes.push_back(fmt::format("without --labels, the classes are taken in sorted order, from '{}' to '{}'",
                              sorted.front(), sorted.back()));
  return classes;
}

}  // namespace

std::vector<int64_t> match_classes(const std::vector<std::string>& names, const ModelClasses& model, Notes& notes) {
  const bool are_numbers =
      std::ranges::all_of(names, [](const std::string& name) { return whole_number(name).has_value(); });
  if (model.labels.empty()) {
    return are_numbers ? classes_by_number(names, model, notes) : classes_in_sorted_order(names, model, notes);
  }
  const LabelIndex index(model.labels);
  std::vector<int64_t> classes;
  for (const std::string& name : names) {
    const std::optional<int64_t> found = index.find(name);
    // Where the labels are numbers too, a missing one is a fault, and no reason to count positions.
    const bool labels_are_numbers = whole_number(model.labels.back()).has_value();
    if (!found && are_numbers && !labels_are_numbers) return classes_by_number(names, model, notes);
    require_input(found.has_value(), "the data's class '{}' is none of the model's labels{}", name,
                  suggestion(name, model.labels));
    classes.push_back(*found);
  }
  return classes;
}

std::pair<double, double> confidence_interval(int64_t right, int64_t total) {
  constexpr double kDeviations = 1.959963984540054;
  const auto count = static_cast<double>(total);
  const double share = static_cast<double>(right) / count;
  const double pull = kDeviations * kDeviations / count;
  const double centre = (share + pull / 2) / (1 + pull);
  const double margin = std::sqrt(pull * share * (1 - share) + pull * pull / 4) / (1 + pull);
  return {std::max(0.0, centre - margin), std::min(1.0, centre + margin)};
}

}  // namespace edgewise
