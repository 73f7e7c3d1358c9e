// What each command is asked to do. command_line.cpp describes every field to the user.
#pragma once

#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "edgewise/session.h"

namespace edgewise::cli {

/// The command line is wrong, whatever the files hold.
class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct NamedShape {
  std::string input;  ///< May be blank if the model has only one.
  Shape shape;
};

struct ModelOptions {
  std::string path;
  SessionOptions session;
  std::vector<NamedShape> shapes;
};

struct InspectOptions {
  ModelOptions model;
  bool nodes = false;
  bool json = false;
};

struct BenchOptions {
  ModelOptions model;
  std::optional<int64_t> runs;
  std::optional<double> seconds;
  int64_t warmup = 3;
  bool profile = false;
  bool json = false;
};

}  // namespace edgewise::cli
