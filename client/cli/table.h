#ifndef HAWSER_CLIENT_CLI_TABLE_H_
#define HAWSER_CLIENT_CLI_TABLE_H_

#include <algorithm>
#include <string>
#include <vector>

#include "base/text.h"
#include "fmt/core.h"

namespace hawser::cli {

using Row = std::vector<std::string>;

// Lines up the cells in columns, with control characters escaped.
inline std::string FormatTable(std::vector<Row> rows) {
  std::vector<size_t> widths(rows.front().size());
  for (Row& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) {
      row[i] = Printable(row[i]);
      const size_t characters = std::count_if(row[i].begin(), row[i].end(),
                                              [](char byte) { return (byte & 0xc0) != 0x80; });
      widths[i] = std::max(widths[i], characters);
    }
  }
  std::string text;
  for (const Row& row : rows) {
    for (size_t i = 0; i + 1 < row.size(); ++i) text += fmt::format("{:{}}  ", row[i], widths[i]);
    text += row.back() + '\n';
  }
  return text;
}

}  // namespace hawser::cli

#endif  // HAWSER_CLIENT_CLI_TABLE_H_
