#include "server/app/admin/rails_service.h"

#include <utility>

#include "server/listeners/grpc/convert.h"

namespace hawser::admin {

grpc::Status RailsService::Attach(grpc::ServerContext* context,
                                  grpc::ServerReaderWriter<v1::ToRails, v1::FromRails>* stream) {
  return ToGrpc(Serve(*context, *stream));
}

absl::Status RailsService::Serve(grpc::ServerContext& context,
                                 grpc::ServerReaderWriter<v1::ToRails, v1::FromRails>& stream) {
  Handshake handshake = HandshakeOf(context);
  HAWSER_RETURN_IF_ERROR(gatekeeper_.AdmitWorker(handshake));
  if (!has_web_listener_) {
    return absl::FailedPreconditionError("the broker has no port for browsers (--web-listen)");
  }
  v1::FromRails frame;
  v1::ToRails first;
  first.set_max_message_size(max_message_size_);
  if (!stream.Read(&frame) || !stream.Write(first)) return absl::CancelledError();

  const absl::StatusOr<std::shared_ptr<rails::Process>> process =
      fleet_.Attach(frame, std::move(handshake),
                    {.write = [&](const v1::ToRails& calls) { stream.Write(calls); },
                     .cancel = [&] { context.TryCancel(); }});
  HAWSER_RETURN_IF_ERROR(process.status());
  while (stream.Read(&frame)) (*process)->Receive(frame);
  fleet_.Detach(*process);
  return absl::OkStatus();
}

}  // namespace hawser::admin
