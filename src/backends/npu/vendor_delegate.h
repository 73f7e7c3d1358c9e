// A delegate from a vendor's library.
#pragma once

#include <string>
#include <string_view>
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
  ~VendorDelegate();

  abi::Delegate& get() const { return *delegate_; }
  bool is_coral() const { return is_coral_; }

 private:
  abi::Delegate* delegate_;
  abi::DestroyDelegate* destroy_;
  bool is_coral_;
};

/// NXP's Neutron delegate casts its context's private pointer to TFLite's own Subgraph, which no other host has.
inline constexpr std::string_view kNeutronRefusal =
    "NXP's Neutron delegate needs TFLite's own interpreter; run it in LiteRT, or give Edgewise the model from before "
    "neutron-converter, without the delegate";

}  // namespace edgewise::npu
