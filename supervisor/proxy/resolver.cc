#include "supervisor/proxy/resolver.h"

#include <ares.h>

#include "lib/io/asio.h"

#include <boost/asio/posix/stream_descriptor.hpp>
#include <cstring>
#include <map>

namespace proofbox::supervisor {
namespace {

using Descriptor = io::asio::posix::stream_descriptor;

constexpr int kFirstTimeoutMs = 2500, kTries = 2;  // the second try waits twice as long

std::vector<IpAddress> AddressesIn(const ares_addrinfo& answer) {
  std::vector<IpAddress> addresses;
  for (const ares_addrinfo_node* node = answer.nodes; node != nullptr; node = node->ai_next) {
    io::Tcp::endpoint endpoint;
    std::memcpy(endpoint.data(), node->ai_addr, node->ai_addrlen);
    addresses.push_back(io::FromAsio(endpoint.address()));
  }
  return addresses;
}

}  // namespace

class Resolver::Channel {
 public:
  explicit Channel(io::Loop& loop) : loop_(loop), timer_(loop) {
    ares_options options{.timeout = kFirstTimeoutMs, .tries = kTries};
    options.sock_state_cb = [](void* self, int fd, int read, int write) {
      static_cast<Channel*>(self)->Watch(fd, read != 0, write != 0);
    };
    options.sock_state_cb_data = this;
    const int status = ares_init_options(
        &library_, &options, ARES_OPT_TIMEOUTMS | ARES_OPT_TRIES | ARES_OPT_DOMAINS | ARES_OPT_SOCK_STATE_CB);
    if (status != ARES_SUCCESS) throw std::runtime_error(Cat("cannot set up the resolver: ", ares_strerror(status)));
  }
  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;
  ~Channel() { ares_destroy(library_); }

  void Resolve(const std::string& name, Upstreams::Resolved done) {
    const ares_addrinfo_hints hints{.ai_family = AF_UNSPEC, .ai_socktype = SOCK_STREAM};
    // The trailing dot keeps the pod's search domains from turning an allowed name into a Service's.
    ares_getaddrinfo(library_, (name + ".").c_str(), nullptr, &hints, Finish, new Lookup{loop_, std::move(done)});
    SetTimer();
  }

 private:
  struct Lookup {
    io::Loop& loop;
    Upstreams::Resolved done;
  };
  // The library owns the descriptor.
  struct Socket {
    Descriptor descriptor;
    std::array<bool, 2> wanted{}, awaited{};  // to read, and to write
  };

  static void Finish(void* context, int status, int /*timeouts*/, ares_addrinfo* answer) {
    const std::unique_ptr<Lookup> lookup(static_cast<Lookup*>(context));
    const std::unique_ptr<ares_addrinfo, void (*)(ares_addrinfo*)> owned(answer, ares_freeaddrinfo);
    if (status == ARES_EDESTRUCTION) return;
    Result<std::vector<IpAddress>> addresses = Fail(ares_strerror(status));
    if (status == ARES_SUCCESS) addresses = AddressesIn(*answer);
    lookup->loop.Post([done = std::move(lookup->done), addresses] { done(addresses); });
  }

  void Watch(int fd, bool read, bool write) {
    std::shared_ptr<Socket>& socket = sockets_[fd];
    if (!socket) socket = std::make_shared<Socket>(Socket{Descriptor(loop_.context(), fd)});
    socket->wanted = {read, write};
    if (read || write) return Await(socket);
    socket->descriptor.release();
    sockets_.erase(fd);
  }

  void Await(const std::shared_ptr<Socket>& socket) {
    for (const int writing : {0, 1}) {
      if (!socket->wanted.at(writing) || std::exchange(socket->awaited.at(writing), true)) continue;
      const auto event = writing != 0 ? Descriptor::wait_write : Descriptor::wait_read;
      socket->descriptor.async_wait(event, [this, socket, writing](io::ErrorCode) {
        socket->awaited.at(writing) = false;
        if (!socket->descriptor.is_open()) return;
        const int fd = socket->descriptor.native_handle();
        writing != 0 ? Process(ARES_SOCKET_BAD, fd) : Process(fd, ARES_SOCKET_BAD);
        Await(socket);
      });
    }
  }

  void Process(int readable, int writable) {
    ares_process_fd(library_, readable, writable);
    SetTimer();
  }

  void SetTimer() {
    timeval left{};
    if (ares_timeout(library_, nullptr, &left) == nullptr) return timer_.Cancel();
    timer_.Start(Duration(left.tv_sec * 1000 + left.tv_usec / 1000 + 1),
                 [this] { Process(ARES_SOCKET_BAD, ARES_SOCKET_BAD); });
  }

  io::Loop& loop_;
  io::Timer timer_;
  std::map<int, std::shared_ptr<Socket>> sockets_;
  ares_channel library_ = nullptr;
};

Resolver::Resolver(io::Loop& loop) : channel_(std::make_unique<Channel>(loop)) {}
Resolver::~Resolver() = default;

void Resolver::Resolve(const std::string& name, Upstreams::Resolved done) { channel_->Resolve(name, std::move(done)); }

}  // namespace proofbox::supervisor
