#pragma once

// For source files that use Asio directly. No other header includes this one.

#include <utility>  // Asio 1.74 uses std::exchange without it

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ip/v6_only.hpp>

#include "lib/base/ip.h"
#include "lib/base/result.h"
#include "lib/io/stream.h"

namespace proofbox::io {

namespace asio = boost::asio;
using ErrorCode = boost::system::error_code;
using Tcp = asio::ip::tcp;

inline constexpr std::size_t kMostFromOneAddress = 256;

// A loop's turn serves every ready stream. A socket that many peers share would starve if it took one thing a turn.
inline constexpr int kMostInOneTurn = 256;

struct Stream::Socket : Tcp::socket {
  using Tcp::socket::basic_stream_socket;
};

inline asio::ip::address ToAsio(const IpAddress& address) {
  const asio::ip::address_v6 v6(address.bytes);
  if (address.is_v4()) return asio::ip::make_address_v4(asio::ip::v4_mapped, v6);
  return v6;
}

inline IpAddress FromAsio(const asio::ip::address& address) {
  if (address.is_v4()) return IpAddress::FromV4(address.to_v4().to_bytes().data());
  return {address.to_v6().to_bytes()};
}

// For both families, or IPv4 alone on a kernel without IPv6. Gives the address to bind it to.
template <class Socket>
asio::ip::address OpenForAnyAddress(Socket& socket, ErrorCode& error) {
  if (socket.open(Socket::protocol_type::v6(), error)) {
    socket.open(Socket::protocol_type::v4(), error);
    return asio::ip::address_v4::any();
  }
  socket.set_option(asio::ip::v6_only(false), error);
  return asio::ip::address_v6::any();
}

// The unspecified address means any.
template <class Socket>
Result<> Bind(Socket& socket, const Endpoint& local, bool reuse_address) {
  typename Socket::endpoint_type endpoint(ToAsio(local.address), local.port);
  ErrorCode error;
  if (local.address == IpAddress()) {
    endpoint.address(OpenForAnyAddress(socket, error));
  } else {
    socket.open(endpoint.protocol(), error);
  }
  if (!error) socket.set_option(asio::socket_base::reuse_address(reuse_address), error);
  if (!error) socket.bind(endpoint, error);
  if (error) return Fail("cannot listen on ", local.ToString(), ": ", error.message());
  return {};
}

// A socket of both families needs an IPv4 address in its IPv6 form.
template <class Socket>
typename Socket::endpoint_type RemoteFor(const Socket& bound, const Endpoint& remote) {
  ErrorCode ignored;
  const bool dual_stack = bound.local_endpoint(ignored).address().is_v6();
  return {dual_stack ? asio::ip::address_v6(remote.address.bytes) : ToAsio(remote.address), remote.port};
}

inline Result<> BindAndListen(Tcp::acceptor& acceptor, const Endpoint& local) {
  if (auto bound = Bind(acceptor, local, true); !bound) return bound;
  ErrorCode error;
  acceptor.listen(asio::socket_base::max_listen_connections, error);
  if (error) return Fail("cannot listen on ", local.ToString(), ": ", error.message());
  return {};
}

}  // namespace proofbox::io
