#pragma once

#include <deque>
#include <stdexcept>
#include <vector>

#include "lib/kube/client.h"
#include "lib/kube/transport.h"
#include "tests/support/yaml.h"

namespace proofbox {

// Gives prepared replies in order, and keeps the requests.
class ScriptedTransport : public kube::Transport {
 public:
  void Answer(int status, const Json& body = Json::object(), Duration retry_after = {}) {
    replies_.emplace_back(kube::Reply{status, Dump(body), retry_after});
  }
  void AnswerWatch(const std::vector<Json>& events) {
    std::string body;
    for (const Json& event : events) body += Dump(event) + "\n";
    replies_.emplace_back(kube::Reply{200, body});
  }
  void LoseReply() { replies_.emplace_back(Fail("connection reset")); }

  Result<kube::Reply> Send(const kube::Request& request) override {
    if (replies_.empty()) throw std::logic_error("unexpected " + request.method + " " + request.path);
    requests.push_back(request);
    auto reply = std::move(replies_.front());
    replies_.pop_front();
    return reply;
  }

  // In pieces that split lines.
  Result<kube::Reply> Stream(const std::string& path, std::stop_token /*stop*/, const OnData& on_data) override {
    auto reply = Send({"GET", path});
    if (!reply || reply->status != 200) return reply;
    for (std::size_t at = 0; at < reply->body.size() && on_data(reply->body.substr(at, 37));) at += 37;
    return kube::Reply{200};
  }

  Json LastBody() const { return Json::parse(requests.back().body); }

  std::vector<kube::Request> requests;

 private:
  std::deque<Result<kube::Reply>> replies_;
};

}  // namespace proofbox
