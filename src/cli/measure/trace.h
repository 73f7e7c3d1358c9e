// A timeline in the Trace Event format, which Perfetto and chrome://tracing open.
#pragma once

#include <string_view>

#include "base/stopwatch.h"
#include "media/json.h"

namespace edgewise {

class Runner;

class Trace {
 public:
  /// Adds something that took this long, and has just ended.
  void add(std::string_view name, std::string_view category, double seconds, const Json& details = Json::object());
  /// Makes a few runs, and adds them with their steps.
  void add_runs(Runner& runner);
  Json to_json() const;

 private:
  void add_at(double end, std::string_view name, std::string_view category, double seconds, const Json& details);

  Stopwatch clock_;
  Json events_ = Json::array();
};

}  // namespace edgewise
