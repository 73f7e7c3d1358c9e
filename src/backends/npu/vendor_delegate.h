// A delegate from a vendor's library.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "formats/tflite/abi/abi.h"

namespace edgewise::npu {

namespace abi = tflite::abi;

struct Library {
  std::string path;
  std::vector<std::pair<std::string, std::string>> options;
};

class VendorDelegate {
 public:
  /// Throws File if the library cannot be loaded, and Unsupported if it gives no delegate.
  explicit VendorDelegate(const Library& library);
  VendorDelegate(const VendorDelegate&) = delete;
  VendorDelegate& operator=(const VendorDelegate&) = delete;
  ~VendorDelegate() { destroy_(delegate_); }

  abi::Delegate& get() const { return *delegate_; }

 private:
  abi::Delegate* delegate_;
  abi::DestroyDelegate* destroy_;
};

}  // namespace edgewise::npu
