#pragma once

#include "gateway/http/call.h"

namespace proofbox::gateway {

// The response to one `tools/call`. It is JSON if the tool is quick, and otherwise a stream of events, whose progress
// keeps the client and any proxy from giving up.
class ToolReply {
 public:
  ToolReply(io::Loop& loop, Call& call, const Json& request, bool is_stateless);

  // `json` is the text of the tool's result.
  Task<> Succeed(std::string json);
  // A tool's failure is a result, so that the model sees it.
  void Fail(const std::string& why);
  // A request that its client has cancelled gets no answer.
  void EndWithoutAnswer();

 private:
  void ReportProgress();

  Call& call_;
  const std::string start_;           // of the answer, up to its result's own members
  const std::string progress_token_;  // as JSON
  const Instant began_ = SteadyTime();
  io::Timer progress_;
};

}  // namespace proofbox::gateway
