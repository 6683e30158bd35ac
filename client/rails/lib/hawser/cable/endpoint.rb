# frozen_string_literal: true

require 'grpc'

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

      # `key` is the setting that has the URL.
      def initialize(config, key = :url)
        @config = config
        @url = URL.match(config[key].to_s) or
          raise ArgumentError, "Hawser's #{key} must be grpc://HOST:PORT or grpcs://HOST:PORT"
        return if @url[:tls] || config.slice(:ca_file, :key_file, :cert_file).empty?

        raise ArgumentError, "ca_file, key_file and cert_file need a grpcs:// #{key}"
      end

      def to_s = @url.to_s

      # A new channel, with a socket of its own.
      def dial(arguments = {})
        GRPC::Core::Channel.new(@url[:address], CHANNEL_ARGUMENTS.merge(arguments), credentials)
      end

      def stub(channel) = GRPC::ClientStub.new(@url[:address], nil, channel_override: channel)

      def metadata
        token = (@config[:token_file] && File.read(@config[:token_file], mode: 'r:bom|utf-8')) ||
                @config[:token]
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
