#ifndef HAWSER_SERVER_CODEC_ENCODING_H_
#define HAWSER_SERVER_CODEC_ENCODING_H_

#include "base/bytes.h"
#include "server/codec/event.h"

namespace hawser {

// The writing half of a codec: how events look to one kind of client. It must outlive every parcel
// that it has rendered. Any thread may call it.
class Encoding {
 public:
  virtual ~Encoding() = default;

  // A write is made of several results, end to end. An event that means nothing to this kind of
  // client is rendered as no bytes.
  virtual Bytes Render(const Event& event) const = 0;

  // True if Render would return a Run's own bytes, which then need neither the call nor a charge.
  bool sends_runs_as_they_are() const { return sends_runs_as_they_are_; }

 protected:
  explicit Encoding(bool sends_runs_as_they_are)
      : sends_runs_as_they_are_(sends_runs_as_they_are) {}

 private:
  const bool sends_runs_as_they_are_;
};

}  // namespace hawser

#endif  // HAWSER_SERVER_CODEC_ENCODING_H_
