#pragma once

#include <atomic>
#include <thread>

#include "lib/io/listener.h"
#include "lib/kube/client.h"
#include "lib/net/certificate.h"
#include "operator/metrics.h"
#include "operator/settings.h"

namespace proofbox {

// Serves the webhook on `loop` with the stored certificate, and keeps the API server trusting it. Every replica
// has one. It must last as long as the loop runs.
class WebhookServer {
 public:
  WebhookServer(io::Loop& loop, const kube::Client& client, const Settings& settings, Metrics& metrics);

  bool ready() const { return listening_ && trusted_; }

 private:
  Result<> Refresh();
  void Listen(const net::Certificate& certificate);

  io::Loop& loop_;
  const kube::Client& client_;
  const Settings& settings_;
  Metrics& metrics_;
  io::ListenerPtr listener_;  // the loop's alone
  std::string served_chain_;  // the thread's alone
  std::atomic<bool> listening_ = false, trusted_ = false;
  std::jthread thread_;
};

}  // namespace proofbox
