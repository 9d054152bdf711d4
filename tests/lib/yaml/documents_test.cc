#include "lib/yaml/documents.h"

#include <nlohmann/json.hpp>

#include "tests/support/text.h"

namespace proofbox::yaml {
namespace {

std::string Read(const std::string& text) {
  const auto documents = ReadDocuments(text);
  if (!documents) return Cat(documents.error().line, ": ", documents.error().message);
  std::string all;
  for (const Document& document : *documents) all += Dump(*document.value);
  return all;
}

TEST(ReadDocuments, FilesAsPeopleSaveThemGiveTheSameValue) {
  for (const std::string& text : std::vector<std::string>{
           "a: [x]\nb: 1\n", "a:\r\n  - x\r\nb: 1\r\n", "\xEF\xBB\xBF# note\na: [x] # why\nb: 1",
           "---\n---\na: [x]\nb: 1\n...\n---\n", "{\n\t\"a\": [\"x\"],\n\t\"b\": 1.0\n}",
           "kind: List\nitems:\n- {a: [x], b: 1}\n", "<<: [&one {a: [x], b: 2}, {a: [y]}, *one]\nb: 1\n",
           std::string("\xFF\xFE{\0a\0:\0 \0[\0x\0]\0,\0b\0:\0 \0001\0}\0", 28)}) {
    EXPECT_EQ(Read(text), R"({"a":["x"],"b":1})") << text;
  }
}

TEST(ReadDocuments, ScalarsMeanWhatTheyMeanToKubectl) {
  EXPECT_EQ(Read("[yes, Off, '1', 0x10, 010, 1_000, -2, 1.5, 10.0.0.1, 1e3, 30s, ~, !!str 4, ., 09, -, nan]"),
            R"([true,false,"1",16,8,1000,-2,1.5,"10.0.0.1",1000,"30s",null,"4",".",9,"-","nan"])");
}

TEST(ReadDocuments, KnowsTheLineOfEachField) {
  const Document document = ReadDocuments("a: 1\n---\nspec:\n  list:\n    - x\n    - a.b: 2\n").value().at(1);
  EXPECT_EQ(document.LineOf("spec.list[0]"), 5);
  EXPECT_EQ(document.LineOf(R"(spec.list[1]["a.b"])"), 6);
  EXPECT_EQ(document.LineOf("spec.missing.deeper"), 3);
}

TEST(ReadDocuments, BadInputGetsItsLineAndCause) {
  EXPECT_TRUE(Contains(Read("a: 1\nb: 2\na: 3\n"), R"(3: the key "a" is on line 1 already)"));
  EXPECT_TRUE(Contains(Read("a: 1\nb: [\n"), "this is not YAML"));
  EXPECT_TRUE(Contains(Read(","), "this is not YAML"));
  EXPECT_TRUE(Contains(Read("a: &x [*x]"), "inside its own anchor"));
  EXPECT_TRUE(Contains(Read("<<: 1"), "takes a mapping"));
  EXPECT_TRUE(Contains(Read(std::string(100'000, '[')), "levels deep"));
}

TEST(ReadDocuments, AliasesCannotMakeASmallFileHuge) {
  std::string lists = "a0: &a0 [x]\n";
  std::string merges = "a0: &a0 {}\n";
  for (int i = 1; i < 40; ++i) {
    lists += Cat("a", i, ": &a", i, " [*a", i - 1, ", *a", i - 1, "]\n");
    merges += Cat("a", i, ": &a", i, " {<<: [*a", i - 1, ", *a", i - 1, "]}\n");
  }
  EXPECT_TRUE(Contains(Read(lists), "once its aliases are expanded"));
  EXPECT_TRUE(Contains(Read(merges), "once its aliases are expanded"));
}

}  // namespace
}  // namespace proofbox::yaml
