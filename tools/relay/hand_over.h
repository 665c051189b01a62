#pragma once

#ifdef __SANITIZE_THREAD__
#include <sanitizer/tsan_interface.h>
#endif

// gRPC orders a call's operations and callbacks, but the system's gRPC is not instrumented, so
// ThreadSanitizer has to be told. In other builds these do nothing.
namespace dumplens::relay {

#ifdef __SANITIZE_THREAD__
inline void HandOver(void* call) { __tsan_release(call); }
inline void TakeOver(void* call) { __tsan_acquire(call); }
#else
inline void HandOver(void* /*call*/) {}
inline void TakeOver(void* /*call*/) {}
#endif

// The length of one callback.
class Turn {
 public:
  explicit Turn(void* call) : call_(call) { TakeOver(call_); }
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;
  ~Turn() { HandOver(call_); }

 private:
  void* call_;
};

}  // namespace dumplens::relay
