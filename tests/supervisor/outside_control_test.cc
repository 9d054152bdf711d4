#include "supervisor/outside_control.h"

#include "tests/supervisor/proxy_fixture.h"

namespace proofbox::supervisor {
namespace {

class OutsideControlTest : public ProxyTest {
 protected:
  Strings Reached(const std::string& spec, const std::string& values = "{}") {
    Allow(spec, values);
    dialled_.clear();
    control_.Update(0ms);
    RunUntil([this] { return !targets_.pending; });
    Strings reached;
    for (const wire::OutsideTarget& target : targets_.reached) reached.push_back(Cat(target.name, " ", target.address));
    return reached;
  }

  OutsideTargets targets_;
  OutsideControlRunner control_{loop_, *this, proxy_.rules(), [this](const OutsideTargets& now) { targets_ = now; }};
};

TEST_F(OutsideControlTest, OnlyHostsThatAreAllowedByNameOrInTheChartAreDialled) {
  EXPECT_EQ(Reached("{egress: [{hosts: ['*.a.test', db.ns.svc, b.test, denied.test], ports: [8080]}], deny: [{hosts: "
                    "[denied.test]}]}",
                    "{directEgressTargets: ['c.test:22']}"),
            (Strings{"b.test:8080 8.8.8.8", "c.test:22 8.8.8.8"}));
  EXPECT_EQ(dialled_, (Strings{"8.8.8.8:8080", "8.8.8.8:22"}));
  EXPECT_EQ(Reached("{}"), Strings());
  EXPECT_EQ(dialled_, Strings());
}

TEST_F(OutsideControlTest, AnAddressThatTheRulesWouldRefuseIsNeverDialled) {
  answers_ = {"169.254.169.254", "127.0.0.1", "10.0.0.1"};
  EXPECT_EQ(Reached("{egress: [{hosts: [a.test]}]}"), Strings());
  EXPECT_EQ(dialled_, Strings());
  EXPECT_EQ(targets_.unreached, std::set<std::string>{"a.test:443"});
  EXPECT_EQ(Reached("{}", "{directEgressTargets: ['c.test:22']}"), Strings{"c.test:22 10.0.0.1"});
  EXPECT_FALSE(wire::ReadProxySettings({{"directEgressTargets", {"169.254.169.254:80"}}}));
}

TEST_F(OutsideControlTest, AHostThatDoesNotAnswerIsNoControl) {
  answers_ = {"9.9.9.9"};
  EXPECT_EQ(Reached("{egress: [{hosts: [a.test]}]}"), Strings());
  EXPECT_EQ(dialled_.size(), 3);
}

TEST_F(OutsideControlTest, BehindAnUpstreamProxyThatProxyIsTheTarget) {
  EXPECT_EQ(Reached("{egress: [{hosts: [a.test, b.test]}]}", "{upstreamProxy: 'http://proxy.test:3128'}"),
            Strings{"proxy.test:3128 8.8.8.8"});
  EXPECT_EQ(resolved_, Strings{"proxy.test"});
}

}  // namespace
}  // namespace proofbox::supervisor
