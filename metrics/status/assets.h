#ifndef HAWSER_METRICS_STATUS_ASSETS_H_
#define HAWSER_METRICS_STATUS_ASSETS_H_

#include <span>
#include <string_view>

namespace hawser {

// One file of the status page, embedded in the program.
struct Asset {
  const char* path;  // Of its URL. The page itself is "/".
  const char* content_type;
  std::string_view body;
};

// Everything that the page loads, other than its data. It lives as long as the program.
std::span<const Asset> StatusAssets();

}  // namespace hawser

#endif  // HAWSER_METRICS_STATUS_ASSETS_H_
