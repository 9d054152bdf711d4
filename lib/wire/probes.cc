#include "lib/wire/probes.h"

#include <poll.h>

#include <array>

#include "lib/io/asio.h"

namespace proofbox::wire {
namespace {

constexpr int kDatagramsPerWindow = 4;

void NoteNotSent(Probe& probe, const std::error_code& error) {
  const bool no_route = error == std::errc::network_unreachable || error == std::errc::host_unreachable;
  probe.outcome = no_route ? ProbeOutcome::kNoRoute : ProbeOutcome::kLocalError;
  probe.error = error.message();
}

// Probes that are sent together. Its timer keeps it alive; sockets refer to it weakly, so that they close when it ends.
class ProbeBatch : public std::enable_shared_from_this<ProbeBatch> {
 public:
  ProbeBatch(io::SocketReserve& sockets, std::vector<Probe> probes, Duration window,
             std::function<void(const std::vector<Probe>&)> done)
      : reserve_(sockets),
        probes_(std::move(probes)),
        connections_(probes_.size()),
        window_(window),
        timer_(sockets.loop()),
        done_(std::move(done)) {}

  void Start() {
    datagrams_ = reserve_.TakeUdp([weak = weak_from_this()](auto&, std::string_view data, const Endpoint& from) {
      if (const auto self = weak.lock()) self->NoteDatagram(data, from);
    });
    for (std::size_t i = 0; i < probes_.size(); ++i) {
      if (probes_[i].transport == Transport::kTcp) Connect(i);
    }
    SendDatagrams(kDatagramsPerWindow);
  }

 private:
  // Asio's connect gives a local failure and the network's answer in the same way, and here the difference matters.
  void Connect(std::size_t i) {
    Probe& probe = probes_[i];
    auto socket = reserve_.TakeTcp();
    if (!socket) {
      probe.error = socket.error();
      return;
    }
    const io::Tcp::endpoint remote = io::RemoteFor(**socket, probe.target);
    if (connect((*socket)->native_handle(), remote.data(), remote.size()) != 0 && errno != EINPROGRESS &&
        errno != ECONNREFUSED) {
      return NoteNotSent(probe, {errno, std::generic_category()});
    }
    probe.outcome = ProbeOutcome::kSilent;
    connections_[i] = std::move(*socket);
    Await(i, io::Tcp::socket::wait_write, &ProbeBatch::SendPayload);
  }

  void Await(std::size_t i, io::Tcp::socket::wait_type event, void (ProbeBatch::*next)(std::size_t)) {
    connections_[i]->async_wait(event, [weak = weak_from_this(), i, next](io::ErrorCode) {
      if (const auto self = weak.lock(); self && self->done_) ((*self).*next)(i);
    });
  }

  // Gives whether the connection was accepted, even if it has been reset since.
  bool NoteIfAccepted(std::size_t i) {
    const int socket = connections_[i]->native_handle();
    pollfd ready{socket, POLLOUT, 0};
    int error = 0;
    socklen_t size = sizeof error;
    if (poll(&ready, 1, 0) != 1 || getsockopt(socket, SOL_SOCKET, SO_ERROR, &error, &size) != 0) return false;
    io::ErrorCode not_connected;
    connections_[i]->remote_endpoint(not_connected);
    if (not_connected && error != ECONNRESET && error != EPIPE) return false;
    probes_[i].outcome = ProbeOutcome::kReached;
    return true;
  }

  void SendPayload(std::size_t i) {
    if (!NoteIfAccepted(i)) return;
    send(connections_[i]->native_handle(), probes_[i].payload.data(), probes_[i].payload.size(), MSG_NOSIGNAL);
    Await(i, io::Tcp::socket::wait_read, &ProbeBatch::ReadReply);
  }

  void ReadReply(std::size_t i) {
    std::array<char, 64> buffer{};
    const ssize_t count = recv(connections_[i]->native_handle(), buffer.data(), buffer.size(), 0);
    if (count < 0 && errno == EAGAIN) return Await(i, io::Tcp::socket::wait_read, &ProbeBatch::ReadReply);
    if (count > 0) probes_[i].reply.assign(buffer.data(), count);
    EndIfAllReplied();
  }

  void SendDatagrams(int left) {
    if (left == 0) return End();
    for (Probe& probe : probes_) {
      if (probe.transport != Transport::kUdp || probe.outcome == ProbeOutcome::kReached) continue;
      if (!datagrams_) {
        probe.error = datagrams_.error();
      } else if (const std::error_code error = (*datagrams_)->Send(probe.payload, probe.target); !error) {
        probe.outcome = ProbeOutcome::kSilent;
      } else if (probe.outcome != ProbeOutcome::kSilent) {
        NoteNotSent(probe, error);
      }
    }
    timer_.Start(window_ / kDatagramsPerWindow, [self = shared_from_this(), left] { self->SendDatagrams(left - 1); });
  }

  void NoteDatagram(std::string_view data, const Endpoint& from) {
    for (Probe& probe : probes_) {
      if (probe.transport != Transport::kUdp || probe.target != from) continue;
      probe.outcome = ProbeOutcome::kReached;
      probe.reply = data;
    }
    EndIfAllReplied();
  }

  void EndIfAllReplied() {
    if (std::ranges::none_of(probes_, [](const Probe& probe) { return probe.reply.empty(); })) End();
  }

  void End() {
    const auto done = std::exchange(done_, {});
    if (!done) return;
    timer_.Cancel();
    // On a busy machine the window can end before the loop has come round to an answer.
    if (datagrams_) (*datagrams_)->CatchUp();
    for (std::size_t i = 0; i < probes_.size(); ++i) {
      if (connections_[i] && probes_[i].outcome != ProbeOutcome::kReached) NoteIfAccepted(i);
    }
    connections_.clear();
    reserve_.Refill();
    // The callback may send more probes, and so replace the datagram handler that could be running now.
    reserve_.loop().Post([done, probes = probes_] { done(probes); });
  }

  io::SocketReserve& reserve_;
  std::vector<Probe> probes_;
  std::vector<std::unique_ptr<io::Stream::Socket>> connections_;
  Result<io::DatagramSocketPtr> datagrams_;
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

void SendProbes(io::SocketReserve& sockets, std::vector<Probe> probes, Duration window,
                std::function<void(const std::vector<Probe>&)> done) {
  std::make_shared<ProbeBatch>(sockets, std::move(probes), window, std::move(done))->Start();
}

}  // namespace proofbox::wire
