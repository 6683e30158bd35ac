// What gRPC alone costs: a fan-out server with a completion queue, one hop to a worker and back,
// generated code and shared slices, but no topics, history, limits or metrics. Every subscriber
// gets every message. It never frees a connection. Usage: bare_server PORT
#include <deque>
#include <functional>
#include <thread>
#include <vector>

#include "base/mutex.h"
#include "base/socket.h"
#include "grpcpp/alarm.h"
#include "grpcpp/generic/async_generic_service.h"
#include "grpcpp/security/server_credentials.h"
#include "grpcpp/server_builder.h"
#include "hawser/v1/broker.pb.h"

namespace hawser::bench {
namespace {

using Tag = std::function<void()>;

struct Stream {
  void Flush() {
    if (writing || unsent.empty()) return;
    writing = true;
    call.Write(grpc::ByteBuffer(unsent.data(), unsent.size()), &written);
    unsent.clear();
  }

  grpc::GenericServerContext context;
  grpc::GenericServerAsyncReaderWriter call{&context};
  grpc::ByteBuffer incoming;
  std::vector<grpc::Slice> unsent;
  bool writing = false;
  Tag started;
  Tag read;
  Tag written = [this] {
    writing = false;
    Flush();
  };
};

class BareServer {
 public:
  void Run(const std::string& port) {
    grpc::ServerBuilder builder;
    builder.AddListeningPort("127.0.0.1:" + port, grpc::InsecureServerCredentials());
    builder.RegisterAsyncGenericService(&service_);
    queue_ = builder.AddCompletionQueue();
    const auto server = builder.BuildAndStart();
    const std::jthread worker([this] { Work(); });
    Accept();
    void* tag = nullptr;
    for (bool ok = false; queue_->Next(&tag, &ok);) {
      if (ok) (*static_cast<Tag*>(tag))();
    }
  }

 private:
  struct Item {
    Stream* stream;
    grpc::Slice frame;
    bool subscribes = false;
  };

  void Accept() {
    Stream& stream = streams_.emplace_back();
    stream.started = [this, &stream] {
      Accept();
      v1::ServerFrame welcome;
      welcome.add_events()->mutable_welcome();
      stream.unsent.emplace_back(welcome.SerializeAsString());
      stream.Flush();
      stream.call.Read(&stream.incoming, &stream.read);
    };
    stream.read = [this, &stream] {
      Item item{&stream};
      static_cast<void>(stream.incoming.DumpToSingleSlice(&item.frame));
      stream.call.Read(&stream.incoming, &stream.read);
      const MutexLock lock(mu_);
      to_do_.push_back(std::move(item));
      wake_.Signal();
    };
    service_.RequestCall(&stream.context, &stream.call, queue_.get(), queue_.get(),
                         &stream.started);
  }

  void Work() {
    v1::ClientFrame in;
    v1::ServerFrame out;
    for (uint64_t offset = 0;;) {
      mu_.Lock();
      while (to_do_.empty()) wake_.Wait(mu_);
      std::vector<Item> items = std::exchange(to_do_, {});
      mu_.Unlock();
      for (Item& item : items) {
        in.ParseFromArray(item.frame.begin(), static_cast<int>(item.frame.size()));
        out.Clear();
        for (v1::Command& command : *in.mutable_commands()) {
          if ((item.subscribes = command.has_subscribe())) {
            out.add_events()->mutable_reply()->set_id(command.id());
            continue;
          }
          v1::Message& message = *out.add_events()->mutable_message();
          message.mutable_topic()->swap(*command.mutable_publish()->mutable_topic());
          message.mutable_data()->swap(*command.mutable_publish()->mutable_data());
          message.set_offset(++offset);
        }
        item.frame = grpc::Slice(out.ByteSizeLong());
        out.SerializeWithCachedSizesToArray(const_cast<uint8_t*>(item.frame.begin()));
      }
      mu_.Lock();
      const bool ring = done_.empty();
      done_.insert(done_.end(), items.begin(), items.end());
      mu_.Unlock();
      if (ring) bell_.Set(queue_.get(), gpr_inf_past(GPR_CLOCK_MONOTONIC), &deliver_);
    }
  }

  void Deliver() {
    mu_.Lock();
    const std::vector<Item> items = std::exchange(done_, {});
    mu_.Unlock();
    bool published = false;
    for (const Item& item : items) {
      if (item.subscribes) {
        subscribers_.push_back(item.stream);
        item.stream->unsent.push_back(item.frame);
        item.stream->Flush();
      } else {
        published = true;
        for (Stream* stream : subscribers_) stream->unsent.push_back(item.frame);
      }
    }
    for (size_t i = 0; published && i < subscribers_.size(); ++i) subscribers_[i]->Flush();
  }

  grpc::AsyncGenericService service_;
  std::unique_ptr<grpc::ServerCompletionQueue> queue_;
  std::deque<Stream> streams_;
  std::vector<Stream*> subscribers_;
  grpc::Alarm bell_;
  Tag deliver_ = [this] { Deliver(); };

  Mutex mu_;
  CondVar wake_;
  std::vector<Item> to_do_ ABSL_GUARDED_BY(mu_);
  std::vector<Item> done_ ABSL_GUARDED_BY(mu_);
};

}  // namespace
}  // namespace hawser::bench

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  hawser::Mutex::DisableDeadlockDetection();
  hawser::RaiseDescriptorLimit();
  hawser::bench::BareServer().Run(argv[1]);
}
