#pragma once

#include <gtest/gtest.h>

#include "operator/control/context.h"
#include "tests/operator/fixtures.h"
#include "tests/support/scripted_transport.h"

namespace proofbox {

// What a controller works with, over a stand-in for the API server.
template <class Server = ScriptedTransport>
class ContextTest : public testing::Test {
 protected:
  const RootKey key_ = TestKey();
  const Settings settings_{};
  Server api_;
  kube::Client client_{api_, "test"};
  Cluster cluster_{key_};
  kube::EventRecorder events_{client_, "test"};
  Metrics metrics_;
  Context context_{client_, cluster_, settings_, key_, events_, metrics_};
};

}  // namespace proofbox
