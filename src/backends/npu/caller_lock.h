// A lock of the calling language's, which vendors' delegates expect their host to hold.
//
// LiteRT keeps Python's GIL while it makes, applies, prepares and destroys a delegate, and lets go of it only to
// invoke. NXP's Ethos-U delegate counts on that: it runs Vela through Python's C API, and takes no lock of its own.
#pragma once

namespace edgewise::npu {

/// Holds the lock while it lives, if one has been installed. It may nest.
class CallerLock {
 public:
  /// `release` is given what `acquire` returned. Call it before any session is made.
  static void install(int (*acquire)(), void (*release)(int));

  CallerLock();
  CallerLock(const CallerLock&) = delete;
  CallerLock& operator=(const CallerLock&) = delete;
  ~CallerLock();

 private:
  int token_;
};

}  // namespace edgewise::npu
