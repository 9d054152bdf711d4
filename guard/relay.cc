#include "guard/relay.h"

#include "lib/io/splice.h"

namespace proofbox::guard {

void Relay::Serve(const io::StreamPtr& client, int tries) {
  if (refusal_) return wire::Refuse(*client, *refusal_);
  io::Dial(loop_, proxy_, 2s, [this, client, tries](const Result<io::StreamPtr>& supervisor) {
    if (refusal_) return wire::Refuse(*client, *refusal_);
    if (!supervisor && tries > 1) return Serve(client, tries - 1);  // the Service may pick another replica
    if (!supervisor) {
      return wire::Refuse(*client, {wire::kUnavailable, "cannot reach the supervisor: " + supervisor.error()});
    }
    (*supervisor)->Write(preamble_ + "\n");
    io::Splice(client, *supervisor, [this, entry = clients_.insert(clients_.end(), client)] { clients_.erase(entry); });
  });
}

void Relay::CutOff(const std::string& why) {
  refusal_ = wire::Refusal{wire::kDenied, "the sandbox is cut off: " + why};
  for (const auto& entry : std::list(clients_)) {
    if (const io::StreamPtr client = entry.lock()) client->Close();
  }
}

}  // namespace proofbox::guard
