#include "runner/user_names.h"

#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cstring>

#include "lib/io/local_socket.h"
#include "lib/wire/init.h"
#include "runner/accounts.h"

namespace proofbox::guard {
namespace {

// A request is three numbers, which are the version, the kind and the key's length, and then the key with a NUL.
constexpr std::uint32_t kNscdVersion = 2, kFound = 1, kNotFound = 0, kNotServed = UINT32_MAX;
constexpr std::uint32_t kUserByName = 0, kUserById = 1, kGroupByName = 2, kGroupById = 3;
using RequestHead = std::array<std::uint32_t, 3>;
using Fields = std::vector<std::string_view>;

std::string Pack(const std::vector<std::uint32_t>& numbers, const Fields& texts = {}) {
  std::string packed(reinterpret_cast<const char*>(numbers.data()), numbers.size() * sizeof numbers[0]);
  for (const std::string_view text : texts) packed.append(text).push_back('\0');
  return packed;
}

// Long enough for the head of any kind of reply.
std::string EmptyReply(std::uint32_t outcome) { return Pack({kNscdVersion, outcome, 0, 0, 0, 0, 0, 0, 0}); }

std::uint32_t LengthOf(std::string_view text) { return static_cast<std::uint32_t>(text.size() + 1); }
std::uint32_t IdIn(std::string_view text) {
  return static_cast<std::uint32_t>(ParseUnsigned(text).value_or(UINT32_MAX));
}

std::string ReplyWithUser(const Fields& user) {
  return Pack({kNscdVersion, kFound, LengthOf(user[0]), LengthOf(user[1]), IdIn(user[2]), IdIn(user[3]),
               LengthOf(user[4]), LengthOf(user[5]), LengthOf(user[6])},
              {user[0], user[1], user[4], user[5], user[6]});
}

std::string ReplyWithGroup(const Fields& group) {
  Fields texts = Split(group[3], ',');
  std::erase(texts, "");
  std::vector numbers = {kNscdVersion,       kFound,         LengthOf(group[0]),
                         LengthOf(group[1]), IdIn(group[2]), static_cast<std::uint32_t>(texts.size())};
  std::ranges::transform(texts, std::back_inserter(numbers), LengthOf);
  texts.insert(texts.begin(), {group[0], group[1]});
  return Pack(numbers, texts);
}

}  // namespace

std::string ReplyOfNscd(std::string_view request, const std::string& passwd, const std::string& groups) {
  RequestHead head{};
  if (request.size() <= sizeof head) return "";
  std::memcpy(head.data(), request.data(), sizeof head);
  const std::uint32_t kind = head[1];
  if (head[0] != kNscdVersion || kind > kGroupById) return EmptyReply(kNotServed);  // the caller then looks for itself
  const std::string_view key = request.substr(sizeof head, request.size() - sizeof head - 1);
  const bool is_of_user = kind == kUserByName || kind == kUserById,
             is_by_name = kind == kUserByName || kind == kGroupByName;
  for (const std::string_view line : Split(is_of_user ? passwd : groups, '\n')) {
    const Fields fields = Split(line, ':');
    if (fields.size() == (is_of_user ? 7 : 4) && fields[is_by_name ? 0 : 2] == key && !line.starts_with('#'))
      return is_of_user ? ReplyWithUser(fields) : ReplyWithGroup(fields);
  }
  return EmptyReply(kNotFound);
}

Descriptor ListenForUserNames() {
  const std::string path = Cat(wire::init::kNamesFolder, "/socket"), users = UsersWithOwn();
  unlink(path.c_str());  // an earlier container's
  if (users == ReadAccounts("/etc/passwd")) return {};
  // Programs that are not linked with either library, such as Go's, fall back on this.
  setenv("USER", NameIn(users, getuid()).c_str(), 0);
  return io::OpenLocalListener(path).value_or(Descriptor());
}

void AnswerForUserNames(const Descriptor& listener) {
  const Descriptor caller(accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC));
  const timeval patience{.tv_sec = 1};
  setsockopt(caller.get(), SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
  std::array<char, 1024> request{};  // both libraries send theirs by one call
  const ssize_t size = read(caller.get(), request.data(), request.size());
  if (size <= 0) return;
  const std::string reply =
      ReplyOfNscd({request.data(), static_cast<std::size_t>(size)}, UsersWithOwn(), ReadAccounts("/etc/group"));
  send(caller.get(), reply.data(), reply.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
}

}  // namespace proofbox::guard
