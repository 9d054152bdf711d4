#include "gateway/sandbox/runner.h"

#include <filesystem>
#include <nlohmann/json.hpp>

#include "lib/wire/inbound.h"

namespace proofbox::gateway {
namespace {

constexpr std::size_t kLongestExplanation = 512, kLargestInput = 256 << 10;
constexpr Duration kTimeToReset = 2s;
constexpr const char* kDefaultUser = "user";  // E2B's name for it

// Of text from the runner, which a client may log or print.
std::string Printable(std::string_view text) {
  std::string shown(Trim(text.substr(0, kLongestExplanation)));
  std::ranges::replace_if(
      shown, [](char c) { return c < ' ' || c > '~'; }, '?');
  return shown;
}

const RefusalKind& KindOfErrno(int error) {
  switch (error) {
    case ENOENT:
      return kNotFound;
    case EEXIST:
      return kExists;
    case EACCES:
    case EPERM:
    case EROFS:
      return kForbidden;
    case ENOSPC:
    case EDQUOT:
    case EFBIG:
      return kDiskFull;
    case EISDIR:
    case ENOTDIR:
    case ENOTEMPTY:
    case ENAMETOOLONG:
    case EINVAL:
    case EXDEV:
    case ELOOP:
      return kInvalid;
    default:
      return kInternal;
  }
}

void CheckUser(const protocol::Hello& hello, const std::string& user) {
  if (user.empty() || user == kDefaultUser || user == hello.user_name || (user == "root" && hello.user == 0)) return;
  throw Refusal(
      kInvalid, "user ", Quote(user), " is not the container's own, which is ", Quote(hello.user_name), ".",
      user == "root" ? " For root, the pool's policy needs allowRoot, and its container must run as root." : "");
}

}  // namespace

Runner::Runner(Context& context, Call& call, std::string pod_uid, protocol::ChannelPtr channel)
    : call_(&call),
      connection_(std::make_unique<Connection>(context.idle_connections, std::move(pod_uid), std::move(channel))) {
  SetTimeLimit(limit::kSilentRunner);
}

Runner::Connection::~Connection() { is_answered ? idle.Keep(pod_uid, channel) : channel->stream().Close(); }

Task<Runner> Runner::Connect(Context& context, Call& call, SandboxPtr sandbox, std::string user) {
  const std::string& pod_uid = sandbox->status.pod_uid;
  if (protocol::ChannelPtr idle = context.idle_connections.Take(pod_uid)) {
    idle->stream().AskBeforeGrowing(call.MayGrow());
    Runner runner(context, call, pod_uid, std::move(idle));
    if (co_await runner.Reset()) {
      CheckUser(runner.hello_, user);
      co_return runner;
    }
  }
  const std::string target(wire::kRunnerTarget),
      failure = "the runner of sandbox " + sandbox->id + " cannot be reached";
  const OwnedStream opened = co_await ConnectThroughGuard(context, call, sandbox, target, failure);
  Runner runner(context, call, pod_uid, std::make_shared<protocol::Channel>(opened, protocol::kLargestReply));
  runner.hello_ = co_await runner.Expect<protocol::Hello>();
  CheckUser(runner.hello_, user);
  co_return runner;
}

Task<bool> Runner::Reset() {
  SetTimeLimit(kTimeToReset);
  Send(protocol::Reset());
  try {
    hello_ = co_await Expect<protocol::Hello>();
  } catch (const Refusal&) {
    connection_->is_answered = false;
    co_return false;
  }
  SetTimeLimit(limit::kSilentRunner);
  co_return true;
}

void Runner::Send(const protocol::Message& message) {
  connection_->is_answered = false;
  connection_->channel->Send(message);
}

void Runner::SetTimeLimit(Duration limit) {
  deadline_ = limit > 0ms ? std::optional(SteadyTime() + limit) : std::nullopt;
  deadline_ ? stream().CloseAfter(limit) : stream().CancelDeadline();
}

std::string Runner::Resolve(std::string_view path) const {
  if (path.size() > limit::kPath || path.find('\0') != std::string_view::npos)
    throw Refusal(kInvalid, "a path cannot hold a NUL, or more than ", limit::kPath, " bytes");
  if (path == "~" || path.starts_with("~/")) path.remove_prefix(std::min(path.find_first_not_of('/', 1), path.size()));
  std::string whole = (std::filesystem::path("/") / hello_.home / path).lexically_normal();
  if (whole.size() > 1 && whole.ends_with('/')) whole.pop_back();
  return whole;
}

Task<> Runner::SendInput(std::string data) {
  for (std::size_t at = 0; at < data.size(); at += kLargestInput) {
    Send(protocol::Input{data.substr(at, kLargestInput)});
    const io::Future<> sent;
    stream().WhenSent(sent.Setter());
    co_await sent;
    // Reading says why.
    while (!stream().writable()) co_await Next();
  }
}

Task<protocol::Message> Runner::Next() {
  const io::Future<Result<protocol::Message>> next;
  connection_->is_answered = false;
  connection_->channel->Read(next.Setter());
  Result<protocol::Message> message = co_await next;
  if (!message && deadline_ && SteadyTime() >= *deadline_)
    throw Refusal(kTimedOut, "the sandbox did not finish in time");
  if (!message)
    throw Refusal(kUnreachable, "the connection to the sandbox's runner has ended: ", Printable(message.error()));
  if (const auto* refused = std::get_if<protocol::Refused>(&*message))
    throw Refusal(refused->not_found ? kNotFound : kInvalid, Printable(refused->why));
  connection_->is_answered = std::holds_alternative<protocol::Ended>(*message) ||
                             std::holds_alternative<protocol::Done>(*message) ||
                             std::holds_alternative<protocol::Processes>(*message);
  co_return std::move(*message);
}

Task<int> Runner::StartFileCall(protocol::FileCall request) {
  Send(request);
  const protocol::Started started = co_await Expect<protocol::Started>();
  co_return started.pid;
}

Task<std::string> Runner::NextOfFileCall() {
  while (true) {
    protocol::Message message = co_await Next();
    if (const auto* ended = std::get_if<protocol::Ended>(&message)) {
      if (ended->exit_code == 0) co_return "";
      throw Refusal(KindOfErrno(ended->exit_code), file_call_errors_.empty()
                                                       ? Cat("the file call exited with ", ended->exit_code)
                                                       : Printable(file_call_errors_));
    }
    auto* output = std::get_if<protocol::Output>(&message);
    if (output == nullptr || output->data.empty()) throw Nonsense();
    if (!output->is_stderr) co_return std::move(output->data);
    if (file_call_errors_.size() > limit::kPath) throw Nonsense();
    file_call_errors_ += output->data;
  }
}

Task<std::string> Runner::FinishFileCall(std::size_t most) {
  std::string all;
  while (true) {
    const std::string piece = co_await NextOfFileCall();
    if (piece.empty()) co_return all;
    if (all.size() + piece.size() > most)
      throw Refusal(kTooLarge, "the answer has more than ", most, " bytes. Ask for less at once.");
    call_->Hold(piece.size());
    all += piece;
  }
}

Json ParseLines(std::string_view text) {
  constexpr std::size_t kLongestLine = 16 * limit::kPath, kMostLines = 50'000;
  Json values = Json::array();
  for (std::size_t end = 0; (end = text.find('\n')) != std::string_view::npos; text.remove_prefix(end + 1)) {
    if (values.size() == kMostLines)
      throw Refusal(kTooLarge, "the answer has more than ", kMostLines, " entries. Ask for less at once.");
    auto value = end <= kLongestLine ? ParseJson(text.substr(0, end)) : Fail("");
    const auto is_nested = [](const Json& member) { return member.is_structured(); };
    if (!value || !value->is_object() || std::any_of(value->begin(), value->end(), is_nested)) throw Runner::Nonsense();
    values.push_back(std::move(*value));
  }
  if (!text.empty()) throw Runner::Nonsense();
  return values;
}

Task<Json> RunFileCall(Runner& runner, protocol::FileCall request) {
  co_await runner.StartFileCall(std::move(request));
  const std::string output = co_await runner.FinishFileCall();
  co_return ParseLines(output);
}

}  // namespace proofbox::gateway
