#include "supervisor/examination.h"

namespace proofbox::supervisor {
namespace {

// Waking for each probe costs more than serving it, so a supervisor with many guards lets their work gather.
Duration PauseFor(std::size_t guards) {
  constexpr std::size_t kGuardsPerMillisecond = 200;
  return std::min(Duration(guards / kGuardsPerMillisecond), 25ms);
}

}  // namespace

Examination::Examination(const wire::Keyring& keyring, std::vector<std::string> addresses, ClusterDns dns,
                         Handlers handlers)
    : handlers_(std::move(handlers)),
      link_(keyring, [this](const wire::Message& message) { HandleOperator(message); }),
      examiner_(loop_, allowed_, forbidden_,
                {keyring, std::move(addresses), std::move(dns),
                 [this](const wire::Message& message) { return link_.Send(message); }, handlers_.cut_off,
                 [this](const std::string& key_id) { return ValueOf(authorities_, key_id); }}) {}

Examination::~Examination() { loop_.Stop(); }

Result<> Examination::Start(const IpAddress& address, wire::SupervisorPorts& ports) {
  const auto listen = [&](std::uint16_t& port, auto& server, io::ListenerPtr& kept) {
    const auto serve = [&server](io::StreamPtr stream) { server.Serve(std::move(stream)); };
    return io::ListenFairly(loop_, {address, port}, serve).map([&](io::ListenerPtr listener) {
      kept = std::move(listener);
      port = kept->port();
    });
  };
  return allowed_.Listen(loop_, {address, ports.allowed})
      .and_then([&] {
        return forbidden_.Listen(loop_, {address, ports.witness});
      })
      .and_then([&] { return listen(ports.guard, examiner_, guards_); })
      .and_then([&] { return listen(ports.link, link_, operators_); })
      .map([&] {
        ports.allowed = allowed_.port();
        ports.witness = forbidden_.port();
        thread_ = std::jthread([this] { loop_.RunInTurns([this] { return PauseFor(examiner_.guards()); }); });
      });
}

void Examination::Instruct(wire::Instructions instructions, StringMap authorities) {
  loop_.Post([this, instructions = std::move(instructions), authorities = std::move(authorities)] {
    authorities_ = authorities;
    examiner_.Instruct(instructions);
  });
}

bool Examination::TellOperator(wire::Message message) {
  if (!link_.connected()) return false;
  loop_.Post([this, message = std::move(message)] { link_.Send(message); });
  return true;
}

void Examination::HandleOperator(const wire::Message& message) {
  if (const auto* decision = std::get_if<wire::Decision>(&message)) examiner_.Deliver(*decision);
  if (const auto* retest = std::get_if<wire::Retest>(&message)) examiner_.Deliver(*retest);
  if (const auto* configure = std::get_if<wire::Configure>(&message)) handlers_.on_configure(*configure);
}

}  // namespace proofbox::supervisor
