# frozen_string_literal: true

require 'concurrent'
require 'hawser/cable/backoff'
require 'hawser/cable/stream'
require 'hawser/cable/subscriptions'

module Hawser
  module Cable
    # A thread that keeps a stream open for some subscriptions, and runs their callbacks in order.
    # It reconnects whatever ended the stream: a Rails server that gave up would be deaf for good.
    class Connection
      LIMIT_PAUSES = (1.0..2.0) # Seconds.

      attr_reader :subscriptions

      def initialize(endpoint, logger)
        @endpoint = endpoint
        @logger = logger
        @subscriptions = Subscriptions.new
        @closed = Concurrent::Event.new
        @backoff = Backoff.new
        Thread.new { run }.name = 'hawser-cable'
      end

      # Does not wait for the thread, whose callback may want a lock that the caller holds.
      def close
        @closed.set
        @stream&.cancel
      end

      private

      def run
        until @closed.set?
          listen
          @backoff.wait(@closed)
        end
      end

      def listen
        @stream = Stream.new(@endpoint)
        @stream.each_frame { |events| handle_frame(events) } unless @closed.set?
      rescue StandardError => e
        log(:warn, "no connection to #{@endpoint}, retrying: #{e.message}") unless @closed.set?
      ensure
        @subscriptions.suspend
        @stream&.close
        @stream = nil
      end

      def handle_frame(events)
        events.each { |event| handle(event) }
        gaps = events.filter_map { |event| event.gap&.topic }
        report_gaps(gaps) unless gaps.empty?
      end

      def handle(event)
        case event.kind
        when :message then deliver(event.message)
        when :reply then settle(event.reply)
        when :gap then @subscriptions.advance(event.gap.topic, event.gap.position)
        when :welcome then welcome(event.welcome)
        end
      end

      def welcome(welcome)
        @backoff.reset
        @subscriptions.resume(@stream)
        log(:info, "connected to #{@endpoint} as connection #{welcome.connection_id}")
      end

      def settle(reply)
        @subscriptions.settle(reply).each { |on_confirmed| shielded(&on_confirmed) }
        refused(reply.error) if reply.error
      end

      # A limit, such as the command rate, may pass. A denial stands until the token changes.
      def refused(error)
        log(:error, "a subscription was refused: #{error.message}")
        return if error.code != GRPC::Core::StatusCodes::RESOURCE_EXHAUSTED || @retry&.pending?

        @retry = Concurrent::ScheduledTask.execute(rand(LIMIT_PAUSES)) do
          @subscriptions.request_idle
        end
      end

      def deliver(message)
        payload = message.data.dup.force_encoding(Encoding::UTF_8)
        @subscriptions.advance(message.topic, message).each do |callback|
          shielded { callback.call(payload) }
        end
      end

      # A line for each frame, since a restart is a gap in every topic.
      def report_gaps(topics)
        others = " and #{topics.size - 1} more" if topics.size > 1
        log(:warn, "messages may have been missed on #{topics.first}#{others}")
        shielded { ActiveSupport::Notifications.instrument('gap.hawser', topics:) }
      end

      # Action Cable decodes some payloads inside the callback, and any client may have sent them.
      def shielded
        yield
      rescue StandardError, ScriptError, SystemStackError => e
        log(:error, "a callback raised #{e.class}: #{e.message.b[0, 200].inspect}")
      end

      def log(level, text) = @logger&.public_send(level, "[Hawser] #{text}")
    end
  end
end
