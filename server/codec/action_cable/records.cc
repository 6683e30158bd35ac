#include "server/codec/action_cable/records.h"

#include "base/logging.h"
#include "base/text.h"
#include "nlohmann/json.hpp"
#include "proto/wire.h"

namespace hawser::action_cable {
namespace {

// `write` may write that much text, in a few fields.
Bytes MakeRecord(size_t text_size, const auto& write) {
  constexpr size_t kFraming = 48;
  std::string record(text_size + kFraming, '\0');
  wire::Writer out(record.data());
  write(out);
  record.resize(out.position() - record.data());
  return Bytes::Take(std::move(record));
}

Bytes FrameRecord(std::string_view frame) {
  return Bytes::Build(wire::FieldSize(frame.size()),
                      [&](char* out) { wire::Writer(out).Bytes(kFrame, frame); });
}

// A payload is spliced into a frame, so anything else could forge that frame's other fields. The
// library would pass over a byte order mark, and stop at a zero byte.
bool IsJson(std::string_view text) {
  return !text.starts_with('\xef') && !text.contains('\0') && nlohmann::json::accept(text);
}

// Action Cable's own word for it, if it has one.
std::string_view ReasonOf(const Ending& ending) {
  switch (ending.reason) {
    case CloseReason::kShutdown:
      return "server_restart";
    case CloseReason::kBadFrame:
      return "invalid_request";
    case CloseReason::kRejected:
      return ending.reconnect ? "server_restart" : "unauthorized";
    case CloseReason::kKicked:
      return absl::IsDataLoss(ending.status) ? "messages_missed" : "remote";
    default:
      return kCloseReasonNames[std::to_underlying(ending.reason)];
  }
}

struct Recorder {
  Bytes operator()(const Run& run) const {
    // A message takes more room in a run than it does here.
    return MakeRecord(run.bytes.size(), [&](wire::Writer& out) {
      run.ForEach([&](const Run::Message& message) {
        if (message.position.offset == run.first) {
          out.Bytes(kRunTopic, run.topic());
          out.Varint(kEpoch, message.position.epoch);
          out.Varint(kFirstOffset, run.first);
        }
        const bool valid = IsJson(message.data);
        out.Bytes(kPayload, valid ? message.data : "");
        if (static Throttle warnings; !valid && warnings.Allows()) {
          Log(LogLevel::kWarning, "a message on {} is not JSON, so no Action Cable client gets it",
              Quoted(run.topic()));
        }
      });
    });
  }

  Bytes operator()(const events::Transmission& transmission) const {
    return FrameRecord(transmission.data);
  }

  Bytes operator()(const events::StreamChange& change) const {
    const std::string identifier = Quote(change.handle);
    return MakeRecord(identifier.size() + change.topic.size(), [&](wire::Writer& out) {
      out.Bytes(kIdentifier, identifier);
      out.Bytes(change.position ? kStarted : kStopped, change.topic);
      if (change.position) out.Varint(kStartsAfter, change.position->offset);
      if (change.replays_to) out.Varint(kReplaysTo, *change.replays_to);
    });
  }

  Bytes operator()(const events::Resumed& resumed) const {
    const std::string identifier = Quote(resumed.handle);
    return MakeRecord(identifier.size(), [&](wire::Writer& out) {
      out.Bytes(kIdentifier, identifier);
      out.Varint(kResumedAll, resumed.all ? 1 : 0);
    });
  }

  Bytes operator()(const events::Gap& gap) const {
    return MakeRecord(gap.topic.size(), [&](wire::Writer& out) {
      out.Bytes(kGapTopic, gap.topic);
      out.Varint(kGapOffset, gap.position.value_or(Position()).offset);
    });
  }

  Bytes operator()(const events::Goodbye& goodbye) const {
    const Ending& ending = goodbye.ending;
    if (ending.status.ok()) return {};  // Rails has ended it, and has said what it wanted to.
    return FrameRecord(fmt::format(R"({{"type":"disconnect","reason":"{}","reconnect":{}}})",
                                   ReasonOf(ending), ending.reconnect));
  }

  Bytes operator()(const auto& /*other*/) const { return {}; }
};

class RecordEncoding final : public Encoding {
 public:
  RecordEncoding() : Encoding(/*sends_runs_as_they_are=*/false) {}

  Bytes Render(const Event& event) const override { return std::visit(Recorder(), event); }
};

}  // namespace

const Encoding& Records() {
  static const Encoding* const kEncoding = new RecordEncoding();
  return *kEncoding;
}

std::string Quote(std::string_view text) { return nlohmann::json(ToUtf8(text)).dump(); }

}  // namespace hawser::action_cable
