#include "lib/net/client_hello.h"

#include <gtest/gtest.h>

namespace proofbox::net {
namespace {

using namespace std::string_literals;
using Kind = FirstBytes::Kind;

std::string Sized(std::size_t width, const std::string& content) {
  return std::string(width - 1, '\0') + static_cast<char>(content.size()) + content;
}
std::string Naming(const std::string& host) { return "\0\0"s + Sized(2, Sized(2, "\0"s + Sized(2, host))); }
std::string Hello(const std::string& extensions) {
  return "\1" + Sized(3, std::string(34, 'r') + Sized(1, "") + Sized(2, "cc") + Sized(1, "\0"s) + Sized(2, extensions));
}
std::string InRecord(const std::string& fragment, char type = 22) { return type + "\3\1"s + Sized(2, fragment); }

TEST(ReadFirstBytes, FindsTheNameHoweverTheHelloIsCut) {
  const std::string hello = Hello("\0\5"s + Sized(2, "x") + Naming("a.test"));
  for (std::size_t cut = 1; cut < hello.size(); ++cut) {
    const std::string bytes = InRecord(hello.substr(0, cut)) + InRecord(hello.substr(cut));
    EXPECT_EQ(ReadFirstBytes(bytes).server_name, "a.test");
    EXPECT_EQ(ReadFirstBytes(bytes.substr(0, cut)).kind, Kind::kIncomplete);
  }
  EXPECT_EQ(ReadFirstBytes(InRecord(Hello(""))).kind, Kind::kClientHello);
  EXPECT_EQ(ReadFirstBytes(InRecord(hello).replace(1, 1, "\4")).server_name, "a.test");
  EXPECT_EQ(ReadFirstBytes("SSH-2.0").kind, Kind::kNotTls);
}

TEST(ReadFirstBytes, WhatCouldHideAnotherNameIsMalformed) {
  for (const std::string& bytes :
       {InRecord(Hello(Naming("a") + Naming("b"))), InRecord(Hello(Naming("a").substr(0, 7))),
        InRecord("\1\0"s, 21) + InRecord(Hello(Naming("b")))}) {
    EXPECT_EQ(ReadFirstBytes(bytes).kind, Kind::kMalformed);
  }
}

}  // namespace
}  // namespace proofbox::net
