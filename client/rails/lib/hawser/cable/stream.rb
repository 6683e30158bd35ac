# frozen_string_literal: true

require 'hawser/cable/duplex'
require 'hawser/cable/messages'
require 'hawser/cable/watchdog'

module Hawser
  module Cable
    # One Broker.Open call. One thread reads and closes it; any may #write and #cancel.
    class Stream
      class Ended < StandardError; end

      WELCOME_TIMEOUT = 20 # Seconds.

      def initialize(endpoint)
        @patience = WELCOME_TIMEOUT
        @duplex = Duplex.new(endpoint, '/hawser.v1.Broker/Open', Messages::ServerFrame)
        @watchdog = Watchdog.new(@patience) { cancel }
      end

      # Takes a Command's fields, and never blocks. REQUIRES: the Welcome has come.
      def write(command) = @duplex.write(Messages::ClientFrame.new(commands: [command]))

      # Yields each frame's events, and in the end raises the reason why there are no more.
      def each_frame
        @duplex.each do |frame|
          events = frame.events.to_a
          adopt(events.first.welcome) if events.first&.welcome
          @watchdog.reset(@patience)
          yield events
        end
        raise Ended, 'the broker ended the stream'
      rescue GRPC::BadStatus => e
        raise Ended, @watchdog.fired? ? "the broker was silent for #{@patience} s" : e.details
      end

      def cancel = @duplex.cancel

      def close
        @watchdog.stop
        @duplex.close
      end

      private

      def adopt(welcome)
        @patience = 2 * welcome.heartbeat_interval_ms / 1000.0
        @duplex.frame_pieces = welcome.max_frame_commands
        @duplex.frame_bytes = welcome.max_frame_size / 2
      end
    end
  end
end
