#pragma once

#include <map>
#include <mutex>
#include <set>
#include <string>

#include "edgewise/session.h"

namespace edgewise::ort {

/// OrtEnv, and OrtThreadingOptions.
struct Environment {
  int threads = 0;
};

/// OrtSessionOptions.
struct Options {
  int threads = 0;
  bool takes_threads_from_environment = false;
  std::map<std::string, std::string, std::less<>> entries;
  std::map<std::string, int64_t, std::less<>> fixed_dimensions;
};

/// OrtRunOptions.
class RunOptions {
 public:
  /// Runs a session, unless or until these options are told to terminate.
  void run(Session& session) const;
  void set_terminate(bool terminates);

  std::string tag;
  int severity = -1;
  int verbosity = 0;

 private:
  mutable std::mutex mutex_;
  mutable std::set<Session*> running_;
  bool terminates_ = false;
};

}  // namespace edgewise::ort
