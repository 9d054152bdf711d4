#include "guard/relay.h"

#include "lib/base/log.h"
#include "lib/io/splice.h"

namespace proofbox::guard {
namespace {

constexpr std::size_t kMostBeingRefused = 64;

}  // namespace

void Relay::Serve(const io::StreamPtr& client) {
  auto share = io::DescriptorsAreShort() ? nullptr : quota_.Take("relayed", limit_);
  if (share) {
    client->Hold(std::move(share));
    return Forward(client, 4);
  }
  // A refusal holds its connection for a moment too, so past a few the connection is only closed.
  share = quota_.Take("refused", kMostBeingRefused);
  if (!share) return;
  client->Hold(std::move(share));
  wire::Refuse(*client, {wire::kTooManyConnections, "the sandbox has too many connections open"});
}

void Relay::Forward(const io::StreamPtr& client, int tries) {
  if (refusal_) return wire::Refuse(*client, *refusal_);
  io::Dial(loop_, proxy_, 2s, [this, client, tries](const Result<io::StreamPtr>& supervisor) {
    if (refusal_) return wire::Refuse(*client, *refusal_);
    if (!supervisor && tries > 1) return Forward(client, tries - 1);  // the Service may pick another replica
    if (!supervisor) {
      return wire::Refuse(*client, {wire::kUnavailable, "cannot reach the supervisor: " + supervisor.error()});
    }
    (*supervisor)->Write(preamble_ + "\n");
    io::Splice(client, *supervisor, [this, entry = clients_.insert(clients_.end(), client)] { clients_.erase(entry); });
  });
}

void Relay::CutOff(const std::string& why) {
  if (!refusal_) log::Warning("the workload is cut off", {{"why", why}});
  refusal_ = wire::Refusal{wire::kDenied, "the sandbox is cut off: " + why};
  for (const auto& entry : std::list(clients_)) {
    if (const io::StreamPtr client = entry.lock()) client->Close();
  }
}

}  // namespace proofbox::guard
