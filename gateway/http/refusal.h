#pragma once

#include <stdexcept>
#include <string>

#include "lib/base/text.h"

namespace proofbox::gateway {

// The HTTP status and the Connect protocol's code of one kind of failure.
struct RefusalKind {
  int status;
  const char* code;
  bool may_retry = false;
  bool cuts_streams = false;  // in place of ending them with an error
};

inline constexpr RefusalKind kInvalid{400, "invalid_argument"};
inline constexpr RefusalKind kUnsupported{400, "unimplemented"};
inline constexpr RefusalKind kUnauthenticated{401, "unauthenticated"};
inline constexpr RefusalKind kForbidden{403, "permission_denied"};
inline constexpr RefusalKind kNotFound{404, "not_found"};
inline constexpr RefusalKind kWrongMethod{405, "unimplemented"};
inline constexpr RefusalKind kExists{409, "already_exists"};
inline constexpr RefusalKind kWrongState{409, "failed_precondition"};
inline constexpr RefusalKind kTooLarge{413, "invalid_argument"};
inline constexpr RefusalKind kBadRange{416, "out_of_range"};
inline constexpr RefusalKind kOverQuota{429, "resource_exhausted"};
inline constexpr RefusalKind kTooBusy{429, "resource_exhausted", true};
inline constexpr RefusalKind kInternal{500, "internal"};
inline constexpr RefusalKind kUnreachable{502, "unavailable"};
// The SDKs say that a sandbox was killed when its stream is cut and /health then says that it was not found.
inline constexpr RefusalKind kGone{502, "unavailable", false, true};
// For `unavailable` and `deadline_exceeded` the SDKs advise a longer timeout, which would not help here.
inline constexpr RefusalKind kInterrupted{503, "aborted"};
inline constexpr RefusalKind kTryLater{503, "unavailable", true};
inline constexpr RefusalKind kTimedOut{504, "deadline_exceeded"};
inline constexpr RefusalKind kDiskFull{507, "internal"};

// Thrown to end a call. Its message goes to the client.
class Refusal : public std::runtime_error {
 public:
  template <class... Parts>
  explicit Refusal(const RefusalKind& kind, const Parts&... message) : runtime_error(Cat(message...)), kind_(kind) {}

  const RefusalKind& kind() const { return kind_; }

 private:
  RefusalKind kind_;
};

}  // namespace proofbox::gateway
