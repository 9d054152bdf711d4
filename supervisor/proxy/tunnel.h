#pragma once

#include "supervisor/proxy/passage.h"

namespace proofbox::supervisor {

// An opaque CONNECT tunnel. Of what passes, it checks only the name in a ClientHello.
class Tunnel : public Passage {
 public:
  using Passage::Passage;

  void Start() override { Dial(); }

 private:
  void OnOrigin() override;
};

}  // namespace proofbox::supervisor
