#include "supervisor/proxy/first_bytes.h"

#include "lib/net/client_hello.h"

namespace proofbox::supervisor {
namespace {

using Kind = net::FirstBytes::Kind;

constexpr std::string_view kAccessDeniedAlert("\x15\x03\x03\x00\x02\x02\x31", 7);
// Each piece has the whole read again, so a client cannot be allowed a byte at a time.
constexpr int kMostPieces = 256;

struct Wait {
  void operator()(const Result<std::string_view>& data) {
    if (seen.empty() && (!data || data->empty())) return done(false);  // the next read finds the same
    const bool more = data && !data->empty() && ++pieces < kMostPieces;
    const net::FirstBytes opening = net::ReadFirstBytes(seen.append(data.value_or("")));
    if (opening.kind == Kind::kIncomplete && more) return io::StreamPtr(client)->ReadSome(std::move(*this));

    const OrRefusal<bool> outcome = Check(opening);
    outcome ? client->Unread(seen) : client->Write(kAccessDeniedAlert);
    done(outcome);
  }

  OrRefusal<bool> Check(const net::FirstBytes& opening) const {
    if (opening.kind == Kind::kNotTls) return false;
    if (opening.kind != Kind::kClientHello) return Refused(wire::kBadRequest, "the TLS ClientHello cannot be read");
    const auto named = policy::Host::Parse(opening.server_name);
    if ((opening.server_name.empty() && !needs_name) || (named && named->text == host)) return true;
    return Refused(wire::kDenied, "the TLS server name, ", Quote(opening.server_name), ", differs from the target");
  }

  io::StreamPtr client;
  std::string host;
  bool needs_name;
  std::function<void(const OrRefusal<bool>&)> done;
  std::string seen;
  int pieces = 0;
};

}  // namespace

void AwaitFirstBytes(const io::StreamPtr& client, const policy::Host& host, bool needs_name,
                     std::function<void(const OrRefusal<bool>&)> done) {
  client->ReadSome(Wait{client, host.text, needs_name, std::move(done)});
}

}  // namespace proofbox::supervisor
