// A channel backend whose instances tick ten times a second, for the soak test to freeze.
#include "grpcpp/server.h"
#include "grpcpp/server_builder.h"
#include "hawser/v1/backend.grpc.pb.h"

namespace hawser::soak {

class Backend final : public v1::ChannelBackend::Service {
  using Context = grpc::ServerContext;

  grpc::Status Describe(Context*, const v1::DescribeRequest*, v1::DescribeResponse* out) override {
    out->add_actions("ping");
    v1::Timer& timer = *out->add_timers();
    timer.set_name("tick");
    timer.set_period_ms(100);
    return grpc::Status::OK;
  }
  grpc::Status Join(Context*, const v1::ChannelCall*, v1::Effects*) override {
    return grpc::Status::OK;
  }
  grpc::Status Leave(Context*, const v1::ChannelCall*, v1::Effects*) override {
    return grpc::Status::OK;
  }
  grpc::Status Perform(Context*, const v1::ChannelCall* call, v1::Effects* out) override {
    out->add_effects()->set_transmit(call->action());
    return grpc::Status::OK;
  }
};

}  // namespace hawser::soak

int main(int /*argc*/, char** argv) {
  hawser::soak::Backend backend;
  grpc::ServerBuilder builder;
  builder.AddListeningPort(argv[1], grpc::InsecureServerCredentials()).RegisterService(&backend);
  builder.BuildAndStart()->Wait();
}
