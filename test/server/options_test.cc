#include "base/file.h"
#include "gtest/gtest.h"
#include "server/app/config/option_table.h"
#include "server/app/config/spelling.h"

namespace hawser {
namespace {

TEST(Options, TheReferenceInTheDocsIsCurrent) {
  const absl::StatusOr<std::string> page = ReadTextFile("docs/options.md");
  ASSERT_TRUE(page.ok()) << page.status();
  EXPECT_NE(page->find(OptionReference()), std::string::npos)
      << "docs/options.md should hold this table:\n"
      << OptionReference();
}

TEST(Options, EveryDefaultIsShownInAFormThatCanBeTypedBack) {
  Options options;
  for (const OptionSpec& option : OptionTable()) {
    const std::string shown = option.show(Options());
    if (option.type.empty() || shown.empty()) continue;
    EXPECT_EQ(option.set(options, shown), absl::OkStatus()) << option.name;
    EXPECT_FALSE(option.differs(options, Options())) << option.name;
  }
}

TEST(Options, EachNameIsClosestToItself) {
  std::vector<std::string> names;
  for (const OptionSpec& option : OptionTable()) names.push_back(option.name);
  for (const std::string& name : names) EXPECT_EQ(ClosestName(name, names), name);
}

}  // namespace
}  // namespace hawser
