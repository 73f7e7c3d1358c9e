// What each command is asked to do. command_line.cpp describes every field to the user.
#pragma once

#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "edgewise/session.h"
#include "media/image_input.h"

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

/// The two sides of an '='.
using Assignment = std::pair<std::string, std::string>;

struct InputOptions {
  std::vector<std::string> by_position;
  std::vector<Assignment> named;
  ImageOptions image;
  std::optional<int> sample_rate;
  std::optional<int64_t> window;
  std::optional<int64_t> hop;
};

struct RunOptions {
  ModelOptions model;
  InputOptions inputs;
  std::vector<Assignment> carry;
  std::string labels;
  std::optional<int64_t> top;
  double threshold = 0.5;
  std::string draw;
  std::string output_dir;
  bool json = false;
};

struct InspectOptions {
  ModelOptions model;
  bool nodes = false;
  bool json = false;
};

struct BenchOptions {
  ModelOptions model;
  InputOptions inputs;
  std::optional<int64_t> runs;
  std::optional<double> seconds;
  int64_t warmup = 3;
  bool profile = false;
  bool json = false;
};

}  // namespace edgewise::cli
