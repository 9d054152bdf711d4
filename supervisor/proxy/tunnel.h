#pragma once

#include "supervisor/proxy/proxied_request.h"

namespace proofbox::supervisor {

// A CONNECT under a TLS or a TCP rule. Of what passes, it checks at most the name in a ClientHello.
class Tunnel : public ProxiedRequest {
 public:
  Tunnel(Context& context, AuditRecord record, io::StreamPtr client)
      : ProxiedRequest(context, std::move(record)), client_(std::move(client)), first_bytes_(client_->loop()) {}

 private:
  void Connect() override { Dial(); }
  void OnOrigin() override;
  void RefuseClient(const wire::Refusal& refusal) override { wire::Refuse(*client_, refusal); }
  void CloseClient() override { client_->Close(); }
  void CloseOrigin() override { origin_.stream->Close(); }
  Bytes CountBytes() const override { return {origin_.stream->bytes_written(), origin_.stream->bytes_read()}; }
  std::size_t Buffered() const override { return client_->buffered() + origin_.stream->buffered(); }

  void AwaitClientHello();

  const io::StreamPtr client_;
  io::Timer first_bytes_;
};

}  // namespace proofbox::supervisor
