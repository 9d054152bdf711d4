#include "lib/wire/channel.h"

#include "lib/base/crypto.h"
#include "lib/wire/keys.h"
#include "lib/wire/seal.h"

namespace proofbox::wire {
namespace {

constexpr std::string_view kProtocol = "proofbox/1";
constexpr std::size_t kLongestGreeting = 512;
constexpr std::size_t kLongestMessage = 2 << 20;
constexpr std::size_t kMostUnsent = 16 << 20;
constexpr Duration kTimeToProveKey = 10s;

}  // namespace

struct Channel::State : std::enable_shared_from_this<State> {
  void Greet(io::StreamPtr connected, const std::string& key) {
    Attach(std::move(connected));
    const std::string greeting = Cat(kProtocol, " ", identity, " ", KeyIdOf(key), " ", RandomHex(16));
    stream->Write(greeting + "\n");
    ReadLine(kLongestGreeting, [this, key, greeting](const std::string& reply) {
      Open({key, greeting + "\n" + reply, Side::kClient});
    });
  }

  void AwaitGreeting(io::StreamPtr accepted, KeyLookup key_for) {
    Attach(std::move(accepted));
    ReadLine(kLongestGreeting, [this, key_for = std::move(key_for)](const std::string& greeting) {
      const auto words = Split(greeting, ' ');
      if (words.size() != 4 || words[0] != kProtocol) return End(Cat("the peer does not speak ", kProtocol));
      identity = words[1];
      key_id = words[2];
      const std::string reply = RandomHex(16);
      stream->Write(reply + "\n");
      Open({key_for(identity, key_id), greeting + "\n" + reply, Side::kServer});
    });
  }

  void Attach(io::StreamPtr connection) {
    stream = std::move(connection);
    stream->CloseAfter(kTimeToProveKey);
  }

  void Open(Seal agreed) {
    seal = std::move(agreed);
    open = true;
    // Each side proves its key with an empty line first, so that a stranger can make it buffer next to nothing.
    Send("");
    for (const std::string& payload : std::exchange(waiting, {})) Send(payload);
    ReadLine(kLongestGreeting, [this](const std::string& proof) {
      if (!seal->Unwrap(proof)) return End("the peer does not hold the same key");
      stream->CancelDeadline();
      stream->Hold(nullptr);
      ReadMessages();
    });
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
    const auto payload = seal ? seal->Unwrap(line) : std::optional<std::string_view>(line);
    if (!payload) return End("a message's signature does not hold");
    const auto message = Decode(*payload);
    message ? handlers.on_message(*message) : End(message.error());
  }

  void ReadLine(std::size_t limit, std::function<void(const std::string&)> next) {
    stream->ReadUntil("\n", limit, [self = shared_from_this(), next = std::move(next)](Result<std::string> line) {
      if (self->ended) return;
      line ? next(*line) : self->End(line.error());
    });
  }

  void Send(const std::string& payload) {
    if (!open) return waiting.push_back(payload);
    stream->Write((seal ? seal->Wrap(payload) : payload) + "\n");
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
  std::optional<Seal> seal;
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
    state->Greet(*stream, key);
  });
}

Channel::Channel(io::StreamPtr client, KeyLookup key_for, Handlers handlers) : state_(std::make_shared<State>()) {
  state_->handlers = std::move(handlers);
  state_->AwaitGreeting(std::move(client), std::move(key_for));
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
