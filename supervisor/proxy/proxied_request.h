#pragma once

#include <memory>

#include "supervisor/proxy/context.h"

namespace proofbox::supervisor {

// A tunnel or a request, from its decision to its audit line. Its session owns it, and ends it before dropping it.
class ProxiedRequest : public std::enable_shared_from_this<ProxiedRequest> {
 public:
  using OnEnd = std::function<void(bool keep_client)>;

  ProxiedRequest(Context& context, io::StreamPtr client, AuditRecord record, OnEnd on_end)
      : context_(context), client_(std::move(client)), record_(std::move(record)), on_end_(std::move(on_end)) {}
  virtual ~ProxiedRequest() = default;

  virtual void Start() = 0;

  // Ends it if the rules no longer allow it as it is.
  void Review();
  // Says why if the client has had no answer yet, and otherwise cuts the connection.
  void Stop(wire::Refusal why);

 protected:
  // Does nothing once the passage has ended.
  template <class Function>
  auto WhileOpen(Function function) {
    return [weak = weak_from_this(), function = std::move(function)](auto&&... arguments) {
      if (const auto self = weak.lock(); self && !self->ended_)
        function(std::forward<decltype(arguments)>(arguments)...);
    };
  }

  // Calls OnOrigin with a new connection, or stops.
  void Dial();
  // The same for one that is open, if the rules allow its address.
  void Use(Origin origin, Permit permit);
  virtual void OnOrigin() = 0;
  // Counts its bytes, and gives it up.
  Origin ReleaseOrigin();
  void End(bool keep_client);

  Context& context_;
  const io::StreamPtr client_;
  AuditRecord record_;
  Origin origin_;
  bool answered_ = false;

 private:
  OrRefusal<Permit> AuthorizeAt(const std::optional<IpAddress>& address) const;

  OnEnd on_end_;
  bool ended_ = false;
  std::uint64_t written_before_ = 0, read_before_ = 0;
};

// Sends Proofbox's own answer, and ends the connection.
void Refuse(io::Stream& client, const Rules& rules, const AuditRecord& record);

}  // namespace proofbox::supervisor
