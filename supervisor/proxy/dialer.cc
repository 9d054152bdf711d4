#include "supervisor/proxy/dialer.h"

#include "lib/base/crypto.h"
#include "lib/io/quota.h"

namespace proofbox::supervisor {
namespace {

constexpr int kLookupsPerPod = 4;
constexpr int kAddressesTriedPerFamily = 2;
constexpr Duration kSetUpTime = 15s;

const wire::RefusalKind& KindOf(const std::string& dial_error) {
  if (dial_error.starts_with(io::kNoAnswer)) return wire::kConnectTimeout;
  return dial_error.starts_with(io::kRefused) ? wire::kConnectionRefused : wire::kUpstreamUnreachable;
}

}  // namespace

class Dialer::Attempt : public std::enable_shared_from_this<Attempt> {
 public:
  Attempt(Dialer& dialer, DialRequest request)
      : dialer_(dialer), request_(std::move(request)), hop_(request_.asked.url.target) {
    if (const policy::Target* proxy = dialer_.rules_.settings.ProxyFor(hop_.host)) {
      hop_ = *proxy;
      through_proxy_ = true;
    }
  }

  const policy::Host& host() const { return hop_.host; }
  bool wanted() const { return !request_.wanted.expired(); }

  void Choose(const Result<std::vector<IpAddress>>& resolved) {
    if (!resolved || resolved->empty()) {
      return Done(Refused(wire::kLookupFailed, "cannot resolve ", host().text, ": ",
                          resolved ? "it has no address" : resolved.error()));
    }
    for (const IpAddress& address : *resolved) {
      const auto kin = std::ranges::count(addresses_, address.is_v4(), &IpAddress::is_v4);
      if (kin >= kAddressesTriedPerFamily) continue;
      const auto permit = through_proxy_ ? Permit()
                                         : AuthorizeRequest(dialer_.rules_, dialer_.own_rules_.Of(request_.pod),
                                                            request_.asked, address);
      if (permit) addresses_.push_back(address);
      if (!permit && !failure_) failure_ = permit.error();
    }
    if (!addresses_.empty()) failure_.reset();
    DialNext();
  }

 private:
  void Done(OrRefusal<Origin> outcome) const {
    if (wanted()) request_.done(std::move(outcome));
  }

  void DialNext() {
    if (!wanted()) return;
    if (addresses_.empty()) return Done(tl::unexpected(failure_.value_or(wire::Refusal())));
    if (io::DescriptorsAreShort()) return Done(Refused(wire::kUnavailable, "the supervisor is out of descriptors"));
    const Endpoint remote{addresses_.front(), hop_.port};
    addresses_.pop_front();
    dialer_.upstreams_.Dial(remote, [self = shared_from_this(), remote](const Result<io::StreamPtr>& stream) {
      if (stream) return self->Connected(*stream, remote.address);
      // The first address is the likeliest to be meant.
      if (!self->failure_) {
        self->failure_ = {KindOf(stream.error()),
                          Cat("cannot connect to ", self->through_proxy_ ? "the upstream proxy at " : "",
                              remote.ToString(), ": ", stream.error())};
      }
      self->DialNext();
    });
  }

  void Connected(const io::StreamPtr& stream, const IpAddress& address) {
    if (!wanted()) return;
    // Proxies commonly allow CONNECT to port 443 alone.
    const bool plain = !request_.asked.http2 && !request_.asked.is_connect() && !request_.asked.url.tls &&
                       request_.asked.method != policy::kWebSocket;
    origin_ = {stream, through_proxy_ ? request_.asked.url.target.host.address : address, through_proxy_ && plain};
    through_proxy_ && !plain ? AskProxy() : Secure();
  }

  void AskProxy() {
    const std::string target = request_.asked.url.target.ToString();
    origin_.stream->CloseAfter(kSetUpTime);
    const std::string& login = dialer_.encoded_proxy_login_;
    origin_.stream->Write(Cat("CONNECT ", target, " HTTP/1.1\r\nHost: ", target,
                              login.empty() ? "" : "\r\nProxy-Authorization: Basic " + login, "\r\n\r\n"));
    origin_.stream->ReadUntil(
        "\r\n\r\n", net::kLongestHead, [self = shared_from_this()](const Result<std::string>& head) {
          const std::string line = head ? head->substr(0, head->find('\r')) : head.error();
          if (head && line.starts_with("HTTP/1.") && line.substr(std::min(line.size(), sizeof "HTTP/1.1"), 1) == "2")
            return self->Secure();
          self->Done(Refused(wire::kUpstreamUnreachable, "the upstream proxy did not open a tunnel: ", Quote(line)));
        });
  }

  void Secure() {
    if (!wanted()) return;
    if (!request_.asked.url.tls) return Finish();
    origin_.stream->CloseAfter(kSetUpTime);
    const std::string& name = request_.asked.url.target.host.text;
    const auto finish = [self = shared_from_this(), name](const auto& secured) {
      if (secured) return self->Finish();
      const auto& [bad_certificate, why, was_cut_off] = secured.error();
      if (bad_certificate)
        return self->Done(Refused(wire::kBadCertificate, "the certificate of ", name, " is not trusted: ", why));
      self->Done(Refused(self->origin_.stream->closed() ? wire::kConnectTimeout : wire::kTlsFailed, "no TLS with ",
                         name, ": ", why));
    };
    dialer_.trust_.Connect(origin_.stream, name, finish, request_.asked.http2);
  }

  void Finish() {
    origin_.stream->CancelDeadline();
    Done(std::move(origin_));
  }

  Dialer& dialer_;
  const DialRequest request_;
  policy::Target hop_;
  bool through_proxy_ = false;
  std::deque<IpAddress> addresses_;
  std::optional<wire::Refusal> failure_;
  Origin origin_;
};

void Dialer::SetProxyLogin(std::string_view login) { encoded_proxy_login_ = EncodeBase64(login); }

void Dialer::Open(DialRequest request) {
  const std::string pod = request.pod;
  const auto attempt = std::make_shared<Attempt>(*this, std::move(request));
  if (const auto literal = attempt->host().address) return attempt->Choose(std::vector{*literal});
  auto& waiting = lookups_[pod].waiting;
  std::erase_if(waiting, [](const auto& earlier) { return !earlier->wanted(); });
  waiting.push_back(attempt);
  RunLookups(pod);
}

void Dialer::RunLookups(const std::string& pod) {
  Lookups& lookups = lookups_[pod];
  if (lookups.running == 0 && lookups.waiting.empty()) {
    lookups_.erase(pod);
    return;
  }
  if (lookups.running == kLookupsPerPod || lookups.waiting.empty()) return;
  const auto attempt = std::move(lookups.waiting.front());
  lookups.waiting.pop_front();
  ++lookups.running;
  upstreams_.Resolve(attempt->host().text, [this, pod, attempt](const Result<std::vector<IpAddress>>& resolved) {
    --lookups_[pod].running;
    attempt->Choose(resolved);
    RunLookups(pod);
  });
}

}  // namespace proofbox::supervisor
