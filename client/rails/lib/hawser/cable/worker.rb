# frozen_string_literal: true

require 'concurrent'
require 'hawser/cable/backoff'
require 'hawser/cable/endpoint'
require 'hawser/cable/settings'
require 'hawser/cable/topics'
require 'hawser/cable/worker/attachment'
require 'hawser/cable/worker/internals'

module Hawser
  module Cable
    # The `hawser-rails` process. It stays attached to the broker until a signal tells it to drain.
    class Worker
      # What a client needs of the application.
      Host = Struct.new(:app, :server, :topics, :threads)

      # Raises ArgumentError if the settings will not do.
      def initialize(app, server)
        settings = Settings.of(server)
        unless settings[:adapter] == 'hawser'
          raise ArgumentError, "cable.yml must say `adapter: hawser` for #{::Rails.env}"
        end

        Internals.install
        @endpoint = Endpoint.new(settings, :worker_url)
        @drain_period = Float(settings[:drain_period])
        @host = Host.new(app, server, Topics.new(settings[:channel_prefix]),
                         Integer(server.config.worker_pool_size))
        @stopping = Concurrent::Event.new
        @backoff = Backoff.new
        @attachments = [] # The last one, and those whose callbacks are still running.
      end

      def run
        watch_signals
        until @stopping.set?
          serve
          @backoff.wait(@stopping)
        end
        @attachments.each(&:join)
      end

      private

      def serve
        attachment = Attachment.new(@endpoint, @host)
        @attachments = [*@attachments.reject(&:over?), attachment]
        attachment.drain(@drain_period) if @stopping.set?
        attachment.serve do
          @backoff.reset
          say "attached to #{@endpoint} with #{@host.threads} threads"
        end
      rescue StandardError => e
        say "not attached to #{@endpoint}, retrying: #{explain(e)}" unless @stopping.set?
      end

      def explain(error)
        case error
        when GRPC::Unimplemented then "worker_url must be the broker's --admin-listen"
        when GRPC::Cancelled then 'the broker has ended the call, and its log says why'
        when GRPC::Unavailable then "#{error.details} (is it running, and does it need grpcs://?)"
        when GRPC::BadStatus then error.details
        else error.message
        end
      end

      # A trap may take no lock, so a thread acts on it.
      def watch_signals
        signals = Queue.new
        %w[INT TERM].each { |name| trap(name) { signals << name } }
        Thread.new do
          signals.pop
          say 'draining; another signal stops it at once'
          @stopping.set
          @attachments.last&.drain(@drain_period)
          signals.pop
          exit!(false)
        end
      end

      def say(text)
        $stderr.write("hawser-rails: #{text}\n") unless text == @said
        @said = text
      end
    end
  end
end
