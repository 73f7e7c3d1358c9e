// The ZIP archive that ends a file: all of an .npz, or what a .tflite has packed after its model.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace edgewise {

class ZipArchive {
 public:
  /// `file` must outlive the archive. Throws if it does not end in one.
  explicit ZipArchive(std::string_view file);
  ~ZipArchive();

  std::vector<std::string> names() const;
  /// Throws if the member is missing or damaged.
  std::string read(std::string_view name, uint32_t most_bytes = 64 << 20);
  /// The same members in an archive that is fit to follow `position` bytes of another file.
  std::string moved_to(size_t position);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace edgewise
