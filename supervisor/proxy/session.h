#pragma once

#include "supervisor/proxy/proxied_request.h"

namespace proofbox::supervisor {

// One connection from a sandbox: a tunnel, or one request after another.
class Session : public std::enable_shared_from_this<Session> {
 public:
  Session(Context& context, io::StreamPtr client, std::string pod, net::Authority& authority, io::Callback on_end)
      : context_(context),
        client_(std::move(client)),
        pod_(std::move(pod)),
        authority_(authority),
        on_end_(std::move(on_end)) {}

  void Start() { AwaitRequest(); }

  // Each of these may end it.
  void Review();
  void CheckTime(Instant now);
  void Stop(const wire::Refusal& why);

  const std::string& pod() const { return pod_; }

 private:
  // A session's owner drops it when it ends.
  template <class Function>
  auto WhileOpen(Function function) {
    return [weak = weak_from_this(), function = std::move(function)](auto&&... arguments) {
      if (const auto self = weak.lock(); self && self->on_end_)
        function(std::forward<decltype(arguments)>(arguments)...);
    };
  }

  void AwaitRequest();
  void ReadHead();
  void TakeHead(std::string_view data);
  void Route(AuditRecord record);
  void Inspect(const AuditRecord& record);
  void Refuse(AuditRecord record, wire::Refusal why);
  void Drop(AuditRecord record, wire::Refusal why);
  void End();
  AuditRecord NewRecord() const { return {.pod = pod_, .generation = context_.rules.generation}; }

  Context& context_;
  const io::StreamPtr client_;
  const std::string pod_;
  net::Authority& authority_;
  io::Callback on_end_;
  std::optional<policy::Url> inside_;  // the CONNECT that is being inspected
  std::optional<net::HttpParser> request_;
  std::shared_ptr<ProxiedRequest> passage_;
  std::uint64_t bytes_seen_ = 0;
  Instant since_ = SteadyTime();  // of the last byte in a passage, and otherwise of the wait for a head
};

}  // namespace proofbox::supervisor
