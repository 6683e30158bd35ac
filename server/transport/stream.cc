#include "server/transport/stream.h"

#include <vector>

#include "server/dispatcher/connection.h"
#include "server/transport/convert.h"

namespace hawser {
namespace {

// How long a write may stall once the broker has decided to end the connection.
constexpr Duration kGoodbyePatience = std::chrono::seconds(3);

}  // namespace

void Stream::Await() {
  context_.AsyncNotifyWhenDone(&over_);
  services_.broker.RequestOpen(&context_, &stream_, loop_.queue(), loop_.queue(), Begin(started_));
}

void Stream::OnStarted(bool ok) {
  if (!ok) return;
  Begin(over_);  // gRPC delivers it only for a call that started.
  loop_.Add(std::make_unique<Stream>(services_, loop_));
  connection_ = services_.dispatcher.Connect(HandshakeOf(context_), loop_.ready_list());
  socket_ = services_.Register(context_);
  connection_->outbox().Attach(*this);
  Attend();
}

void Stream::OnRead(bool ok) {
  reading_ = false;
  socket_->Received(ok ? incoming_.Length() : 0);
  if (connection_ == nullptr) return;
  if (ok) {
    connection_->Receive(TakeBytes(incoming_));
  } else {
    connection_->End({});  // Perhaps only a half-close; if it is more, over_ says so.
  }
  Attend();
}

void Stream::OnTurn() {
  awaiting_turn_ = false;
  if (connection_ != nullptr && !writing_) WriteNext();
}

void Stream::OnWritten(bool ok) {
  writing_ = false;
  lent_ = replayed_ = 0;
  socket_->writing.Subtract(static_cast<int64_t>(std::exchange(held_, 0)));
  loop_.AddCopied(-static_cast<int64_t>(std::exchange(copied_, 0)));
  if (!ok) return Release();
  if (messages_ > 0) {
    loop_.delivered.Add(messages_);
    loop_.delivery_delay.Observe(loop_.now() - oldest_message_, std::exchange(messages_, 0));
  }
  if (connection_ == nullptr) return;
  connection_->progress().Written();
  Attend();
}

void Stream::Attend() {
  const Outbox::State state = connection_->outbox().state();
  if (state.cut) {
    Hold(std::exchange(lent_, 0));
    connection_->Abandon();
  }
  if (state.ending) {
    ending_ = true;
    connection_->Close();
  } else if (!reading_ && connection_->wants_frames()) {
    reading_ = true;
    stream_.Read(&incoming_, Begin(read_));
  }
  if (writing_ || awaiting_turn_) return;
  if (state.empty) return WriteNext();  // Only a replay could have something to send.
  awaiting_turn_ = true;
  loop_.AwaitRound(Begin(turn_));
}

void Stream::WriteNext() {
  const size_t frame_size = loop_.frame_size();
  connection_->subscriber().Replay(frame_size);
  thread_local std::vector<std::shared_ptr<const Parcel>> parcels;
  const Outbox::State state = connection_->outbox().Take(parcels, frame_size);
  if (parcels.empty()) {
    if (!state.finished) return;
    writing_ = true;
    stream_.Finish(ToGrpc(connection_->outbox().ending().value_or(Ending()).status),
                   Begin(finished_));
    return;
  }
  for (const auto& parcel : parcels) {
    if (messages_ == 0) oldest_message_ = parcel->created();
    messages_ += parcel->messages();
    if (parcel->large()) (parcel->weight() > 0 ? lent_ : replayed_) += parcel->bytes().size();
  }
  const grpc::ByteBuffer frame = ToBuffer(parcels);
  parcels.clear();
  Write(frame);
}

void Stream::Write(const grpc::ByteBuffer& frame) {
  writing_ = true;
  connection_->progress().Writing(loop_.now(), messages_ > 0 ? oldest_message_ : loop_.now(),
                                  messages_, frame.Length());
  loop_.frames_sent.Add();
  loop_.bytes_sent.Add(frame.Length());
  socket_->Sent(frame.Length());
  copied_ = frame.Length() - lent_ - replayed_;
  loop_.AddCopied(static_cast<int64_t>(copied_));
  Hold(copied_);
  stream_.Write(frame, Begin(written_));
}

void Stream::Hold(size_t bytes) {
  held_ += bytes;
  socket_->writing.Add(static_cast<int64_t>(bytes));
}

void Stream::Tick(Time now) {
  if (connection_ == nullptr) return;
  connection_->CheckDeadlines(now);
  const Time last_write = connection_->progress().last_write();
  if (ToSeconds(connection_->progress().Stall(now)) >= kStalledSeconds)
    Hold(std::exchange(replayed_, 0));
  if (!writing_) {
    // The first frame is the Welcome, however long the connect hook takes.
    if (last_write != Time() && now - last_write >= services_.dispatcher.options().heartbeat) {
      Write(ToBuffer(Bytes()));
    }
  } else if (ending_ && now - last_write >= kGoodbyePatience &&
             !connection_->outbox().ending().value_or(Ending()).status.ok()) {
    // Even a cancellation can wait 20 s on a stalled socket, so nothing waits for it.
    context_.TryCancel();
    Release();
  }
}

void Stream::Release() {
  if (connection_ == nullptr) return;
  Hold(std::exchange(lent_, 0) + std::exchange(replayed_, 0));
  connection_->Detach();
  connection_.reset();
}

}  // namespace hawser
