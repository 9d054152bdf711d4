#include "supervisor/proxy/proxied_request.h"

namespace proofbox::supervisor {

void Refuse(io::Stream& client, const Rules& rules, const AuditRecord& record) {
  wire::Refusal refusal = record.refusal.value_or(wire::Refusal());
  refusal.request = record.asked.ToString();
  if (!record.pod.empty()) refusal.policy = rules.policy_name;
  wire::Refuse(client, refusal);
}

OrRefusal<Permit> ProxiedRequest::AuthorizeAt(const std::optional<IpAddress>& address) const {
  auto permit = AuthorizeRequest(context_.rules, record_.asked, address);
  if (permit && permit->inspected && record_.asked.is_connect()) {
    return Refused(wire::kDenied, "the policy now checks each request to this host: connect again");
  }
  return permit;
}

void ProxiedRequest::Review() {
  const auto permit = AuthorizeAt(origin_.address);
  if (!permit) return Stop(permit.error());
  if (origin_.stream && permit->credential != record_.permit.credential) {
    Stop({wire::kDenied, "the policy has changed which credential this request carries"});
  }
}

void ProxiedRequest::Dial() {
  const auto opened = [this](OrRefusal<Origin> origin) {
    if (!origin) return Stop(origin.error());
    // The rules may have changed while this was dialled.
    auto permit = AuthorizeAt(origin->address);
    permit ? Use(std::move(*origin), std::move(*permit)) : Stop(permit.error());
  };
  context_.dialer.Open({record_.pod, record_.asked, weak_from_this(), WhileOpen(opened)});
}

void ProxiedRequest::Use(Origin origin, Permit permit) {
  origin_ = std::move(origin);
  written_before_ = origin_.stream->bytes_written();
  read_before_ = origin_.stream->bytes_read();
  record_.permit = std::move(permit);
  record_.address = origin_.address;
  record_.generation = context_.rules.generation;
  OnOrigin();
}

Origin ProxiedRequest::ReleaseOrigin() {
  record_.bytes_out += origin_.stream->bytes_written() - written_before_;
  record_.bytes_in += origin_.stream->bytes_read() - read_before_;
  return std::exchange(origin_, {});
}

void ProxiedRequest::Stop(wire::Refusal why) {
  if (ended_) return;
  const auto self = shared_from_this();
  record_.refusal = std::move(why);
  if (answered_) {
    client_->Close();
  } else {
    Refuse(*client_, context_.rules, record_);
  }
  End(false);
}

void ProxiedRequest::End(bool keep_client) {
  const auto self = shared_from_this();
  ended_ = true;
  if (origin_.stream) ReleaseOrigin().stream->Close();
  context_.audit.Write(context_.rules.policy_name, record_);
  std::exchange(on_end_, {})(keep_client);
}

}  // namespace proofbox::supervisor
