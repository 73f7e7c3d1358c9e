#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>

#include "base/bytes.h"

namespace edgewise {

class Constant;
struct Provenance;
using ConstantPtr = std::shared_ptr<const Constant>;

/// The bytes of a constant tensor: part of a model file, or computed from other constants.
///
/// A computed constant keeps its recipe, not its result. So a float16 weight that is widened, transposed and scaled on
/// its way to a kernel exists in those forms only while it is being packed, and not at all when the packed form is
/// already cached under this object's identity.
class Constant {
 public:
  using Recipe = std::function<Bytes()>;

  /// `alignment` is what the element type needs. Bytes that lack it are copied whenever they are read.
  static ConstantPtr stored(Bytes bytes, size_t alignment = 1);
  /// `depth` is one more than that of the deepest constant that the recipe reads.
  static ConstantPtr computed(Recipe recipe, int depth = 1);

  /// Runs the recipe, unless an earlier result is still held somewhere. Safe on any thread.
  Bytes bytes() const;
  /// The bytes where the model holds them, which may lack their type's alignment. Empty for a computed constant.
  const Bytes& stored_bytes() const { return stored_; }
  /// Hands the pages of a mapped file back to the system, once a packed or converted copy has been made.
  void release_pages() const;
  /// 0 if the bytes are at hand.
  int depth() const { return depth_; }
  /// Null unless this is float32, and was folded from one other constant.
  const std::shared_ptr<const Provenance>& provenance() const { return provenance_; }

  Constant(Bytes stored, Recipe recipe, int depth, std::shared_ptr<const Provenance> provenance = nullptr);

 private:
  Bytes stored_;
  Recipe recipe_;
  int depth_;
  std::shared_ptr<const Provenance> provenance_;
  mutable std::mutex mutex_;
  mutable std::weak_ptr<const std::byte> result_;
  mutable size_t result_size_ = 0;
};

}  // namespace edgewise
