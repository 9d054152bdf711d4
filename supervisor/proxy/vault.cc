#include "supervisor/proxy/vault.h"

#include <algorithm>
#include <set>

#include "lib/base/system.h"
#include "lib/policy/read/credentials.h"

namespace proofbox::supervisor {
namespace {

constexpr std::size_t kLargestKey = 16384;

}  // namespace

bool Vault::Entry::MayGoTo(const policy::Host& host) const {
  return std::ranges::any_of(hosts, [&host](const policy::HostPattern& each) { return each.Matches(host); });
}

// No message quotes what a Secret holds: a value may have been put under the wrong key.
Result<Vault::Entry> Vault::Read(const policy::Credential& credential) const {
  const auto read = [&](const std::string& key) {
    return ReadFile(Cat(folder_, "/", credential.secret, "/", key), kLargestKey);
  };
  const std::string secret = "Secret " + Quote(credential.secret);
  auto hosts = read(policy::kHostsKey);
  const auto value = read(credential.key);
  if (!value)
    return Fail(secret, " is missing, or has no key ", Quote(credential.key), " of up to ", kLargestKey, " bytes");
  if (!hosts) return Fail(secret, " has no key ", Quote(policy::kHostsKey), ", which lists where its value may go");
  if (hosts != read(policy::kHostsKey)) return Read(credential);  // it changed between the reads

  Entry entry{secret, std::string(Trim(*value))};
  if (entry.value.empty() || std::ranges::any_of(entry.value, [](unsigned char c) { return c < ' ' || c == 127; })) {
    return Fail("key ", Quote(credential.key), " of ", secret, " is empty, or is more than one line of text");
  }
  std::ranges::replace_if(
      *hosts, [](char c) { return c == ',' || std::isspace(static_cast<unsigned char>(c)) != 0; }, ' ');
  for (const std::string_view written : Split(*hosts, ' ')) {
    if (written.empty()) continue;
    const auto pattern = policy::HostPattern::Parse(written);
    if (!pattern) return Fail("the hosts of ", secret, R"( must be names alone, as in "a.example,*.b.example")");
    entry.hosts.push_back(*pattern);
  }
  return entry;
}

void Vault::Load(const policy::Policy& policy) {
  entries_.clear();
  for (const policy::Credential& credential : policy.credentials) entries_.emplace(credential.name, Read(credential));
}

Result<std::string> Vault::ValueFor(const std::string& credential, const policy::Host& host) const {
  const Result<Entry>& entry = entries_.at(credential);
  if (entry && entry->MayGoTo(host)) return entry->value;
  return Fail("credential ", Quote(credential), " cannot be sent: ",
              entry ? Cat("the hosts of ", entry->secret, " do not list ", host.text) : entry.error());
}

std::vector<std::string> Vault::ValuesKnownTo(const policy::Host& host) const {
  std::vector<std::string> values;
  for (const auto& [name, entry] : entries_) {
    if (entry && entry->MayGoTo(host)) values.push_back(entry->value);
  }
  return values;
}

std::string Vault::WhyMissing(const policy::Policy& policy) const {
  constexpr std::size_t kMostShown = 10;
  std::set<std::string> troubles;
  for (const policy::Rule& rule : policy.egress.allows()) {
    if (rule.credential.empty()) continue;
    for (const policy::HostPattern& pattern : rule.hosts) {
      const auto value = ValueFor(rule.credential, pattern.base);
      // The Secret may well list only some of the hosts under a wildcard.
      const bool excused = pattern.wildcard != policy::HostPattern::Wildcard::kNone && entries_.at(rule.credential);
      if (!value && !excused && troubles.size() < kMostShown) troubles.insert(value.error());
    }
  }
  return Join(troubles, "; ");
}

}  // namespace proofbox::supervisor
