#ifndef HAWSER_SERVER_APP_ADMIN_RAILS_SERVICE_H_
#define HAWSER_SERVER_APP_ADMIN_RAILS_SERVICE_H_

#include "hawser/v1/rails.grpc.pb.h"
#include "server/auth/gatekeeper.h"
#include "server/channel/rails/fleet.h"
#include "server/options.h"

namespace hawser::admin {

// Where Rails processes attach. Each keeps one of gRPC's threads, which reads its stream.
class RailsService final : public v1::Rails::Service {
 public:
  RailsService(const Gatekeeper& gatekeeper, rails::Fleet& fleet, const Options& options)
      : gatekeeper_(gatekeeper),
        fleet_(fleet),
        max_message_size_(options.max_message_size),
        has_web_listener_(!options.web_listen.empty()) {}

  grpc::Status Attach(grpc::ServerContext* context,
                      grpc::ServerReaderWriter<v1::ToRails, v1::FromRails>* stream) override;

 private:
  absl::Status Serve(grpc::ServerContext& context,
                     grpc::ServerReaderWriter<v1::ToRails, v1::FromRails>& stream);

  const Gatekeeper& gatekeeper_;
  rails::Fleet& fleet_;
  const size_t max_message_size_;
  const bool has_web_listener_;
};

}  // namespace hawser::admin

#endif  // HAWSER_SERVER_APP_ADMIN_RAILS_SERVICE_H_
