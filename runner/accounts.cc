#include "runner/accounts.h"

#include <grp.h>
#include <unistd.h>

#include <algorithm>

#include "guard/prepare.h"
#include "guard/system/calls.h"

namespace proofbox::guard {
namespace {

constexpr std::size_t kLargestAccountFile = 1 << 20;
constexpr std::string_view kUsualUser = "user";  // what E2B's users call a sandbox's ordinary user

std::optional<unsigned> ParseId(std::string_view text) {
  const auto number = ParseUnsigned(text);
  return number && *number < UINT32_MAX ? std::optional(static_cast<unsigned>(*number)) : std::nullopt;
}

std::optional<Account> LookUp(const std::string& user) {
  const std::string passwd = UsersWithOwn(), groups = ReadAccounts("/etc/group");
  for (const std::string_view line : Split(passwd, '\n')) {
    const auto fields = Split(line, ':');
    if (fields.size() < 6 || (fields[0] != user && fields[2] != user)) continue;
    const auto id = ParseId(fields[2]), group = ParseId(fields[3]);
    if (!id || !group) continue;
    Account account{*id, *group, std::string(fields[0]), std::string(fields[5]), {*group}};
    for (const std::string_view entry : Split(groups, '\n')) {
      const auto parts = Split(entry, ':');
      if (parts.size() > 3 && std::ranges::count(Split(parts[3], ','), account.name) > 0)
        account.groups.push_back(ParseId(parts[2]).value_or(*group));
    }
    return account;
  }
  const auto id = ParseId(user);
  return id ? std::optional(Account{*id, *id, user, "/", {*id}}) : std::nullopt;
}

}  // namespace

std::string ReadAccounts(const char* file) { return ReadFile(file, kLargestAccountFile).value_or(""); }

std::string UsersWithOwn() {
  // A child may have become another user by now.
  static const std::tuple kOwn(getuid(), getgid(), Environment("HOME"));
  const auto& [user, group, home] = kOwn;
  return user == 0 ? ReadAccounts("/etc/passwd") : WithUser(ReadAccounts("/etc/passwd"), user, group, home);
}

std::string NameIn(const std::string& accounts, unsigned id) {
  for (const std::string_view line : Split(accounts, '\n')) {
    if (const auto fields = Split(line, ':'); fields.size() > 2 && ParseUnsigned(fields[2]) == id)
      return std::string(fields[0]);
  }
  return Cat(id);
}

const Account& OwnAccount() {
  static const Account kOwn{getuid(), getgid(), NameIn(UsersWithOwn(), getuid()), Environment("HOME")};
  return kOwn;
}

Result<Account> FindAccount(const std::string& user) {
  const Account& own = OwnAccount();
  const std::optional<Account> found = LookUp(user == "root" ? "0" : user);
  if (found ? found->id == own.id : user == kUsualUser && own.id != 0) return own;
  if (!found) return Fail("the image has no user ", Quote(user), ". The container's own is ", Quote(own.name), ".");
  if (own.id == 0) return *found;
  return Fail("user ", Quote(user), " is not the container's own, which is ", Quote(own.name),
              ". For another, the pool's policy needs allowRoot, and its container must run as root.");
}

void BecomeAccount(const Account& account) {
  if (account.id == OwnAccount().id) return;
  // So that it can open /dev/stdout, or its terminal, again.
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})
    std::ignore = fchown(stream, account.id, account.group);
  Checked(setgroups(account.groups.size(), account.groups.data()), "setgroups");
  Checked(setgid(account.group), "setgid");
  Checked(setuid(account.id), "setuid");
  setenv("HOME", account.home.c_str(), 1);
  for (const char* variable : {"USER", "LOGNAME"}) setenv(variable, account.name.c_str(), 1);
}

}  // namespace proofbox::guard
