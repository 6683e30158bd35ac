#ifndef HAWSER_BASE_VERSION_H_
#define HAWSER_BASE_VERSION_H_

namespace hawser {

inline constexpr const char* kVersion = "0.1.0";

}  // namespace hawser

#endif  // HAWSER_BASE_VERSION_H_
