# frozen_string_literal: true

module Hawser
  module Cable
    # The random and growing pauses between tries to reach the broker.
    class Backoff
      PAUSES = (0.1..5.0) # Seconds.

      def initialize = reset

      def reset = @pause = PAUSES.begin

      # Returns at once when the Concurrent::Event is set.
      def wait(event)
        event.wait(@pause * rand(0.5..1.0))
        @pause = (2 * @pause).clamp(PAUSES)
      end
    end
  end
end
