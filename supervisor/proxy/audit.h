#pragma once

#include "lib/io/loop.h"
#include "lib/wire/messages.h"
#include "supervisor/proxy/authorize.h"

namespace proofbox::supervisor {

// One decision, and what came of it.
struct AuditRecord {
  std::string pod;
  RequestTarget asked;
  std::int64_t generation = 0;
  Instant began = SteadyTime();
  Permit permit;
  std::optional<IpAddress> address;
  int status = 0;                        // the upstream's
  std::optional<wire::Refusal> refusal;  // or why it was cut short
  std::uint64_t bytes_out = 0, bytes_in = 0;
};

// A JSON line for each record, in batches.
class Audit {
 public:
  using Sink = std::function<void(std::string_view lines)>;

  Audit(io::Loop& loop, Sink sink) : timer_(loop), sink_(std::move(sink)) {}

  void Write(const std::string& policy_name, const AuditRecord& record);
  void Flush();

  // Its reader resets it.
  wire::Traffic& traffic() { return traffic_; }

 private:
  io::Timer timer_;
  Sink sink_;
  std::string lines_;
  wire::Traffic traffic_;
};

}  // namespace proofbox::supervisor
