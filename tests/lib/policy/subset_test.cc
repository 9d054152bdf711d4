// The decision against brute force: every request of a small world is put to the matcher.

#include "lib/policy/decide/subset.h"

#include <gtest/gtest.h>

#include "lib/policy/decide/idle_rules.h"
#include "lib/policy/read/rules.h"
#include "tests/lib/policy/random_rules.h"

namespace proofbox::policy {
namespace {

constexpr const char* kPublic = "8.8.8.8";

struct World {
  Alphabet alphabet;
  Words hosts, addresses;
  std::vector<Path> paths;
  int seeds = 0;
};

World Connections() {
  return {{{"t.u", "a.t.u", "b.t.u", "*.t.u", "**.t.u", "*.a.t.u", "**.a.t.u", "**", "10.0.0.1"},
           {"10.0.0.0/23", "10.0.0.0/24", "10.0.1.0/24"},
           {"a", "**"},
           {1, 2}},
          {"t.u", "a.t.u", "b.t.u", "c.t.u", "c.c.t.u", "c.a.t.u", "c.c.a.t.u", "c.v", "10.0.0.1"},
          {kPublic, "10.0.0.7", "10.0.1.7"},
          AllPaths({"a", "c", "/"}, 3),
          1500};
}

World PlainPaths() {
  return {{{"h"}, {}, {"a", "b", "*", "**", "**", "a*", "*b", "*a*"}, {1}},
          {"h"},
          {kPublic},
          AllPaths({"a", "b", "c", "/"}, 5),
          500};
}

World OddPaths() {
  return {{{"h"}, {}, {"a", "A", "*", "*", "**", "**", "a*", "a%2Fa", "*%2F*", "a;*"}, {1}},
          {"h"},
          {kPublic},
          AllPaths({"a", "A", "c", ";", "%2F", "/"}, 4),
          500};
}

// Rules, and the part of them that may carry the credential.
struct Side {
  explicit Side(const Json& spec) {
    Findings ignored;
    const Field field(spec, "spec", ignored);
    auto allows = ReadRules(field["egress"], RuleKind::kBoundaryAllow);
    const auto denies = ReadRules(field["deny"], RuleKind::kDeny);
    all = {allows, denies};
    std::erase_if(allows, [](const Rule& rule) { return rule.credential.empty(); });
    carrying = {allows, denies};
  }

  RuleSet all, carrying;
};

struct Place {
  Place(const Side& own_side, const Side& other_side, const Target& target, const IpAddress& resolved) {
    const IpAddress address = target.host.address.value_or(resolved);
    own = own_side.all.For(target).At(address);
    other = other_side.all.For(target).At(address);
    carrying = other_side.carrying.For(target).At(address);
  }

  bool TunnelExceeds() const {
    return own.Connection() && own.protocol() > (other.Connection() ? other.protocol() : Protocol::kHttp);
  }

  bool RequestExceeds(Methods method, const Path& path) const {
    const Ruling ruling = own.Request(method, path);
    return ruling && !(ruling.credential.empty() ? other : carrying).Request(method, path);
  }

  Scope own, other, carrying;
};

bool AnyRequestExceeds(const Place& place, const World& world) {
  if (!place.own.Connection()) return false;
  for (const char* method : {"GET", "HEAD", "POST", "BREW"}) {
    for (const Path& path : world.paths) {
      if (place.RequestExceeds(MethodOf(method), path)) return true;
    }
  }
  return false;
}

bool BruteForceFindsExcess(const Side& own, const Side& other, const World& world) {
  for (const std::string& host : world.hosts) {
    for (const int port : world.alphabet.ports) {
      for (const std::string& address : world.addresses) {
        const Place place(own, other, Target::Parse(Cat(host, ":", port)).value(), IpAddress::Parse(address).value());
        if (place.TunnelExceeds() || AnyRequestExceeds(place, world)) return true;
      }
    }
  }
  return false;
}

// From the text that a user would read.
bool IsGenuine(const Example& example, const Side& own, const Side& other) {
  const Place place(own, other, Target::Parse(example.target.ToString()).value(),
                    example.private_address.value_or(IpAddress::Parse(kPublic).value()));
  if (example.methods == 0) return place.TunnelExceeds();
  const auto path = Path::Parse(example.path.ToString());
  return path && std::ranges::all_of(NamesOf(example.methods), [&](const std::string& method) {
           return place.RequestExceeds(MethodOf(method), *path);
         });
}

class Subset : public testing::TestWithParam<World (*)()> {};

TEST_P(Subset, AgreesWithBruteForceInBothDirections) {
  const World world = GetParam()();
  int within = 0;
  int beyond = 0;
  for (int seed = 0; seed < world.seeds; ++seed) {
    RandomRules random(seed);
    const Json first = random.Spec(world.alphabet);
    const Json second = random.Neighbour(first, world.alphabet);
    for (const auto& [own_spec, other_spec] : {std::pair(first, second), std::pair(second, first)}) {
      SCOPED_TRACE(Cat("seed ", seed, "\n", Dump(own_spec), "\n", Dump(other_spec)));
      const Side own(own_spec);
      const Side other(other_spec);
      Budget budget;
      const auto examples =
          FindExcess(own.all, other.all, seed % 2 == 0 ? Examples::kAll : Examples::kOneARule, budget);
      for (const Example& example : examples) ASSERT_TRUE(IsGenuine(example, own, other)) << example.Request();
      ASSERT_TRUE(!examples.empty() || !BruteForceFindsExcess(own, other, world));
      ++(examples.empty() ? within : beyond);
    }
  }
  EXPECT_GT(std::min(within, beyond), world.seeds / 4) << "the cases are too one-sided to show much";
}

TEST_P(Subset, RulesThatAreCalledIdleCanAllBeRemoved) {
  const World world = GetParam()();
  int removed = 0;
  for (int seed = 0; seed < world.seeds / 2; ++seed) {
    const Json spec = RandomRules(seed).Spec(world.alphabet);
    const Side whole(spec);
    Json trimmed = spec;
    Budget budget;
    FindIdleRules(whole.all, budget, [&](const Rule& idle, Idleness) {
      trimmed["egress"].erase(static_cast<std::size_t>(&idle - whole.all.allows().data()));
      ++removed;
    });
    ASSERT_TRUE(trimmed == spec || !BruteForceFindsExcess(whole, Side(trimmed), world)) << Dump(spec) << "\n"
                                                                                        << Dump(trimmed);
  }
  EXPECT_GT(removed, 20);
}

INSTANTIATE_TEST_SUITE_P(Worlds, Subset, testing::Values(Connections, PlainPaths, OddPaths));

TEST(SubsetBudget, RunningOutIsNeverAnAnswer) {
  const Side side(RandomRules(1).Spec(PlainPaths().alphabet));
  Budget budget(10);
  EXPECT_THROW(FindExcess(side.all, side.all, Examples::kOneARule, budget), TooComplex);
}

}  // namespace
}  // namespace proofbox::policy
