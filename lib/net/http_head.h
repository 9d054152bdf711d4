#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace proofbox::net {

struct Header {
  std::string name, value;
};

// The start line and headers of an HTTP/1 request or response. Names are compared without case.
struct HttpHead {
  std::string method, target;
  int status = 0;
  std::string reason;
  bool is_1_0 = false;
  std::vector<Header> headers;

  std::vector<std::string_view> All(std::string_view name) const;
  // The items of every header of that name, in lower case.
  std::vector<std::string> Tokens(std::string_view name) const;
  void Remove(std::string_view name);
  // Those that speak of one connection, and those that `Connection` names.
  void RemoveHopByHop();
  // As HTTP/1.1, with the blank line.
  void AppendTo(std::string& out) const;
};

bool SameName(std::string_view a, std::string_view b);

// Appends a piece of a body, and the end of a chunked one if it is the last.
void AppendBody(std::string& out, std::string_view piece, bool chunked, bool last);

}  // namespace proofbox::net
