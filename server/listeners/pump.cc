#include "server/listeners/pump.h"

#include <utility>
#include <vector>

#include "server/dispatcher/connection.h"

namespace hawser {
namespace {

// How long a write may stall once the broker has decided to end the connection.
constexpr Duration kGoodbyePatience = std::chrono::seconds(3);

}  // namespace

void Pump::Start(std::shared_ptr<Connection> connection) {
  connection_ = std::move(connection);
  connection_->outbox().Attach(*this);
  OnWake();
}

void Pump::OnFrame(absl::StatusOr<Frame> frame) {
  reading_ = false;
  if (connection_ == nullptr) return;
  connection_->Receive(std::move(frame));
  OnWake();
}

void Pump::OnEndOfInput() {
  reading_ = false;
  if (connection_ == nullptr) return;
  connection_->End(Phase::kDraining, {CloseReason::kClientClosed});
  OnWake();
}

void Pump::OnWritten(bool ok) {
  writing_ = false;
  const InFlight written = std::exchange(in_flight_, {});
  stream_.Hold(-static_cast<int64_t>(written.held));
  thread_.AddCopied(-static_cast<int64_t>(written.copied));
  if (!ok) return OnClosed();
  if (written.messages > 0) {
    thread_.delivered.Add(written.messages);
    thread_.delivery_delay.Observe(thread_.now() - written.oldest_message, written.messages);
  }
  if (connection_ == nullptr) return;
  connection_->progress().Written();
  OnWake();
}

void Pump::OnClosed() {
  if (connection_ == nullptr) return;
  if (place_in_round_) thread_.LeaveRound(*std::exchange(place_in_round_, std::nullopt));
  Hold(std::exchange(in_flight_.lent, 0) + std::exchange(in_flight_.replayed, 0));
  std::exchange(connection_, nullptr)->OnStreamGone();
}

void Pump::OnWake() {
  const Outbox::State state = connection_->FollowOutbox();
  if (state.cut) Hold(std::exchange(in_flight_.lent, 0));
  ending_ = state.ending;
  if (!ending_ && !reading_ && connection_->wants_frames()) {
    reading_ = true;
    stream_.Read();
  }
  if (writing_ || place_in_round_) return;
  if (state.empty) return WriteNext();  // Only a replay could have something to send.
  place_in_round_ = thread_.JoinRound(*this);
}

void Pump::OnRound() {
  place_in_round_.reset();
  if (!writing_) WriteNext();
}

void Pump::WriteNext() {
  thread_local Parcels parcels;
  const Outbox::State state =
      connection_->framer().Take(parcels, thread_.frame_size(), thread_.now());
  if (parcels.empty()) {
    if (!state.finished) return;
    writing_ = true;
    return stream_.Finish(connection_->outbox().ending().status);
  }
  thread_local std::vector<Piece> pieces;
  size_t size = 0;
  for (const auto& parcel : parcels) {
    if (const Run* run = parcel->run()) {
      if (in_flight_.messages == 0) in_flight_.oldest_message = run->published;
      in_flight_.messages += run->count;
    }
    const Bytes& bytes = parcel->RenderedIn(encoding_);
    pieces.push_back({&bytes, parcel->large()});
    size += bytes.size();
    if (parcel->large())
      (parcel->weight() > 0 ? in_flight_.lent : in_flight_.replayed) += bytes.size();
  }
  Write(pieces, size);
  pieces.clear();
  parcels.clear();
}

void Pump::Write(std::span<const Piece> pieces, size_t size) {
  writing_ = true;
  const Time now = thread_.now();
  connection_->progress().Writing(now, in_flight_.messages > 0 ? in_flight_.oldest_message : now,
                                  in_flight_.messages, size);
  thread_.frames_sent.Add();
  thread_.bytes_sent.Add(size);
  in_flight_.copied = size - in_flight_.lent - in_flight_.replayed;
  thread_.AddCopied(static_cast<int64_t>(in_flight_.copied));
  Hold(in_flight_.copied);
  stream_.Write(pieces);
}

void Pump::Hold(size_t bytes) {
  in_flight_.held += bytes;
  stream_.Hold(static_cast<int64_t>(bytes));
}

void Pump::Tick() {
  if (connection_ == nullptr) return;
  const Time now = thread_.now();
  connection_->CheckDeadlines(now);
  const Progress& progress = connection_->progress();
  // By now history may have dropped what a stalled replay is sending.
  if (ToSeconds(progress.Stall(now)) >= kStalledSeconds)
    Hold(std::exchange(in_flight_.replayed, 0));
  if (!writing_) {
    // The first frame is the Welcome, however long the connect hook takes.
    if (progress.last_write() == Time() || now - progress.last_write() < thread_.heartbeat())
      return;
    const Bytes heartbeat = encoding_.Render(connection_->framer().Heartbeat());
    const Piece piece{&heartbeat, false};
    Write({&piece, 1}, heartbeat.size());
  } else if (ending_ && now - progress.last_write() >= kGoodbyePatience &&
             !connection_->outbox().ending().status.ok()) {
    // Even an abort can take 20 s on a stalled socket, so nothing waits for it.
    stream_.Abort();
    OnClosed();
  }
}

}  // namespace hawser
