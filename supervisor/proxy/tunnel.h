#pragma once

#include "supervisor/proxy/proxied_request.h"

namespace proofbox::supervisor {

// An opaque CONNECT tunnel. Of what passes, it checks only the name in a ClientHello.
class Tunnel : public ProxiedRequest {
 public:
  using ProxiedRequest::ProxiedRequest;

  void Start() override { Dial(); }

 private:
  void OnOrigin() override;
};

}  // namespace proofbox::supervisor
