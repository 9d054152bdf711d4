#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace proofbox::net {

inline constexpr int kSwitchingProtocols = 101;

struct Header {
  std::string name, value;
};
using Headers = std::vector<Header>;

inline constexpr std::size_t kLongestHead = 65536, kMostHeaders = 256;

// The start line and headers of a request or response, in HTTP/1's terms. Names are compared without case.
struct HttpHead {
  std::string method, target;
  int status = 0;
  std::string reason;
  bool is_1_0 = false;
  Headers headers;
  bool ends_with_connection = false;  // a response with no length and no chunks

  bool is_interim() const { return status >= 100 && status < 200 && status != kSwitchingProtocols; }
  bool Has(std::string_view name) const;
  std::vector<std::string_view> All(std::string_view name) const;
  // The items of every header of that name, in lower case.
  std::vector<std::string> Tokens(std::string_view name) const;
  void Remove(std::string_view name);
  // In place of any of that name.
  void Set(const std::string& name, std::string value);
  // Those that speak of one connection, and those that `Connection` names.
  void RemoveHopByHop();
  // As HTTP/1.1, with the blank line.
  void AppendTo(std::string& out) const;
};

bool SameName(std::string_view a, std::string_view b);

}  // namespace proofbox::net
