#pragma once

#include "supervisor/proxy/masker.h"
#include "supervisor/proxy/proxied_request.h"

namespace proofbox::supervisor {

// One request and its response, streamed both ways at once. Each is written anew from what was parsed, so the two
// sides cannot disagree on where a message ends.
class Exchange : public ProxiedRequest {
 public:
  // `request` has its head.
  Exchange(Context& context, io::StreamPtr client, AuditRecord record, OnEnd on_end, net::HttpParser request);

  void Start() override;

 private:
  // exchange_request.cc
  void OnOrigin() override;
  OrRefusal<std::string> HeadToSend();
  void ReadRequest();
  void TakeRequest(const Result<std::string_view>& data);
  bool is_upgrade() const { return record_.asked.method == policy::kWebSocket; }
  bool IsSafeToRepeat() const;

  // exchange_response.cc
  void ReadResponse();
  void TakeResponse(std::string_view data);
  OrRefusal<void> TakeResponseHead(std::string& out);
  OrRefusal<void> CheckUpgrade(int status) const;
  void OriginEnded(const std::string& error);
  void SwitchProtocols(std::string_view unread);
  void Complete(bool origin_is_clean);

  net::HttpParser request_;
  std::optional<net::HttpParser> response_;
  Masker masker_;
  bool reused_ = false, heard_ = false;
  bool client_finished_ = false, keep_client_ = false, chunking_ = false;
};

}  // namespace proofbox::supervisor
