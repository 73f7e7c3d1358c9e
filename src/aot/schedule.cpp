#include "aot/schedule.h"

#include <algorithm>
#include <iterator>

namespace edgewise::aot {

void Schedule::merge_layers() {
  std::vector<ScheduledLayer> merged;
  std::vector<int> numbers;
  for (ScheduledLayer& layer : layers) {
    if (layer.continues) {
      ScheduledLayer& whole = merged.back();
      std::ranges::move(layer.statements, std::back_inserter(whole.statements));
      for (const std::string& name : layer.names) {
        if (whole.names.empty() || whole.names.back() != name) whole.names.push_back(name);
      }
    } else {
      merged.push_back(std::move(layer));
    }
    numbers.push_back(static_cast<int>(merged.size()) - 1);
  }
  layers = std::move(merged);
  for (Buffer& buffer : buffers) {
    for (int* layer : {&buffer.first_layer, &buffer.last_layer}) {
      if (*layer >= 0 && *layer < std::ssize(numbers)) *layer = numbers[*layer];
    }
  }
}

}  // namespace edgewise::aot
