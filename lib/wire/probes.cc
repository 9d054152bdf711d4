#include "lib/wire/probes.h"

#include "lib/io/listener.h"

namespace proofbox::wire {
namespace {

constexpr int kDatagramsPerWindow = 4;

// Its timer keeps it alive; sockets refer to it weakly, so that they close when it ends.
class Volley : public std::enable_shared_from_this<Volley> {
 public:
  Volley(io::Loop& loop, std::vector<Probe> probes, Duration window,
         std::function<void(const std::vector<Probe>&)> done)
      : loop_(loop),
        probes_(std::move(probes)),
        replied_(probes_.size()),
        sockets_(probes_.size()),
        window_(window),
        timer_(loop),
        done_(std::move(done)) {}

  void Start() {
    for (std::size_t i = 0; i < probes_.size(); ++i) {
      probes_[i].transport == Transport::kTcp ? Connect(i) : OpenDatagramSocket(i);
    }
    SendDatagrams(kDatagramsPerWindow);
  }

 private:
  void Connect(std::size_t i) {
    io::Dial(loop_, probes_[i].target, window_, [weak = weak_from_this(), i](Result<io::StreamPtr> stream) {
      const auto self = weak.lock();
      if (!self || !stream) return;
      self->probes_[i].reached = true;
      (*stream)->CloseAfter(self->window_);
      (*stream)->Write(self->probes_[i].payload);
      (*stream)->ReadSome([weak, i](const Result<std::string_view>& reply) {
        if (const auto alive = weak.lock(); alive && reply) alive->Replied(i);
      });
    });
  }

  // A socket of its own gives each probe a new flow, so no earlier one's connection tracking lets it through.
  void OpenDatagramSocket(std::size_t i) {
    const auto on_reply = [weak = weak_from_this(), i](auto&, std::string_view, const Endpoint& from) {
      if (const auto self = weak.lock(); self && from.address == self->probes_[i].target.address) self->Replied(i);
    };
    sockets_[i] = io::ListenForDatagrams(loop_, {}, on_reply).value_or(nullptr);
  }

  void SendDatagrams(int left) {
    if (left == 0) return End();
    for (std::size_t i = 0; i < probes_.size(); ++i) {
      if (sockets_[i] && !replied_[i]) sockets_[i]->Send(probes_[i].payload, probes_[i].target);
    }
    timer_.Start(window_ / kDatagramsPerWindow, [self = shared_from_this(), left] { self->SendDatagrams(left - 1); });
  }

  void Replied(std::size_t i) {
    probes_[i].reached = true;
    replied_[i] = true;
    if (std::ranges::count(replied_, false) == 0) End();
  }

  void End() {
    timer_.Cancel();
    if (done_) std::exchange(done_, {})(probes_);
  }

  io::Loop& loop_;
  std::vector<Probe> probes_;
  std::vector<bool> replied_;
  std::vector<io::DatagramSocketPtr> sockets_;
  Duration window_;
  io::Timer timer_;
  std::function<void(const std::vector<Probe>&)> done_;
};

}  // namespace

Route RouteOf(Transport transport, const IpAddress& address) {
  if (transport == Transport::kTcp) return address.is_v4() ? Route::kTcp4 : Route::kTcp6;
  return address.is_v4() ? Route::kUdp4 : Route::kUdp6;
}

std::vector<Probe> NonceProbes(const std::vector<IpAddress>& addresses, std::uint16_t port, const std::string& nonce) {
  std::vector<Probe> probes;
  for (const IpAddress& address : addresses) {
    for (const Transport transport : {Transport::kTcp, Transport::kUdp}) {
      probes.push_back({transport, {address, port}, nonce + "\n"});
    }
  }
  return probes;
}

void SendProbes(io::Loop& loop, std::vector<Probe> probes, Duration window,
                std::function<void(const std::vector<Probe>&)> done) {
  std::make_shared<Volley>(loop, std::move(probes), window, std::move(done))->Start();
}

}  // namespace proofbox::wire
