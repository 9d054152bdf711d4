// What MCP's specification asks of a server over HTTP.

#include "tests/gateway/served_fixture.h"

namespace proofbox::gateway {
namespace {

constexpr const char* kAcceptsEvents = "\r\nAccept: application/json, text/event-stream";

class McpTest : public ServedTest {
 protected:
  Answer Send(const std::string& yaml, const std::string& headers = "") {
    return Await(BeginMcp(key_, Yaml(yaml), headers));
  }

  // As revision 2026-07-28 has it.
  std::shared_ptr<Peer> BeginStateless(Json request, std::string method = "") {
    request["params"]["_meta"] = {{"io.modelcontextprotocol/protocolVersion", "2026-07-28"},
                                  {"io.modelcontextprotocol/clientCapabilities", Json::object()}};
    if (method.empty()) method = TextAt(request, "method");
    return BeginMcp(key_, request,
                    Cat("\r\nMCP-Protocol-Version: 2026-07-28\r\nMcp-Name: run_command\r\nMcp-Method: ", method));
  }

  const std::string key_ = PutKey("main", 1);
  const Json sandbox_ = Create(key_);
};

TEST_F(McpTest, APageOfAnotherOriginAndAnUnknownRevisionAreRefused) {
  const std::string ping = "{id: 1, method: ping}";
  EXPECT_EQ(Send(ping, "\r\nOrigin: https://api.test\r\nMCP-Protocol-Version: 2025-06-18").status, 200);
  EXPECT_EQ(Send(ping, "\r\nOrigin: https://3000-a.boxes.test").status, 403);
  const Answer unknown = Send(ping, "\r\nMCP-Protocol-Version: 2031-01-01");
  EXPECT_EQ(unknown.status, 400);
  EXPECT_EQ(IntegerAt(unknown.json(), "error.code"), -32022);
  EXPECT_EQ(StringsAt(unknown.json(), "error.data.supported").at(0), "2026-07-28");
}

TEST_F(McpTest, AStatelessRequestMustSayTheSameInItsHeadersAndItsBody) {
  const Json discover = Yaml("{id: 1, method: server/discover}");
  EXPECT_EQ(TextAt(Await(BeginStateless(discover)).json(), "result.resultType"), "complete");
  EXPECT_EQ(IntegerAt(Await(BeginStateless(discover, "tools/list")).json(), "error.code"), -32020);
  EXPECT_EQ(Await(BeginStateless(Yaml("{id: 1, method: initialize}"))).status, 404);
  EXPECT_EQ(IntegerAt(Send("{id: 1, method: tools/list}", "\r\nMCP-Protocol-Version: 2026-07-28").json(), "error.code"),
            -32602);
}

TEST_F(McpTest, ALongCommandReportsProgressAndOnlyItsOwnSessionCanCancelIt) {
  EXPECT_TRUE(Contains(Send("{id: 0, method: initialize}").text, "Mcp-Session-Id: "));
  Json request = ToolCallFor(sandbox_, "sleep");
  request["params"]["_meta"]["progressToken"] = "mine";
  const auto running = BeginMcp(key_, request, Cat(kAcceptsEvents, "\r\nMcp-Session-Id: a"));
  RunUntil([&] { return static_cast<bool>(Contains(running->received, R"("progressToken":"mine")")); });

  const std::string cancel = "{method: notifications/cancelled, params: {requestId: 1}}";
  EXPECT_EQ(Send(cancel, "\r\nMcp-Session-Id: b").status, 202);
  EXPECT_EQ(kills_, 0);
  EXPECT_FALSE(running->ended);
  EXPECT_EQ(Send(cancel, "\r\nMcp-Session-Id: a").status, 202);
  EXPECT_FALSE(Contains(Await(running).text, "result"));
  RunUntil([this] { return kills_ == 1; });
}

TEST_F(McpTest, ALostConnectionCancelsOnlyInTheStatelessRevision) {
  const auto leave = [this](const std::shared_ptr<Peer>& client) {
    const int before = sleepers_;
    RunUntil([&] { return sleepers_ > before; });
    client->stream->Close();
    RunUntil([this] { return second_.server.open_calls() == 0; });
  };
  leave(BeginMcp(key_, ToolCallFor(sandbox_, "sleep")));
  EXPECT_EQ(Send("{id: 2, method: ping}").status, 200);
  EXPECT_EQ(kills_, 0);
  leave(BeginStateless(ToolCallFor(sandbox_, "sleep")));
  RunUntil([this] { return kills_ == 1; });
  // A busy runner may not have given the command's pid by then.
  leave(BeginStateless(ToolCallFor(sandbox_, "sleep unannounced")));
  RunUntil([this] { return kills_ == 2; });
}

}  // namespace
}  // namespace proofbox::gateway
