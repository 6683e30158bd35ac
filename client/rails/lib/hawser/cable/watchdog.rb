# frozen_string_literal: true

module Hawser
  module Cable
    # Runs a block once, on a thread of its own, unless it is reset or stopped in time.
    class Watchdog
      def initialize(seconds)
        @mutex = Mutex.new
        @brought_forward = ConditionVariable.new
        @deadline = now + seconds
        @fired = @stopped = false
        Thread.new { yield if expire }.name = 'hawser-watchdog'
      end

      def reset(seconds)
        @mutex.synchronize do
          deadline = now + seconds
          @brought_forward.signal if deadline < @deadline
          @deadline = deadline
        end
      end

      def stop
        @mutex.synchronize do
          @stopped = true
          @brought_forward.signal
        end
      end

      def fired? = @mutex.synchronize { @fired }

      private

      def expire
        @mutex.synchronize do
          until @stopped || (left = @deadline - now) <= 0
            @brought_forward.wait(@mutex, left)
          end
          @fired = !@stopped
        end
      end

      def now = Process.clock_gettime(Process::CLOCK_MONOTONIC)
    end
  end
end
