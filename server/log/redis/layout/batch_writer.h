#ifndef HAWSER_SERVER_LOG_REDIS_LAYOUT_BATCH_WRITER_H_
#define HAWSER_SERVER_LOG_REDIS_LAYOUT_BATCH_WRITER_H_

#include <string>
#include <string_view>
#include <vector>

namespace hawser::redis {

// Makes the publish script's arguments out of runs.
class BatchWriter {
 public:
  // `topic` must outlive the arguments.
  void Add(std::string_view topic, size_t count, std::string_view stored_run);
  // They point into this.
  std::vector<std::string_view> Arguments() const;

 private:
  struct Draft {
    std::string sizes;
    std::vector<std::string_view> topics;
    std::string body;
  };

  std::vector<Draft> batches_;
};

}  // namespace hawser::redis

#endif  // HAWSER_SERVER_LOG_REDIS_LAYOUT_BATCH_WRITER_H_
