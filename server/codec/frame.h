#ifndef HAWSER_SERVER_CODEC_FRAME_H_
#define HAWSER_SERVER_CODEC_FRAME_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "base/bytes.h"
#include "server/codec/command.h"
#include "server/codec/publication.h"

namespace hawser {

// The commands that a client sent together, parsed by a codec and ready to run.
struct Frame {
  // What runs as one step: a command or, if that is null, the next so many publications.
  struct Part {
    std::unique_ptr<Command> command;
    uint32_t commands = 1;
    std::string_view traceparent;  // Not validated. A publication that has one is a part alone.
  };

  // Keeps one connection's turn short.
  static constexpr uint32_t kLongestPart = 8192;

  void Add(const Publication& publication, std::string_view traceparent) {
    publications.push_back(publication);
    if (parts.empty() || parts.back().command != nullptr || parts.back().commands == kLongestPart ||
        !traceparent.empty() || !parts.back().traceparent.empty()) {
      parts.push_back({.traceparent = traceparent});
    } else {
      ++parts.back().commands;
    }
    ++commands;
  }

  // `text_size` is at least the length of all its strings together.
  void Add(std::unique_ptr<Command> command, size_t text_size) {
    constexpr size_t kMapEntry = 160;
    parsed_size += sizeof(Command) + 48 + text_size;
    if (const auto* join = command->As<commands::Join>()) {
      parsed_size += kMapEntry * (join->params.size() + join->since.size());
    }
    const std::string_view traceparent = command->traceparent;
    parts.push_back({.command = std::move(command), .traceparent = traceparent});
    ++commands;
  }

  // The memory that it holds, roughly.
  size_t footprint() const {
    constexpr size_t kOverhead = 480;  // This struct, its job, and their place in a queue.
    return kOverhead + bytes.size() + publications.capacity() * sizeof(Publication) +
           parts.capacity() * sizeof(Part) + parsed_size;
  }
  // As the client sent it.
  size_t size() const { return bytes.size() + size_apart; }

  bool only_publishes() const { return publications.size() == commands; }

  Bytes bytes;                            // The encoded frame.
  std::vector<Publication> publications;  // They point into `bytes`.
  std::vector<Part> parts;
  std::optional<Numbering> numbering;
  uint32_t commands = 0;
  bool report_each = false;  // Of a unary call: its caller can take a PublishOutcome with failures.
  size_t size_apart = 0;     // Of what the commands keep themselves, and is not in `bytes`.
  size_t parsed_size = 0;    // Of the parts' commands.
};

}  // namespace hawser

#endif  // HAWSER_SERVER_CODEC_FRAME_H_
