#include "supervisor/proxy/tunnel.h"

#include "supervisor/proxy/first_bytes.h"

namespace proofbox::supervisor {

void Tunnel::OnOrigin() {
  record_.protocol = record_.permit.protocol;
  client_->Write(kEstablished);
  record_.protocol == policy::Protocol::kTls ? AwaitClientHello() : SpliceToOrigin(client_);
}

void Tunnel::AwaitClientHello() {
  const auto not_tls = [this] {
    record_.protocol = policy::Protocol::kTcp;
    Stop(WrongProtocol(record_.permit, policy::Protocol::kTcp));
  };
  first_bytes_.Start(kTimeForFirstBytes, WhileOpen(not_tls));
  const policy::Host& host = record_.asked.url.target.host;
  // With no name, a shared server would answer as its default site.
  AwaitFirstBytes(client_, host, !host.address, WhileOpen([this, not_tls](const OrRefusal<bool>& tls) {
                    first_bytes_.Cancel();
                    if (tls && *tls) return SpliceToOrigin(client_);
                    if (tls) return client_->has_unread() ? not_tls() : Abandon();
                    answered_ = true;  // by an alert
                    Stop(tls.error());
                  }));
}

}  // namespace proofbox::supervisor
