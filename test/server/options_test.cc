#include "base/file.h"
#include "gtest/gtest.h"
#include "server/config/option_table.h"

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
  const std::vector<OptionSpec> before = OptionTable(options);
  for (const OptionSpec& option : before) {
    if (option.type.empty() || option.default_value.empty()) continue;
    EXPECT_EQ(option.set(option.default_value), absl::OkStatus()) << option.name;
  }
  const std::vector<OptionSpec> after = OptionTable(options);
  for (size_t i = 0; i < before.size(); ++i)
    EXPECT_EQ(after[i].default_value, before[i].default_value);
}

}  // namespace
}  // namespace hawser
