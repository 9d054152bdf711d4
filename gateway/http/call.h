#pragma once

#include "gateway/http/budgets.h"
#include "gateway/http/refusal.h"
#include "gateway/limits.h"
#include "lib/api/enum_names.h"
#include "lib/base/json.h"
#include "lib/base/object_meta.h"
#include "lib/io/task.h"
#include "lib/net/http_stream.h"

namespace proofbox::gateway {

using io::Task;

// One request and its response. What fails here throws a Refusal.
class Call : public std::enable_shared_from_this<Call> {
 public:
  enum class Api { kLifecycle, kCommands, kMcp, kPreview };
  // What metrics count it under. Only what a client has been let into goes here, so none can make up a label.
  struct Topic {
    Api api{};
    ObjectKey pool;
  };
  using Handler = std::function<Task<>(Call&)>;

  Call(io::Loop& loop, Budgets& budgets, net::HttpStreamPtr stream, net::HttpHead request, bool has_body);
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  ~Call();

  // It does nothing for a call that has been aborted.
  void Start(const Handler& handler);
  // Cuts the client off, and cancels the handler where it waits.
  void Abort();
  // Cancels the handler where it waits, and answers as if that had thrown this.
  void Interrupt(const Refusal& refusal);

  const net::HttpHead& request() const { return request_; }
  std::string_view path() const;
  std::string_view query() const;
  // The first of that name, or the empty string.
  std::string Header(std::string_view name) const;
  bool has_body() const { return has_body_; }

  // The next piece of the body, valid until the caller next waits. It is empty at the end.
  Task<std::string_view> ReadSome();
  // The whole body, which is null if it is empty.
  Task<Json> ReadJson();
  // Throws a Refusal for what is not JSON, or has too many values.
  Task<Json> ParseMessage(std::string text);

  // Work on `bytes` of data. Unless they are few it is done on a thread, and so must own what it uses.
  template <class T>
  Task<T> Compute(std::size_t bytes, std::function<T()> work) {
    if (bytes <= kLargestOnLoop) co_return work();
    co_return co_await budgets_.workers.Run(party_, std::move(work));
  }

  void Respond(int status, net::Headers headers = {}, std::string_view body = "");
  void RespondJson(int status, const Json& body, net::Headers headers = {});
  // For JSON of any length, which goes out piece by piece.
  Task<> RespondAtLength(int status, std::string json, net::Headers headers = {});
  Task<> WriteAtLength(std::string body, bool last);
  void Write(net::HttpPart part);
  // Lets every other party's calls take a step. The second does that too.
  Task<> AwaitTurn();
  Task<> AwaitSent();
  bool has_responded() const { return has_responded_; }
  io::StreamPtr connection() const { return stream_->connection(); }

  // From here on it counts against this party's budgets.
  void ChargeTo(const std::string& party);
  bool is_charged() const { return !party_.empty(); }
  // Counts memory that it keeps until it ends, or releases it.
  void Hold(std::size_t bytes);
  void Release(std::size_t bytes);
  // For io::Stream::AskBeforeGrowing.
  std::function<bool()> MayGrow();

  // A change to the cluster is carried through, even if its client leaves.
  void FinishEvenIfClientLeaves() { outlives_client_ = true; }

  Topic topic;
  std::string client_address;
  // The Sandbox that the request names, for the body of a 502.
  std::string sandbox_id;
  // For the head of its response, whatever that is.
  net::Headers common_headers;
  // How long its client would wait for a sandbox that is slow to answer.
  Duration patience = limit::kSilentRunner;
  // Kept for as long as the handler runs.
  std::shared_ptr<void> subscription;
  // Called once, from the loop, when the handler has ended or was cancelled.
  io::Callback on_end;
  std::function<void(const std::string& party)> on_charged;
  // Gets the status when the response begins.
  std::function<void(int status)> on_response;
  // Asked each second. A call for which it is false is aborted.
  std::function<bool()> still_allowed;
  // For a protocol that has its own form of error.
  std::function<void(Call&, const Refusal&)> write_refusal;

 private:
  static constexpr std::size_t kLargestOnLoop = 16 << 10;

  Task<> Run(Handler handler);
  void WatchForLeaving();
  void End();

  io::Loop& loop_;
  Budgets& budgets_;
  const net::HttpStreamPtr stream_;
  const net::HttpHead request_;
  const bool has_body_;
  bool body_ended_, has_begun_reading_ = false;
  bool has_responded_ = false, response_ended_ = false, outlives_client_ = false;
  bool is_handling_ = false, is_over_ = false;
  std::string party_;
  std::size_t held_ = 0;
  io::QuotaShare large_transfer_share_;
  Task<> task_;
};

// About how much memory a request's head takes.
std::size_t SizeOf(const net::HttpHead& request);

// As E2B's API has it: a JSON object with the status and the message.
void WriteRestRefusal(Call& call, const Refusal& refusal);

}  // namespace proofbox::gateway

template <>
inline constexpr auto proofbox::kNames<proofbox::gateway::Call::Api> =
    std::to_array<std::string_view>({"lifecycle", "commands", "mcp", "preview"});
