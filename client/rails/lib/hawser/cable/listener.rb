# frozen_string_literal: true

require 'hawser/cable/connection'

module Hawser
  module Cable
    # One process's subscriptions, spread over as many connections as the broker's limit for each
    # requires. Any thread may call it.
    class Listener
      def initialize(endpoint, capacity, logger)
        @endpoint = endpoint
        @capacity = capacity
        @logger = logger
        @mutex = Mutex.new # Taken before any Subscriptions' own.
        @connections = []
      end

      def add(topic, callback, on_confirmed)
        live = @mutex.synchronize do
          (holding(topic) || with_room).add(topic, callback, on_confirmed)
        end
        on_confirmed&.call if live
      end

      def remove(topic, callback)
        @mutex.synchronize { holding(topic)&.remove(topic, callback) }
      end

      def shutdown
        @mutex.synchronize { @connections.slice!(0..) }.each(&:close)
      end

      private

      def tables = @connections.map(&:subscriptions)

      def holding(topic) = tables.find { |table| table.include?(topic) }

      def with_room
        tables.find { |table| table.size < @capacity } ||
          @connections.push(Connection.new(@endpoint, @logger)).last.subscriptions
      end
    end
  end
end
