#include "evaluate/coco.h"

#include <algorithm>
#include <array>
#include <map>
#include <numeric>
#include <span>

#include "media/json.h"
#include "media/text_encoding.h"

namespace edgewise {
namespace {

constexpr int kOverlaps = 10;
constexpr int kRecalls = 101;
constexpr size_t kMostDetections = 100;

struct AreaRange {
  double low;
  double high;

  bool holds(double area) const { return area >= low && area <= high; }
};

/// A crowd's box holds many objects, so a detection need only lie within it.
double overlap_of(const CocoBox& found, const CocoBox& object) {
  const double width =
      std::min(found.left + found.width, object.left + object.width) - std::max(found.left, object.left);
  const double height =
      std::min(found.top + found.height, object.top + object.height) - std::max(found.top, object.top);
  if (width <= 0 || height <= 0) return 0;
  const double own = found.width * found.height;
  return width * height / (object.is_crowd ? own : own + object.width * object.height - width * height);
}

/// One class's detections over all the pictures, each judged at one overlap and for one range of areas.
class PrecisionCurve {
 public:
  /// The detections must come best first.
  void add_picture(const PictureBoxes& objects, const PictureBoxes& detections, double least_overlap, AreaRange areas) {
    const auto counts = [&](const CocoBox& object) { return !object.is_crowd && areas.holds(object.area); };
    objects_ += std::ranges::count_if(objects, counts);
    std::vector<bool> is_taken(objects.size());
    for (const CocoBox& found : detections) {
      // An object that counts is preferred to any that does not, and then the closest.
      std::optional<size_t> match;
      std::pair<bool, double> best{false, 0};
      for (size_t i = 0; i < objects.size(); ++i) {
        const std::pair fit{counts(objects[i]), overlap_of(found, objects[i])};
        if ((is_taken[i] && !objects[i].is_crowd) || fit.second < least_overlap || fit < best) continue;
        best = fit;
        match = i;
      }
      if (match) is_taken[*match] = true;
      if (match ? best.first : areas.holds(found.width * found.height))
        judged_.push_back({found.score, match.has_value()});
    }
  }

  /// The mean, over evenly spaced recalls, of the best precision at that recall or beyond.
  std::optional<double> average() {
    if (objects_ == 0) return std::nullopt;
    std::ranges::stable_sort(judged_, std::greater(), &Judged::score);
    std::array<double, kRecalls> precisions{};
    double right = 0;
    for (size_t i = 0; i < judged_.size(); ++i) {
      if (!judged_[i].is_right) continue;
      const double recall = ++right / static_cast<double>(objects_);
      for (int level = 0; level < kRecalls && level * 0.01 <= recall; ++level) {
        precisions[level] = std::max(precisions[level], right / static_cast<double>(i + 1));
      }
    }
    return std::accumulate(precisions.begin(), precisions.end(), 0.0) / kRecalls;
  }

 private:
  struct Judged {
    double score;
    bool is_right;
  };
  int64_t objects_ = 0;
  std::vector<Judged> judged_;
};

struct ClassInPicture {
  PictureBoxes objects;
  PictureBoxes detections;
};
/// By class, and then by picture.
using BoxesByClass = std::map<int64_t, std::map<size_t, ClassInPicture>>;

/// Over the classes, and over the overlaps from `first` up to `end`.
std::optional<double> mean_precision(const BoxesByClass& classes, AreaRange areas, int first = 0, int end = kOverlaps) {
  double sum = 0;
  double count = 0;
  for (const auto& [category, pictures] : classes) {
    for (int level = first; level < end; ++level) {
      const double least_overlap = 0.5 + level * ((0.95 - 0.5) / (kOverlaps - 1));
      PrecisionCurve curve;
      for (const auto& [index, boxes] : pictures)
        curve.add_picture(boxes.objects, boxes.detections, least_overlap, areas);
      const std::optional<double> average = curve.average();
      sum += average.value_or(0);
      count += average ? 1 : 0;
    }
  }
  return count > 0 ? std::optional(sum / count) : std::nullopt;
}

/// Sorts a list of records by id, and returns each id's place.
std::map<int64_t, int64_t> places_by_id(const Json& records, std::string_view field, std::vector<std::string>& values) {
  std::map<int64_t, std::string> sorted;
  for (const Json& record : records.items()) {
    require_input(sorted.emplace(record["id"].integer(), record[field].text()).second, "the id {} is given twice",
                  record["id"].integer());
  }
  std::map<int64_t, int64_t> places;
  for (const auto& [id, value] : sorted) {
    places[id] = std::ssize(values);
    values.push_back(value);
  }
  return places;
}

}  // namespace

CocoAnnotations parse_coco(std::string_view text) {
  const Json document = Json::parse_sorted(utf8_text(text));
  const Json annotations = document["annotations"];
  CocoAnnotations coco;
  const auto pictures = places_by_id(document["images"], "file_name", coco.files);
  const auto categories = places_by_id(document["categories"], "name", coco.categories);
  require_input(!pictures.empty() && !categories.empty() && annotations.is_array(),
                "it lacks COCO's 'images', 'categories' or 'annotations'");
  coco.boxes.resize(coco.files.size());
  for (const Json& annotation : annotations.items()) {
    const auto picture = pictures.find(annotation["image_id"].integer());
    const auto category = categories.find(annotation["category_id"].integer());
    if (picture == pictures.end() || category == categories.end()) continue;  // As when a file is cut down by hand.
    const std::vector<Json> box = annotation["bbox"].items();
    require_input(box.size() == 4, "an annotation's 'bbox' does not have 4 numbers");
    CocoBox object{category->second, box[0].number(), box[1].number(), box[2].number(), box[3].number()};
    object.area = annotation["area"].is_null() ? object.width * object.height : annotation["area"].number();
    const std::string crowd = annotation["iscrowd"].dump();
    object.is_crowd = crowd == "1" || crowd == "true";
    coco.boxes[picture->second].push_back(object);
  }
  return coco;
}

CocoPrecision coco_precision(const std::vector<PictureBoxes>& annotated, const std::vector<PictureBoxes>& detected) {
  BoxesByClass classes;
  for (size_t picture = 0; picture < annotated.size(); ++picture) {
    for (const CocoBox& object : annotated[picture]) classes[object.category][picture].objects.push_back(object);
    PictureBoxes ranked = detected[picture];
    std::ranges::stable_sort(ranked, std::greater(), &CocoBox::score);
    for (const CocoBox& found : ranked) {
      PictureBoxes& kept = classes[found.category][picture].detections;
      if (kept.size() < kMostDetections) kept.push_back(found);
    }
  }
  constexpr AreaRange kAny{0, 1e10};
  return {mean_precision(classes, kAny),
          mean_precision(classes, kAny, 0, 1),
          mean_precision(classes, kAny, 5, 6),
          mean_precision(classes, {0, 32 * 32}),
          mean_precision(classes, {32 * 32, 96 * 96}),
          mean_precision(classes, {96 * 96, kAny.high})};
}

}  // namespace edgewise
