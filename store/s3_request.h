#pragma once

#include "lib/base/json.h"
#include "store/backend.h"

namespace proofbox::store {

struct S3Request {
  const char* method;
  std::string key;  // empty for the bucket itself
  StringMap query;
  std::string_view body;
  Backend::Sink sink;        // takes a successful reply's body, in place of S3Reply
  std::uint64_t offset = 0;  // at which that starts
};

struct S3Reply {
  std::string body, etag;
};

// Signed with AWS Signature Version 4. Any status but 2xx is an error. A failure that may pass is tried again, and a
// download goes on where it broke off.
Result<S3Reply> Send(const Bucket& bucket, const S3Request& request);

// The text of each element with this name.
std::vector<std::string> ElementsOf(std::string_view xml, std::string_view name);

}  // namespace proofbox::store
