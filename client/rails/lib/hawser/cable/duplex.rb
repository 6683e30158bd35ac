# frozen_string_literal: true

module Hawser
  module Cable
    # One bidirectional gRPC call, on a socket of its own. One thread reads and closes it; any may
    # #write and #cancel.
    class Duplex
      # A frame is filled to this size, or to so many pieces.
      attr_writer :frame_bytes, :frame_pieces

      def initialize(endpoint, method, response_class, channel_arguments = {})
        metadata = endpoint.metadata
        @unsent = Queue.new
        @frame_bytes = 1 << 20
        @frame_pieces = Float::INFINITY
        @channel = endpoint.dial(channel_arguments)
        frames = Enumerator.new { |yielder| each_frame(&yielder) }
        codec = [:itself.to_proc, response_class.method(:decode)]
        stub = endpoint.stub(@channel)
        @call = stub.bidi_streamer(method, frames, *codec, metadata:, return_op: true)
      end

      # Never blocks, and does nothing after #close. Messages that wait together leave as one, which
      # in Protobuf is their bytes end to end.
      def write(message)
        @unsent << message.to_proto
      rescue ClosedQueueError
        nil
      end

      # Yields each response. Raises GRPC::BadStatus unless the call ends in good order.
      def each(&block) = @call.execute.each(&block)

      def cancel = @call.cancel

      def close
        cancel
        @unsent.close
        # Ruby aborts if it exits, and so kills this thread, in the middle of this.
        Thread.handle_interrupt(Object => :never) { @channel.close }
      end

      private

      # Runs on gRPC's writing thread.
      def each_frame
        while (frame = @unsent.pop&.dup)
          pieces = 1
          until @unsent.empty? || frame.bytesize >= @frame_bytes || pieces >= @frame_pieces
            frame << @unsent.pop
            pieces += 1
          end
          yield frame
        end
      end
    end
  end
end
