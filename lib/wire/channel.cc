#include "lib/wire/channel.h"

#include "lib/net/shared_key_tls.h"

namespace proofbox::wire {
namespace {

constexpr std::size_t kLongestMessage = 2 << 20;
constexpr std::size_t kMostUnsent = 16 << 20;
constexpr Duration kTimeToProveKey = 10s;

}  // namespace

struct Channel::State : std::enable_shared_from_this<State> {
  void Connect(io::StreamPtr connected, const std::string& key) {
    Attach(std::move(connected));
    net::ConnectWithKey(stream, Cat(identity, " ", KeyIdOf(key)), key, OpenIfProven());
  }

  void Accept(io::StreamPtr accepted, const Keyring& keyring) {
    Attach(std::move(accepted));
    const auto key_for = [this, keyring](const std::string& key_name) {
      const auto words = Split(key_name, ' ');
      identity = words.front();
      key_id = words.back();
      return GuardKey(keyring.Find(key_id), identity);
    };
    net::AcceptWithKey(stream, key_for, OpenIfProven());
  }

  net::HandshakeDone OpenIfProven() {
    return [self = shared_from_this()](const auto& proven) {
      if (!self->ended) proven ? self->Open() : self->End("no TLS with the pod's key: " + proven.error().why);
    };
  }

  void Attach(io::StreamPtr connection) {
    stream = std::move(connection);
    stream->CloseAfter(kTimeToProveKey);
  }

  void Open() {
    open = true;
    stream->CancelDeadline();
    stream->Hold(nullptr);
    for (const std::string& payload : std::exchange(waiting, {})) Send(payload);
    ReadMessages();
  }

  // All that has come is handled in one turn. A turn for each message would fall ever further behind a busy peer.
  void ReadMessages() {
    stream->ReadSome([self = shared_from_this()](const Result<std::string_view>& data) {
      if (self->ended) return;
      if (!data || data->empty()) return self->End(data ? "the peer closed the connection" : data.error());
      self->Take(std::string(*data));  // a handler may run another loop, which shares the read buffer
    });
  }

  void Take(std::string_view data) {
    while (!ended) {
      const std::size_t end = data.find('\n');
      unfinished += data.substr(0, end);
      if (unfinished.size() > kLongestMessage) return End(Cat("a message is longer than ", kLongestMessage, " bytes"));
      if (end == std::string_view::npos) return ReadMessages();
      data.remove_prefix(end + 1);
      Handle(std::exchange(unfinished, {}));
    }
  }

  void Handle(const std::string& line) {
    const auto message = Decode(line);
    message ? handlers.on_message(*message) : End(message.error());
  }

  void Send(const std::string& payload) {
    if (!open) return waiting.push_back(payload);
    stream->Write(payload + "\n");
    if (stream->unsent() > kMostUnsent) stream->Close("the peer has stopped reading");
  }

  void End(const std::string& why) {
    Close();
    handlers.on_closed(why);
  }

  void Close() {
    ended = true;
    if (stream) stream->Close();
  }

  Handlers handlers;
  std::string identity, key_id;
  io::StreamPtr stream;
  std::vector<std::string> waiting;
  std::string unfinished;
  bool open = false, ended = false;
};

Channel::Channel(io::SocketReserve& sockets, const Endpoint& server, std::string identity, std::string key,
                 Handlers handlers, Duration dial_timeout)
    : state_(std::make_shared<State>()) {
  state_->handlers = std::move(handlers);
  state_->identity = std::move(identity);
  sockets.Dial(server, dial_timeout, [state = state_, server, key = std::move(key)](Result<io::StreamPtr> stream) {
    if (state->ended) return;
    if (!stream) return state->End(Cat("cannot connect to ", server.ToString(), ": ", stream.error()));
    state->Connect(*stream, key);
  });
}

Channel::Channel(io::StreamPtr guard, const Keyring& keyring, Handlers handlers) : state_(std::make_shared<State>()) {
  state_->handlers = std::move(handlers);
  state_->Accept(std::move(guard), keyring);
}

Channel::Channel(io::StreamPtr encrypted, Handlers handlers) : state_(std::make_shared<State>()) {
  state_->handlers = std::move(handlers);
  state_->stream = std::move(encrypted);
  state_->open = true;
  state_->ReadMessages();
}

Channel::~Channel() { state_->Close(); }

void Channel::Send(const Message& message) { state_->Send(Encode(message)); }

std::size_t Channel::unsent() const { return state_->stream ? state_->stream->unsent() : 0; }

const std::string& Channel::identity() const { return state_->identity; }
const std::string& Channel::key_id() const { return state_->key_id; }

}  // namespace proofbox::wire
