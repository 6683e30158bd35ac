# frozen_string_literal: true

require 'hawser/cable/watchdog'

module Hawser
  module Cable
    # One Broker.Open call. One thread reads and closes it; any may #write and #cancel.
    class Stream
      class Ended < StandardError; end

      WELCOME_TIMEOUT = 20 # Seconds.
      MAX_COMMAND_BYTES = 512 # More than a subscribe with the longest topic and a position.

      def initialize(endpoint)
        metadata = endpoint.metadata
        @commands = Queue.new
        @patience = WELCOME_TIMEOUT
        @channel = endpoint.dial
        frames = Enumerator.new { |yielder| each_batch(&yielder) }
        @call = endpoint.stub(@channel).open(frames, metadata:, return_op: true)
        @watchdog = Watchdog.new(@patience) { cancel }
      end

      # Takes a Command's fields, and never blocks. REQUIRES: the Welcome has come.
      def write(command) = @commands << command

      # Yields each frame's events, and in the end raises the reason why there are no more.
      def each_frame
        @call.execute.each do |frame|
          events = frame.events.to_a
          adopt(events.first.welcome) if events.first&.welcome
          @watchdog.reset(@patience)
          yield events
        end
        raise Ended, 'the broker ended the stream'
      rescue GRPC::BadStatus => e
        raise Ended, @watchdog.fired? ? "the broker was silent for #{@patience} s" : e.details
      end

      def cancel = @call.cancel

      def close
        @watchdog.stop
        cancel
        @commands.close
        @channel.close
      end

      private

      def adopt(welcome)
        @patience = 2 * welcome.heartbeat_interval_ms / 1000.0
        @batch_size = [welcome.max_frame_commands, welcome.max_frame_size / MAX_COMMAND_BYTES].min
      end

      # Runs on gRPC's writing thread. Whatever is waiting leaves as one frame.
      def each_batch
        while (command = @commands.pop)
          commands = [command]
          commands << @commands.pop until @commands.empty? || commands.size >= @batch_size
          yield V1::ClientFrame.new(commands:)
        end
      end
    end
  end
end
