# frozen_string_literal: true

require 'grpc'
require 'hawser/v1/broker_services_pb'

module Hawser
  module Cable
    # Where the broker is, and the credentials for it. Files are read at each use, so replacing one
    # renews it. Nothing starts gRPC before #dial: a process that has cannot hand it on to a fork.
    class Endpoint
      URL = %r{\Agrpc(?<tls>s)?://(?<address>[^/@?]+)/?\z}
      CHANNEL_ARGUMENTS = {
        # A shared socket would bring along its backoff, or its dead peer.
        'grpc.use_local_subchannel_pool' => 1,
        # The broker's --max-message-size is the limit.
        'grpc.max_receive_message_length' => -1
      }.freeze

      def initialize(config)
        @config = config
        @url = URL.match(config[:url]) or
          raise ArgumentError, "Hawser's url must be grpc://HOST:PORT or grpcs://HOST:PORT"
        return if @url[:tls] || config.slice(:ca_file, :key_file, :cert_file).empty?

        raise ArgumentError, 'ca_file, key_file and cert_file need a grpcs:// url'
      end

      def to_s = @url.to_s

      # A new channel, with a socket of its own.
      def dial = GRPC::Core::Channel.new(@url[:address], CHANNEL_ARGUMENTS.dup, credentials)

      def stub(channel) = V1::Broker::Stub.new(@url[:address], nil, channel_override: channel)

      def metadata
        token = read(:token_file) || @config[:token]
        token = token.call if token.respond_to?(:call)
        token.to_s.empty? ? {} : { 'authorization' => "Bearer #{token.strip}" }
      end

      private

      def credentials
        return :this_channel_is_insecure unless @url[:tls]

        GRPC::Core::ChannelCredentials.new(read(:ca_file), read(:key_file), read(:cert_file))
      end

      def read(option) = @config[option] && File.read(@config[option])
    end
  end
end
